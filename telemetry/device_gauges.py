"""What the drivers say of whole GPUs, whoever is using them. No vendor appears here."""

from typing import Literal

from msgspec import Struct

# The name of the process that reads them. It has the GPUs open, but is no workload.
READER_NAME = b"gputap-gauges"

# Shares are from 0 to 1. The others are in bytes, watts and joules, or are counts.
Gauge = Literal[
    "utilization",
    "memory usage",
    "memory limit",
    "memory activity",
    "memory bandwidth",
    "SM activity",
    "SM occupancy",
    "tensor activity",
    "power",
    "energy",
    "processes",
]


class GpuGauges(Struct, frozen=True):
    """One GPU or partition. What could not be read is absent."""

    id: str  # As the hooks give it.
    vendor: str
    model: str  # Empty if unknown.
    values: dict[Gauge, int | float]
    temperatures: dict[str, float] = {}  # Degrees Celsius, by where the sensor is.
    parent: str = ""  # Of a partition, its GPU's id.


class HostGauges(Struct, frozen=True):
    """One vendor's GPUs as of `time_ns`. Energy counts from the first reading."""

    vendor: str
    resource: dict[str, str | int]
    started_ns: int
    time_ns: int
    gpus: list[GpuGauges]
