"""Asynchronous copies are timed at `full`, and the program cannot tell.

By the route "dma" a copy keeps the program's signal, and by "kernel" it gets a proxy.
"""

import json
import subprocess
import time

import pytest

from tests.amd.support import HOOK, MIB, duration_ns, run
from tests.rocm_sim import rig
from tests.support.compiler import compile_c
from tests.support.tracing import Tracer, wait_for

BYTES = 2 * MIB
HSA_STATUS_ERROR = 0x1000
POOL = 8192

both_routes = pytest.mark.parametrize("route", ["dma", "kernel"])


def assert_spans(begin_ns, end_ns, truth):
    assert begin_ns - rig.CLOCK_TOLERANCE_NS < truth["start_ns"]
    assert end_ns + rig.CLOCK_TOLERANCE_NS > truth["end_ns"]


def assert_all_timed_truly(done, count):
    """Each copy has a size of its own, and they ran one after another."""
    truths = [entry for entry in done.log.events("copy") if entry["bytes"] > MIB]
    launches = done.launches("copy")
    assert [launch.size for launch in launches] == [truth["bytes"] for truth in truths]
    assert len(launches) == count
    offset_ns = done.result.unix_ns(0)
    for index, (launch, truth) in enumerate(zip(launches, truths, strict=True)):
        assert launch.dispatch_ns <= launch.begin_ns <= launch.end_ns <= launch.complete_ns
        assert_spans(launch.begin_ns - offset_ns, launch.end_ns - offset_ns, truth)
        for following in truths[index + 1 : index + 2]:
            assert launch.end_ns - offset_ns < following["start_ns"] + rig.CLOCK_TOLERANCE_NS


@both_routes
def test_the_programs_own_times_are_as_they_are_untraced(route):
    done = run(f"hsa-copies-client own-times {route}")

    without_profiling, with_profiling = done.printed
    assert without_profiling == run(f"hsa-copies-client own-times {route}", level="off").printed[0]
    assert without_profiling["status"] == HSA_STATUS_ERROR
    assert with_profiling["status"] == 0
    (truth,) = done.log.events("copy", bytes=BYTES - 2)
    assert_spans(with_profiling["start_ns"], with_profiling["end_ns"], truth)
    ours = done.launches("copy")[1]
    assert abs(duration_ns(with_profiling) - ours.end_ns + ours.begin_ns) < rig.CLOCK_TOLERANCE_NS
    assert_all_timed_truly(done, 3)


@both_routes
def test_copies_that_share_a_signal_each_lower_it_once_and_have_their_own_time(route):
    done = run(f"hsa-copies-client shared {route}")

    assert_all_timed_truly(done, 20)
    assert done.result.batch.lost == {}


@both_routes
def test_copies_and_kernels_wait_for_each_other_and_keep_their_own_times(route):
    done = run(f"hsa-copies-client chain {route}")

    assert_all_timed_truly(done, 20)
    assert done.result.gpu.kernels["sim_busy"].timed == 20


def test_copies_are_timed_where_the_runtime_is_told_to_use_no_dma():
    done = run("hsa-copies-client chain dma", HSA_ENABLE_SDMA="0")

    assert done.log.events("copy", engine="sdma") == []
    assert_all_timed_truly(done, 20)


def test_a_gpu_that_turns_out_to_use_no_dma_costs_the_time_of_one_copy(tmp_path):
    # Loaded after the runtime has read the setting, and before the hook can.
    source, library = tmp_path / "hide.c", tmp_path / "hide.so"
    source.write_text(
        '#include <stdlib.h>\nint OnLoad(void) { return unsetenv("HSA_ENABLE_SDMA") == 0; }\n'
    )
    compile_c(library, source, "-shared", "-fPIC")
    env = {"HSA_ENABLE_SDMA": "0", "HSA_TOOLS_LIB": f"{library} {HOOK}"}

    done = run("hsa-copies-client own-times dma", **env)

    assert done.log.events("copy", engine="sdma") == []
    assert [launch.size for launch in done.launches("copy")] == [BYTES - 2, BYTES - 3]
    assert done.result.batch.lost == {"timing_failed": 1}


def test_a_signal_is_up_to_date_for_a_program_that_infers_its_copys_end():
    done = run("hsa-copies-client inferred")

    assert done.result.gpu.copies["host_to_device"].timed == 600


@both_routes
def test_calls_that_copy_nothing_end_as_they_do_untraced(route):
    done = run(f"hsa-copies-client refused {route}")

    assert done.printed == run(f"hsa-copies-client refused {route}", level="off").printed
    assert 0 not in done.printed[0]
    assert [work.launches for work in done.result.gpu.copies.values()] == [1]
    assert_all_timed_truly(done, 1)
    assert done.result.batch.lost == {}


@both_routes
@pytest.mark.parametrize("scenario", ["blocked", "fork"])
def test_neither_a_stuck_callback_nor_a_child_keeps_a_copy_from_ending(scenario, route):
    assert_all_timed_truly(run(f"hsa-copies-client {scenario} {route}"), 1)


@both_routes
def test_a_signal_that_other_processes_may_have_is_left_alone(route):
    done = run(f"hsa-copies-client ipc {route}")

    (work,) = done.result.gpu.copies.values()
    assert (work.launches, work.bytes, work.timed) == (1, BYTES, 0)
    assert done.result.batch.lost == {}


def test_a_copy_by_the_cpu_is_timed_and_is_no_gpus():
    done = run("hsa-copies-client within-host")

    (launch,) = done.launches("copy")
    assert (launch.name, launch.device_id, launch.size) == ("host_to_host", "", BYTES)
    assert launch.dispatch_ns <= launch.begin_ns < launch.end_ns


def test_an_empty_pool_loses_only_times_and_fills_again():
    done = run(f"hsa-copies-client flood {POOL + 100}")

    work = done.result.gpu.copies["host_to_device"]
    assert work.launches == 2 * (POOL + 100)
    assert done.result.batch.lost["no_timer"] == 200


def test_threads_copy_while_the_program_turns_profiling_on_and_off():
    done = run("hsa-copies-client threads")

    assert done.result.gpu.copies["host_to_device"].timed == 1200
    assert done.result.batch.lost == {}


@both_routes
def test_an_exit_handler_can_wait_for_a_copy_and_make_another(route):
    done = run(f"hsa-copies-client at-exit {route}")

    assert done.printed == ["copied"]
    assert [work.launches for work in done.result.gpu.copies.values()] == [2]


@both_routes
def test_a_copy_in_flight_at_exit_is_unfinished(route):
    done = run(f"hsa-copies-client unfinished {route}")

    assert_all_timed_truly(done, 1)
    assert done.result.batch.lost == {"unfinished": 1}


@both_routes
def test_timing_starts_afresh_with_the_runtime(route):
    done = run(f"hsa-copies-client restart {route}")

    assert done.printed[0]["status"] == HSA_STATUS_ERROR
    assert_all_timed_truly(done, 2)
    assert done.result.batch.lost == {"unfinished": 1}


def test_hips_events_still_span_its_copies():
    done = run("hip-memory-client chain host 2000000 40")

    assert_all_timed_truly(done, 41)
    chain = done.log.events("copy", engine="sdma")[1:]
    (seen,) = done.printed
    assert sum(map(duration_ns, chain)) <= seen["elapsed_ns"] <= seen["wall_ns"]


@pytest.mark.parametrize("programs_choice", ["", "profile"])
def test_profiling_goes_back_to_what_the_program_chose(programs_choice, tmp_path):
    rig.require()
    log = tmp_path / "log"
    with Tracer() as tracer:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = rig.command("hsa-copies-client", "on-demand")
        child = tracer.start(command, "light", {"SIMKFD_LOG": str(log)}, **pipes)

        def copy_is_stamped():
            before = log.read_text().count('"stamp"') if log.exists() else 0
            print(programs_choice, file=child.stdin, flush=True)
            status = json.loads(child.stdout.readline())["status"]
            assert status == (0 if programs_choice else HSA_STATUS_ERROR)
            return log.read_text().count('"stamp"') > before

        def change_level(level):
            tracer.request_level(level)
            wait_for(lambda: tracer.poll()[0].level == level)

        assert copy_is_stamped() == bool(programs_choice)
        change_level("full")
        assert copy_is_stamped()
        change_level("light")
        if programs_choice:
            time.sleep(0.3)  # Long enough for the hook to have turned it off, if it would.
        wait_for(lambda: copy_is_stamped() == bool(programs_choice))
        (work,) = (work for device in tracer.poll()[0].devices for work in device.copies.values())
        assert (work.timed, work.estimated) == (1, 0)


@pytest.mark.parametrize(
    "scenario", ["inferred", "threads", "restart kernel", "at-exit kernel", "refused dma"]
)
def test_signals_and_timers_outlive_their_use(scenario, sanitized):
    assert run(f"hsa-copies-client {scenario}", **sanitized).launches("copy")
