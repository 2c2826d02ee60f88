"""What a source answers when it is polled."""

from msgspec import Struct

from telemetry.device_gauges import GpuGauges

# For one poll. A driver that sets up eight GPUs from cold takes many seconds.
DEADLINE_S = 30

# In place of a vendor: the source that counts the processes which are at work.
AT_WORK = "at-work"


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
