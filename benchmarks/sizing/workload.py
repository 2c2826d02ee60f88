"""One rank of a made-up training job, with as many series as a real one has."""

import random
import sys
import time

from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import SyntheticGpu

KERNEL_NAMES, GRAPHS, LAUNCHES_A_STEP = 120, 2, 500

_WORDS = [
    "vectorized", "elementwise", "reduce", "unrolled", "gemm", "softmax", "layer_norm", "backward",
    "forward", "index", "scatter", "fused", "attention", "split", "dropout", "embedding", "adam",
]  # fmt: skip
_TYPES = ["float", "c10::BFloat16", "unsigned int", "long", "true", "false", "std::array<char*, 3>"]


def kernel_name(chance):
    """Like PyTorch's: templates within templates, some 200 characters in all."""

    def template(*inner):
        numbers = [str(2 ** chance.randrange(9)) for _ in range(2)]
        arguments = ", ".join([*numbers, *inner, *chance.sample(_TYPES, 2)])
        return f"at::native::{'_'.join(chance.sample(_WORDS, 3))}<{arguments}>"

    return f"void {template(template())}({', '.join(chance.sample(_TYPES, 4))})".encode()


def main(seconds):
    chance, gpu = random.Random(1), SyntheticGpu.start()
    queue = gpu.open_queue()
    ops = [gpu.op(kernel_name(chance)) for _ in range(KERNEL_NAMES)]
    ops += [gpu.op(chance.randbytes(8).hex().encode(), "graph") for _ in range(GRAPHS)]
    ops.append(gpu.op(b"ncclDevKernel_AllReduce_Sum_bf16_RING_LL"))
    ops += [gpu.copy_op(way, 2**20) for way in ("host_to_device", "device_to_host")]
    ops.append(gpu.copy_op("device_to_device", 2**20))
    usual_ns = [(op, chance.lognormvariate(11, 1.5)) for op in ops]
    step = usual_ns + chance.choices(usual_ns, k=LAUNCHES_A_STEP - len(ops))
    gpu.allocate(1, 40 * 2**30)
    gpu.allocate(2, 2**30, "pinned")
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        first_ns = end_ns = boot_ns()
        durations = [round(ns * chance.uniform(0.9, 1.1)) for _, ns in step]
        time.sleep(sum(durations) / 1e9 + 0.02)
        for number, ((op, _), duration_ns) in enumerate(zip(step, durations, strict=True)):
            begin_ns = end_ns + 5000
            end_ns = begin_ns + duration_ns
            gpu.launch(op, queue, first_ns + 5000 * number, begin_ns, end_ns, 512)


if __name__ == "__main__":
    main(float(sys.argv[1]))
