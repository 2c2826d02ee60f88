"""Turns whole-device gauges into metric points. These names are public."""

from collections.abc import Iterator

from telemetry.device_gauges import Gauge, GpuGauges
from telemetry.exporters.metrics.instruments import Instrument
from telemetry.exporters.metrics.points import Point


def _share(name: str, description: str) -> Instrument:
    return Instrument(name, "gauge", "1", description)


_INSTRUMENTS: dict[Gauge, Instrument] = {
    "utilization": _share("hw.gpu.utilization", "Share of time with any work running"),
    "memory usage": Instrument("hw.gpu.memory.usage", "up-down counter", "By", "GPU memory used"),
    "memory limit": Instrument("hw.gpu.memory.limit", "up-down counter", "By", "GPU memory in all"),
    "power": Instrument("hw.power", "gauge", "W", "Power drawn"),
    "energy": Instrument("hw.energy", "counter", "J", "Energy used"),
    "memory activity": _share("gputap.device.memory.activity", "Share of time with memory busy"),
    "memory bandwidth": _share("gputap.device.memory.bandwidth", "Share of peak bandwidth used"),
    "SM activity": _share("gputap.device.sm.activity", "Share of multiprocessors with work"),
    "SM occupancy": _share("gputap.device.sm.occupancy", "Share of the places for warps filled"),
    "tensor activity": _share("gputap.device.tensor.activity", "Share of time in tensor cores"),
    "processes": Instrument(
        "gputap.device.processes", "up-down counter", "{process}", "Compute processes on the GPU"
    ),
}
_MEMORY_UTILIZATION = _share("hw.gpu.memory.utilization", "Share of GPU memory used")
_TEMPERATURE = Instrument("hw.temperature", "gauge", "Cel", "Temperature")


def gauge_points(gpu: GpuGauges) -> Iterator[Point]:
    known = {"hw.id": gpu.id, "hw.vendor": gpu.vendor, "hw.model": gpu.model}
    known |= {"hw.type": "gpu", "hw.parent": gpu.parent}
    identity = {key: value for key, value in known.items() if value}
    for gauge, value in gpu.values.items():
        task = {"hw.gpu.task": "general"} if gauge == "utilization" else {}
        yield Point(_INSTRUMENTS[gauge], identity | task, value)
    if "memory usage" in gpu.values and (limit := gpu.values.get("memory limit")):
        yield Point(_MEMORY_UTILIZATION, identity, gpu.values["memory usage"] / limit)
    for place, degrees in gpu.temperatures.items():
        yield Point(_TEMPERATURE, identity | {"hw.sensor_location": place}, float(degrees))
