"""Copies and fills as the hook counted them and as the simulator logged them, in one shape."""

from collections import defaultdict

from tests.rocm_sim import rig


def counted_transfers(done):
    """{(device's id, direction or "fill"): (operations, bytes)}"""
    return {
        (device.id, name): (work.launches, work.bytes)
        for device in done.result.batch.devices
        for name, work in {**device.copies, "fill": device.fills}.items()
        if work.launches
    }


def totals(entries):
    sizes = defaultdict(list)
    for entry in entries:
        sizes[_key(entry)].append(entry["bytes"])
    return {key: (len(each), sum(each)) for key, each in sizes.items()}


def hips_transfers(done):
    """ROCr's own kernels only upload code for a HIP program."""
    return [e for e in done.log if e["event"] in ("copy", "fill") and e["engine"] != "blit"]


def _key(entry):
    source, to = entry.get("from"), entry["to"]
    if source is None:
        return rig.GPU_UUIDS[entry["gpu"]], "fill"
    if source == "host":
        return _uuid(to), "host_to_device"
    direction = {"host": "device_to_host", source: "device_to_device"}.get(to, "peer_to_peer")
    return _uuid(source), direction


def _uuid(place):
    return rig.GPU_UUIDS[int(place.removeprefix("gpu"))]
