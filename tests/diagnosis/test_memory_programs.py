"""Problems with memory, planted in programs on the real ROCm runtime and the stub CUDA driver."""

import ctypes
import sys
import time

import pytest

from tests.nvidia.rig import build_stub
from tests.rocm_sim import rig as rocm
from tests.support.holder import Holder
from tests.support.tracing import Tracer, wait_for

MIB, GIB = 1 << 20, 1 << 30
CAPACITY = 16 * GIB


def cuda_holder(cuda):
    cuda.use()
    kernel, blocks = cuda.kernel("step"), []
    for line in sys.stdin:
        command, number, status = line.split()[0], int(line.split()[1]), 0
        if command == "allocate":
            address = ctypes.c_uint64()
            if not (status := cuda.attempt("cuMemAlloc", ctypes.byref(address), number)):
                blocks.append(address.value)
        elif command == "free":
            for _ in blocks[-number:]:
                cuda.call("cuMemFree", blocks.pop())
        elif command == "spin":
            cuda.launch(kernel, blocks=number // 1000)
        else:
            cuda.launch(kernel, number)
            cuda.wait()
        print(status, flush=True)


@pytest.fixture(scope="module")
def stub(tmp_path_factory):
    return build_stub(tmp_path_factory.mktemp("stub-driver"))


@pytest.fixture(params=["rocm", "cuda"])
def start(request, cleanup):
    if request.param == "rocm":
        rocm.require()
        command, env = rocm.command("hip-holder-client"), {"SIMKFD_VRAM_MIB": str(CAPACITY // MIB)}
    else:
        stub = request.getfixturevalue("stub")
        command, env = stub.command(cuda_holder), stub.env | {"STUB_FREE_BYTES": str(11 * GIB)}
    return lambda **settings: Holder(cleanup.enter_context(Tracer()), command, env, **settings)


def test_a_fatal_failure_is_told_as_it_was_before_everything_was_freed(start):
    holder = start()
    for size in (GIB, 3 * GIB, 2 * GIB, GIB):
        holder.do("allocate", size)
        if size == 2 * GIB:
            holder.do("free", 1)
    holder.do("launch", 5)
    assert not holder.attempt("allocate", 12 * GIB)
    holder.do("free", 3)

    found = holder.last_findings()["out_of_memory"]
    figures = {name.rpartition(".")[2]: value for name, value in found.evidence.items()}
    assert (found.severity, figures["outcome"], found.device_id) == (
        "ERROR",
        "ended",
        holder.gpu.id,
    )
    assert (figures["requested"], figures["capacity"]) == (12 * GIB, CAPACITY)
    # The runtime has a little of its own.
    expected = pytest.approx([5 * GIB, 6 * GIB, 11 * GIB], abs=256 * MIB)
    assert [figures["usage"], figures["peak"], figures["free"]] == expected
    assert "allocations: 3.00 GiB, 2 of 1.00 GiB" in " ".join(found.details)
    assert "smaller batch" in found.next_step


def test_a_failure_that_is_caught_or_probed_past_is_no_error(start):
    holder = start()
    holder.do("allocate", 5 * GIB)
    holder.do("launch", 5)
    assert not holder.attempt("allocate", 12 * GIB)
    holder.do("launch", 7)
    caught = holder.findings()["out_of_memory"]
    assert (caught.severity, caught.sentence[-28:]) == ("WARN", "went on to launch 7 kernels.")

    holder.do("allocate", 10 * GIB)
    recovered = holder.last_findings()["out_of_memory"]
    assert recovered.severity == "INFO"
    assert "it recovered, and was then given 10.0 GiB" in recovered.sentence


def test_freeing_a_cache_and_trying_again_is_a_recovery(cleanup):
    rocm.require()
    tracer = cleanup.enter_context(Tracer())
    holder = Holder(tracer, rocm.command("hip-holder-client"), {"SIMKFD_VRAM_MIB": "1024"})
    holder.do("allocate", 600 * MIB)
    assert not holder.attempt("allocate", 500 * MIB)
    holder.do("free", 1)
    holder.do("allocate", 500 * MIB)

    found = holder.last_findings()["out_of_memory"]
    assert (found.severity, found.evidence["gputap.memory.outcome"]) == ("INFO", "recovered")


def steps(holder, sizes):
    """For each step, whether growth was found. A size of 0 frees everything."""
    found = []
    for size in sizes:
        holder.do("allocate", size) if size else holder.do("free", 100)
        holder.do("launch", 30)
        found.append("memory_growth" in holder.findings())
    return found


def test_a_leak_is_found_with_half_of_the_gpu_free_and_outlasts_its_process(start):
    holder = start()
    assert steps(holder, [GIB] * 8) == [False] * 6 + [True] * 2
    assert list(holder.last_findings()) == ["memory_growth"]


def test_a_cache_that_levels_off_and_saw_teeth_are_no_leak(start):
    cache = [4 * GIB * 0.6**step for step in range(10)]
    assert not any(steps(start(), [*cache, 0, *[3 * GIB, 3 * GIB, 3 * GIB, 0] * 4]))


def test_an_idle_holder_is_found_until_it_works_and_a_long_kernel_is_work(start):
    holder = start(idle_after_s=0.4)
    holder.do("allocate", GIB)
    assert holder.await_finding("idle_holder").sentence.endswith("nor ever.")
    assert (holder.gpu.busy_ns, holder.gpu.kernels) == (0, {})

    holder.do("launch", 200)
    holder.do("spin", 10 * 10**9)
    wait_for(lambda: not holder.findings() and holder.gpu.oldest_age_ns)
    time.sleep(0.5)
    assert holder.findings() == {}


def test_pinned_memory_that_runs_out_is_the_whole_processs(stub):
    def scenario(cuda):
        cuda.use()
        pages = ctypes.create_string_buffer(4096)
        cuda.call("cuMemHostRegister", pages, 4096, 0)
        return cuda.attempt("cuMemHostAlloc", pages, 1 << 30, 0)

    with Tracer() as tracer:
        holder = Holder(tracer, stub.command(scenario), stub.env | {"STUB_NO_PINNED_MEMORY": "1"})
        found = holder.last_findings()["out_of_memory"]
    assert (found.device_id, found.severity) == ("", "ERROR")
    assert "1.00 GiB of pinned host memory failed while the process held 4.00 KiB" in found.sentence


def fail_while_capturing(cuda):
    """As PyTorch does it."""
    cuda.use()
    memory, relaxed = cuda.get("cuMemAlloc", 4096), ctypes.c_int(2)
    with cuda.capture() as capture:
        cuda.call("cuThreadExchangeStreamCaptureMode", ctypes.byref(relaxed))
        status = cuda.attempt("cuMemAlloc", ctypes.byref(ctypes.c_uint64()), 1 << 40)
        cuda.call("cuThreadExchangeStreamCaptureMode", ctypes.byref(relaxed))
        cuda.call("cuMemsetD8Async", memory, 1, 4096, capture.stream)
    cuda.replay(cuda.instantiate(capture.graph))
    return status


def test_asking_what_is_free_leaves_a_capture_whole(stub):
    result = stub.run(fail_while_capturing)
    assert (result.answer, result.gpu.memory["device"].shortage.free_bytes) == (2, CAPACITY)
