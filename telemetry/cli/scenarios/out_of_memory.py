"""A batch that is too large. The allocator frees its cache and tries again, in vain."""

from telemetry.cli.scenarios._memory import GIB, MIB, WEIGHTS, Trainer
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a job that runs out of memory"

_CACHE = 2


def play(gpu: SyntheticGpu) -> None:
    trainer = Trainer(gpu)
    gpu.allocate(_CACHE, 5 * GIB)
    activations = dict(enumerate([9 * GIB, 9 * GIB, *[1536 * MIB] * 16, *[20 * MIB] * 90], 10))
    for address, size in activations.items():
        gpu.allocate(address, size)
    trainer.train(0.5)
    gpu.allocate(0, 18 * GIB, error="out_of_memory")
    gpu.free(_CACHE)
    gpu.allocate(0, 18 * GIB, error="out_of_memory")
    for address in (*activations, WEIGHTS):
        gpu.free(address)
