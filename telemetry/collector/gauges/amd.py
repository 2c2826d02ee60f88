"""AMD's gauges, from the amdgpu driver's files in sysfs. Runs only in the worker."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from telemetry.collector.gauges.poll import Gap, Poll
from telemetry.device_gauges import Gauge, GpuGauges

_PERCENTAGES: dict[Gauge, str] = {
    "utilization": "gpu_busy_percent",
    "memory activity": "mem_busy_percent",
}
_BYTES: dict[Gauge, str] = {
    "memory usage": "mem_info_vram_used",
    "memory limit": "mem_info_vram_total",
}
_NOT_OFFERED = (errno.ENOENT, errno.EOPNOTSUPP, errno.EINVAL)


def poll_amd(sysfs: Path) -> Poll:
    poll = Poll()
    nodes = list(_gpu_nodes(sysfs))
    for node in nodes:
        device = sysfs / f"class/drm/renderD{node['drm_render_minor']}/device"
        # Of a card's partitions, only the first leads to the card.
        if (device / "mem_info_vram_total").exists():
            name = _text(device / "product_name")
            gpu = GpuGauges(_identify(node, nodes, device), "AMD", name, {}, {})
            poll.gpus.append(gpu)
            _read(poll, gpu, device)
    if nodes and not poll.gpus:
        poll.failure = f"{sysfs}/class/drm does not show amdgpu's files; mount all of sysfs"
    return poll


def _gpu_nodes(sysfs: Path) -> Iterator[dict[str, int]]:
    """A container is refused the properties of the GPUs that it was not given."""
    for path in sorted(sysfs.glob("class/kfd/kfd/topology/nodes/*/properties")):
        lines = (line.partition(" ") for line in _text(path).splitlines())
        node = {name: int(value) for name, _, value in lines if value.isdecimal()}
        if node.get("simd_count") and "drm_render_minor" in node:
            yield node


def _identify(node: dict[str, int], nodes: list[dict[str, int]], device: Path) -> str:
    """As the hook does; but a whole card's figures must not pass for its first partition's."""
    unique = node.get("unique_id")
    whole = _text(device / "current_compute_partition") in ("", "SPX")
    if unique and (whole or sum(other.get("unique_id") == unique for other in nodes) > 1):
        return f"GPU-{unique:016x}"
    domain, place = node.get("domain", 0), node.get("location_id", 0)
    return f"PCI-{domain:04x}:{place >> 8 & 0xFF:02x}:{place >> 3 & 0x1F:02x}.{place & 7:x}"


def _read(poll: Poll, gpu: GpuGauges, device: Path) -> None:
    @contextmanager
    def noting(what: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in _NOT_OFFERED:
                poll.gaps.append(Gap(gpu.model or gpu.id, what))
            else:
                poll.gaps.append(Gap(gpu.id, what, error.strerror or "failed"))
        except ValueError:
            poll.gaps.append(Gap(gpu.id, what, "the driver gives no plausible number"))

    for gauge, name in _BYTES.items():
        with noting(gauge):
            gpu.values[gauge] = _number(device / name, most=2**50)
    # The rest come from the firmware, and older kernels would wake the GPU to ask it.
    if _text(device / "power/runtime_status") in ("suspended", "suspending"):
        return
    for gauge, name in _PERCENTAGES.items():
        with noting(gauge):
            gpu.values[gauge] = _number(device / name, most=100) / 100
    hwmon = next(device.glob("hwmon/hwmon*"), device / "hwmon")
    with noting("power"):
        gpu.values["power"] = _microwatts(hwmon) / 1e6
    sensors = sorted(hwmon.glob("temp?_input"))
    for sensor in sensors or [hwmon / "temp1_input"]:
        place = _text(sensor.with_name(sensor.name.replace("input", "label"))) or "edge"
        with noting(f"{place} temperature"):
            gpu.temperatures[place] = _number(sensor, most=200_000) / 1000


def _microwatts(hwmon: Path) -> int:
    """Some GPUs give a mean, and some only the present."""
    most = 10_000 * 10**6
    with suppress(OSError):
        return _number(hwmon / "power1_average", most)
    return _number(hwmon / "power1_input", most)


def _number(path: Path, most: int) -> int:
    """Firmware marks what it lacks by setting every bit."""
    if not 0 <= (number := int(path.read_bytes())) <= most:
        raise ValueError
    return number


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
