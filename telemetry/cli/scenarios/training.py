"""A healthy job."""

import random
import time

from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a synthetic training job"

_MIB = 1 << 20
_STEPS, _LAYERS = 80, 24
_BATCH_BYTES, _BATCH_COPY_US, _LOADING_US = 48 * _MIB, 2000, 7000

# Name and microseconds. Some are mangled, as a runtime would give them.
_LAYER = [
    (b"_ZN9synthetic8rms_normIfLi1024EEEvPT_", 22),
    (b"_ZN9synthetic4gemmILi128ELi256EEEvPKfPf", 410),
    (b"synthetic_attention_forward", 260),
    (b"_ZN9synthetic11elementwiseINS_4SiluEEEvPf", 35),
    (b"_ZN9synthetic4gemmILi256ELi128EEEvPKfPf", 330),
    (b"synthetic_attention_backward", 520),
    (b"_ZN9synthetic4gemmILi128ELi256EEEvPKfPf", 410),
]
_STEP_END = [(b"synthetic_cross_entropy", 900), (b"synthetic_adam_step", 3100)]


def play(gpu: SyntheticGpu) -> None:
    queue = gpu.open_queue()
    kernels = [(gpu.op(name), micros) for name, micros in [*_LAYER * _LAYERS, *_STEP_END]]
    upload, download = gpu.copy_op("host_to_device", _BATCH_BYTES), gpu.copy_op("device_to_host", 4)
    step = [
        (upload, _BATCH_COPY_US, _BATCH_BYTES),
        *((op, micros, 512) for op, micros in kernels),
        (download, 2, 4),
    ]
    weights, batch, activations = 1, 2, 3
    gpu.allocate(weights, 5200 * _MIB)
    gpu.allocate(batch, _BATCH_BYTES, "pinned")
    for _ in range(_STEPS):
        time.sleep(_LOADING_US / 1e6)
        gpu.allocate(activations, 9400 * _MIB)
        dispatch_ns = end_ns = boot_ns()
        for op, micros, size in step:
            begin_ns = end_ns + 2000
            end_ns = begin_ns + round(micros * random.uniform(950, 1050))
            time.sleep(max(0, end_ns - boot_ns()) / 1e9)
            gpu.launch(op, queue, dispatch_ns, begin_ns, end_ns, size)
        gpu.free(activations)
    gpu.close_queue(queue)
