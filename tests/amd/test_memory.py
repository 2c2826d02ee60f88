"""Allocations, access and virtual memory, against the simulator's log."""

import pytest

from telemetry.events import MemoryCall
from tests.amd.support import MIB, run
from tests.rocm_sim import rig

GPU = rig.GPU_UUIDS[0]


def memory_calls(done, action):
    return [e for e in done.result.events if isinstance(e, MemoryCall) and e.action == action]


@pytest.mark.parametrize("level", ["light", "full"])
def test_each_way_to_allocate_is_seen_with_its_pool_and_its_free(level):
    done = run("hsa-client memory", level=level)

    allocations = memory_calls(done, "alloc")
    assert [(a.bytes // MIB, a.device_id, a.kind, set(a.properties)) for a in allocations] == [
        (4, "", "pinned", {"fine_grained", "accessible_by_all"}),
        (6, "", "pinned", {"coarse_grained", "accessible_by_all"}),
        (8, "", "pinned", {"fine_grained", "kernarg", "accessible_by_all"}),
        (10, GPU, "device", {"coarse_grained"}),
        (12, GPU, "device", {"coarse_grained"}),
        (14, "", "pinned", {"coarse_grained", "accessible_by_all", "registered"}),
        (16, GPU, "device", {"coarse_grained", "handle"}),
    ]
    for call in allocations:
        assert done.log.events(
            "alloc", place="gpu0" if call.device_id else "host", bytes=call.bytes
        )
    assert [free.bytes for free in memory_calls(done, "free")] == [a.bytes for a in allocations]
    memory = done.result.gpu.memory["device"]
    assert (memory.live_bytes, memory.peak_bytes, memory.frees) == (0, 16 * MIB, 3)


@pytest.mark.parametrize("client", ["hsa-client", "hip-client"])
def test_running_out_of_memory_is_counted_as_that(client):
    done = run(f"{client} oom", level="light", SIMKFD_VRAM_MIB="512")

    memory = done.result.gpu.memory["device"]
    assert done.log.events("alloc_failed", place="gpu0", bytes=64 * MIB)
    assert memory.failures.keys() == {"out_of_memory"}
    assert memory.peak_bytes // (64 * MIB) == done.printed[0]["blocks"]
    assert {a.bytes for a in memory_calls(done, "alloc") if a.error} == {64 * MIB}


def test_asking_for_more_than_a_gpu_has_is_running_out_of_memory():
    done = run("hsa-memory-client too-large", level="light")

    assert done.result.gpu.memory["device"].failures == {"out_of_memory": 2}


def test_memory_that_passes_from_thread_to_thread_counts_once_in_the_peak():
    done = run("hsa-memory-client contend 300", level="light", SIMKFD_VRAM_MIB="512")

    memory = done.result.gpu.memory["device"]
    assert (memory.live_bytes, memory.peak_bytes, memory.frees) == (0, 300 * MIB, 1200)


def test_access_names_the_device_that_was_given_it():
    done = run("hsa-memory-client access", level="light", SIMKFD_GPUS="2")

    assert done.log.events("access", gpu=1, place="gpu0", bytes=6 * MIB)
    calls = memory_calls(done, "access")
    assert [(c.device_id, c.kind, c.bytes, "read_only" in c.properties) for c in calls] == [
        (rig.GPU_UUIDS[1], "device", 6 * MIB, False),
        (GPU, "device", 6 * MIB, True),
    ]


def test_a_handle_released_while_mapped_is_freed_by_its_last_unmap():
    done = run("hsa-memory-client virtual", level="light")

    truths = [e for e in done.log if e.get("bytes") == 6 * MIB and e["place"] == "gpu0"]
    assert [entry.get("access", entry["event"]) for entry in truths][-5:] == [
        *("write", "read", "unmap", "unmap", "free")
    ]
    calls = [e for e in done.result.events if isinstance(e, MemoryCall)]
    assert [call.action for call in calls] == [
        *("alloc", "map", "map", "access", "access", "unmap", "unmap", "free")
    ]
    assert {(call.device_id, call.bytes, call.error) for call in calls} == {(GPU, 6 * MIB, None)}
    assert ["read_only" in c.properties for c in memory_calls(done, "access")] == [False, True]
    memory = done.result.gpu.memory["device"]
    assert (memory.live_bytes, memory.peak_bytes) == (0, 6 * MIB)


@pytest.mark.skipif(rig.VERSION < "6.3", reason="HIP's virtual memory does not use ROCr's yet")
def test_hips_virtual_memory_is_known_as_the_gpus():
    done = run("hip-memory-client virtual", level="light")

    calls = [e for e in done.result.events if isinstance(e, MemoryCall) and e.bytes == 6 * MIB]
    assert [call.action for call in calls] == ["alloc", "map", "access", "unmap", "free"]
    assert len(done.log.events("copy", engine="hip", to="gpu0", bytes=MIB)) == 2
    copies = done.result.gpu.copies
    assert {name: work.bytes for name, work in copies.items()} == {"device_to_device": 2 * MIB}


def test_an_imported_handle_is_neither_allocated_nor_freed():
    done = run("hsa-memory-client imported", level="light")

    assert done.log.events("import", place="gpu0", bytes=6 * MIB)
    assert [(c.device_id, c.bytes) for c in memory_calls(done, "map")] == [(GPU, 6 * MIB)]
    memory = done.result.gpu.memory["device"]
    assert (memory.live_bytes, memory.allocations, memory.frees) == (6 * MIB, 1, 0)


def test_each_call_that_fails_is_recorded_and_changes_no_total():
    done = run("hsa-memory-client failures", level="light")

    failed = [e.action for e in done.result.events if isinstance(e, MemoryCall) and e.error]
    assert failed == [
        *("alloc", "access", "access", "free", "alloc", "alloc", "map", "access", "unmap", "free")
    ]
    memory = done.result.gpu.memory["device"]
    assert (memory.live_bytes, memory.allocations, memory.frees) == (6 * MIB, 2, 1)


def test_managed_memory_that_can_migrate_is_said_to_be_uncounted():
    done = run("hsa-memory-client managed", level="light")

    (note,) = done.result.batch.notes
    assert "managed memory" in note
    assert memory_calls(done, "alloc") == []


def test_managed_memory_that_cannot_migrate_is_pinned_memory():
    done = run("hip-memory-client managed", level="light")

    assert done.log.events("alloc", place="host", bytes=6 * MIB)
    for action in ("alloc", "free"):
        assert [c.kind for c in memory_calls(done, action) if c.bytes == 6 * MIB] == ["pinned"]
    assert done.result.batch.notes == ()
