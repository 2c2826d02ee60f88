"""What a source answers when it is polled."""

from typing import Literal

from msgspec import Struct

from telemetry.device_gauges import GpuGauges

# For one poll. A driver that sets up eight GPUs from cold takes many seconds.
DEADLINE_S = 30

# A vendor's gauges; or how many processes are at work on each of NVIDIA's GPUs.
Question = Literal["NVIDIA", "AMD", "at-work"]


class Gap(Struct, frozen=True):
    """Something that could not be read."""

    where: str  # For a fault, the GPU's id. Otherwise its model, so that its twins say it once.
    what: str
    fault: str = ""  # Empty if the GPU simply does not offer it.


class Poll(Struct):
    """With no GPUs, the source is of no use for now. Energy is as the driver counts it."""

    gpus: list[GpuGauges] = []
    gaps: list[Gap] = []
    failure: str = ""  # Why there are no GPUs, unless the machine has none.
