"""What the scenarios about memory share."""

import time

from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import SyntheticGpu

MIB, GIB = 1 << 20, 1 << 30
WEIGHTS = 1

_KERNELS = (b"synthetic_gemm", b"synthetic_attention", b"synthetic_adam_step")


class Trainer:
    """Holds a model's weights on a GPU of 80 GiB."""

    def __init__(self, gpu: SyntheticGpu) -> None:
        self._gpu, self._queue = gpu, gpu.open_queue()
        self._ops = [gpu.op(name) for name in _KERNELS]
        gpu.set_capacity(80 * GIB)
        gpu.allocate(WEIGHTS, 26 * GIB)

    def step(self, until_ns: int) -> None:
        """Keeps the GPU busy until then."""
        from_ns = boot_ns()
        time.sleep(max(0, until_ns - from_ns) / 1e9)
        ops = self._ops * 20
        each_ns = (boot_ns() - from_ns) // len(ops)
        for index, op in enumerate(ops):
            begin_ns = from_ns + index * each_ns
            self._gpu.launch(op, self._queue, from_ns, begin_ns, begin_ns + each_ns, 512)

    def train(self, seconds: float) -> None:
        self.step(boot_ns() + round(seconds * 1e9))
