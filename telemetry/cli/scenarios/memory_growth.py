"""Every step keeps its activations."""

from telemetry.cli.scenarios._memory import MIB, Trainer
from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import SyntheticGpu

TITLE = "a job that leaks memory"

_STEPS, _STEP_NS = 180, 50_000_000


def play(gpu: SyntheticGpu) -> None:
    trainer, began_ns = Trainer(gpu), boot_ns()
    for step in range(1, _STEPS + 1):
        gpu.allocate(10 + step, 220 * MIB)
        trainer.step(began_ns + step * _STEP_NS)
