"""A seeded mix of threads, queues, signals, copies and levels, against the simulator's log.

MIX_SEEDS="4 5 6" runs other seeds. A seed fixes what is drawn, but not how threads interleave.
"""

import math
import os
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

from telemetry.events import Launch
from tests.amd.random_mix import number_of, run_mix
from tests.amd.support import counted, duration_ns, shown_name
from tests.rocm_sim import rig

FIRST_SEED, *OTHER_SEEDS = map(int, os.environ.get("MIX_SEEDS", "1 2 3").split())
SEEDS = [FIRST_SEED, *(pytest.param(seed, marks=pytest.mark.slow) for seed in OTHER_SEEDS)]
ROUTES = {"intercept": "1", "doorbell": "doorbell"}
# An instant is less exact than a duration, since the runtime's estimate of the GPU's clock drifts.
INSTANT_TOLERANCE_NS = 100_000


def join_kernels(mix):
    """By number: the client's note of each kernel, with the log's times and its possible levels."""
    noted = {note["number"]: note for note in mix.journal.events("kernel")}
    logged = mix.log.events("dispatch")
    assert sorted(map(number_of, logged)) == sorted(noted), "a kernel ran twice, or not at all"
    kernels = {}
    for truth in logged:
        note = noted[number_of(truth)]
        assert (truth["kernel"], truth["gpu"]) == (note["kernel"], note["gpu"])
        levels = mix.levels_during(note["submitted_ns"], truth["start_ns"])
        kernels[note["number"]] = truth | note | {"levels": levels}
    return kernels


def join_trips(mix):
    """The client's note of each round trip, with its two copies from the log."""
    copies = {(copy["bytes"], copy["to"] == "host"): copy for copy in mix.log.events("copy")}
    for trip in mix.journal.events("trip"):
        up, down = copies[trip["bytes"], False], copies[trip["bytes"], True]
        levels = mix.levels_during(trip["submitted_ns"], down["start_ns"])
        yield trip | {"up": up, "down": down, "levels": levels}


def check_order(mix, kernels, trips):
    indices = defaultdict(list)
    for kernel in kernels.values():
        indices[kernel["queue"]].append(kernel["index"])
    assert all(ran == sorted(ran) for ran in indices.values())
    for note in mix.journal.events("dependency"):
        assert kernels[note["earlier"]]["end_ns"] <= kernels[note["later"]]["start_ns"]
    for note in mix.journal.events("woken"):
        assert all(kernels[number]["end_ns"] <= note["time_ns"] for number in note["numbers"])
    for trip in trips:
        assert trip["up"]["end_ns"] <= kernels[trip["number"]]["start_ns"]
        assert kernels[trip["number"]]["end_ns"] <= trip["down"]["start_ns"]


def check_own_times(mix, kernels, trips):
    assert mix.journal.events("kernel_time")
    for seen in mix.journal.events("kernel_time"):
        truth = kernels[seen["number"]]
        assert abs(duration_ns(seen) - duration_ns(truth)) < rig.CLOCK_TOLERANCE_NS, truth
        assert abs(seen["start_ns"] - truth["start_ns"]) < INSTANT_TOLERANCE_NS, truth
    downloads = {trip["bytes"]: trip for trip in trips}
    for seen in mix.journal.events("download_time"):
        trip = downloads[seen["bytes"]]
        # The engine takes its times just before and after the copy.
        assert kernels[trip["number"]]["end_ns"] - INSTANT_TOLERANCE_NS < seen["start_ns"], trip
        assert seen["start_ns"] < trip["down"]["start_ns"] + INSTANT_TOLERANCE_NS, trip
        assert seen["end_ns"] > trip["down"]["end_ns"] - INSTANT_TOLERANCE_NS, trip


def hook_counts(batch):
    counts = Counter()
    for gpu in batch.devices:
        counts.update({(gpu.id, name): count for name, count in counted(gpu).items()})
        counts.update({(gpu.id, way): work.bytes for way, work in gpu.copies.items()})
    return counts


def check_counts(mix, kernels, trips):
    """Launches by name, and bytes by direction. Work that met a switch may count or not."""
    works = [(kernel, shown_name(kernel), 1) for kernel in kernels.values()]
    for direction in ("host_to_device", "device_to_host"):
        works += [(trip, direction, trip["bytes"]) for trip in trips]
    before = Counter()
    for phase in mix.phases:
        least, most = Counter(), Counter()
        for work, name, amount in works:
            if phase.begin_ns < work["submitted_ns"] < phase.end_ns:
                key = rig.GPU_UUIDS[work["gpu"]], name
                least[key] += amount * ("off" not in work["levels"])
                most[key] += amount * (work["levels"] != {"off"})
        assert least == most or not phase.is_steady
        added = hook_counts(phase.batch)
        added.subtract(before)
        assert least <= added <= most
        before = hook_counts(phase.batch)
    assert hook_counts(mix.batch) == before


def records(mix, kind):
    return [each for each in mix.events if isinstance(each, Launch) and each.kind == kind]


def check_copy_records(mix, kernels, trips):
    timed = {(copy.size, copy.name): copy for copy in records(mix, "copy")}
    assert len(timed) == len(records(mix, "copy")), "a copy has two records"
    for trip in trips:
        kernel = kernels[trip["number"]]
        for direction, truth, earliest_ns, latest_ns in (
            ("host_to_device", trip["up"], trip["submitted_ns"], kernel["start_ns"]),
            ("device_to_host", trip["down"], kernel["end_ns"], math.inf),
        ):
            copy = timed.pop((trip["bytes"], direction), None)
            if copy is None:
                assert trip["levels"] != {"full"}, trip
                continue
            begin_ns, end_ns = (ns - mix.unix_offset_ns for ns in (copy.begin_ns, copy.end_ns))
            instants = earliest_ns, begin_ns, truth["start_ns"], truth["end_ns"], end_ns, latest_ns
            assert all(a < b + INSTANT_TOLERANCE_NS for a, b in pairwise(instants)), trip
            assert "full" in trip["levels"]
    assert timed == {}


def check_records(mix, kernels):
    launches = records(mix, "kernel")
    assert len({launch.size for launch in launches}) == len(launches), "a kernel has two records"
    for launch in launches:
        truth = kernels[launch.size]
        assert (launch.name, launch.device_id) == (shown_name(truth), rig.GPU_UUIDS[truth["gpu"]])
        assert launch.block_size == math.prod(truth["workgroup"])
        assert abs(launch.end_ns - launch.begin_ns - duration_ns(truth)) < rig.CLOCK_TOLERANCE_NS
        assert abs(launch.begin_ns - mix.unix_offset_ns - truth["start_ns"]) < INSTANT_TOLERANCE_NS
        assert truth["levels"] != {"off"}


def check_losses(mix, kernels, route):
    timed = {launch.size for launch in records(mix, "kernel")}
    # A signal that turns out to be shared cannot say whose times it holds. That must be admitted.
    unknowable = {note["number"] for note in mix.journal.events("shared_late")} - timed
    lost = dict(mix.batch.lost)
    assert lost.pop("timing_failed", 0) <= len(unknowable)
    untimed = [kernels[number] for number in kernels.keys() - timed - unknowable]
    missed_at_full = [
        each for each in kernels.keys() - timed if kernels[each]["levels"] == {"full"}
    ]
    assert len(missed_at_full) <= sum(mix.batch.lost.values())
    if route == "doorbell":
        # There, a kernel with a shared signal is timed only if a packet can be put behind it.
        excused = sum(kernel["has_signal"] and kernel["levels"] != {"off"} for kernel in untimed)
        assert lost.pop("no_timer", 0) <= excused + len(unknowable)
        assert any(kernels[number]["has_signal"] for number in timed)
        untimed = [kernel for kernel in untimed if not kernel["has_signal"]]
    assert [kernel for kernel in untimed if kernel["levels"] == {"full"}] == []
    assert lost == {}


def check_end(mix, route):
    assert (mix.batch.state, mix.stderr) == ("tracing", "")
    assert any("doorbell" in note for note in mix.batch.notes) == (route == "doorbell")
    last_queue = max(note["queue"] for note in mix.journal.events("kernel"))
    assert sum(device.queues_created for device in mix.batch.devices) >= last_queue
    assert [device.queues_active for device in mix.batch.devices] == [0, 0, 0]
    memories = [memory for device in mix.batch.devices for memory in device.memory.values()]
    assert {memory.live_bytes for memory in memories} == {0}


def check_mix(seed, route, folder, **environment):
    mix = run_mix(seed, folder, {"GPUTAP_HSA_INTERCEPT": ROUTES[route], **environment})
    kernels, trips = join_kernels(mix), list(join_trips(mix))
    check_order(mix, kernels, trips)
    check_own_times(mix, kernels, trips)
    check_counts(mix, kernels, trips)
    check_records(mix, kernels)
    check_copy_records(mix, kernels, trips)
    check_losses(mix, kernels, route)
    check_end(mix, route)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_program_the_hook_and_the_gpu_agree(seed, route, tmp_path):
    check_mix(seed, route, tmp_path)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seed", SEEDS)
def test_they_agree_under_address_sanitizer(seed, route, tmp_path, sanitized):
    check_mix(seed, route, tmp_path, **sanitized)
