"""Hardware counters, through the double of aqlprofile. sim/counters.c says what they read."""

import math
import re
from pathlib import Path
from subprocess import PIPE

import pytest

from telemetry.events import Counter
from tests.amd.support import NATIVE, Run, run
from tests.rocm_sim import rig
from tests.rocm_sim.aqlprofile import double
from tests.support.compiler import compile_c
from tests.support.tracing import Traced, Tracer, wait_for

GEMM, SOFTMAX = "sim_busy_gemm", "sim_busy_softmax"
ROUTES = pytest.mark.parametrize("route", ["1", "doorbell"])
STEPS = {"profiler_enable", "counters_start", "counters_stop", "dispatch"}


def measure(command, counters="SQ_WAVES", *, route="1", level="light", **env):
    if "client" not in command:
        command = f"hsa-counters-client {command}"
    env = {"LD_LIBRARY_PATH": double.folder(), "GPUTAP_HSA_INTERCEPT": route, **env}
    return run(command, level=level, GPUTAP_COUNTERS=counters, **env)


def waves(done, kernel):
    (count,) = {
        math.prod(entry["grid"]) // 64 for entry in done.log.events("dispatch", kernel=kernel)
    }
    return count


def note(done):
    (text,) = (text for text in done.result.batch.notes if text.startswith("hardware counters: "))
    return text


def has_note(done):
    return any("hardware counters" in text for text in done.result.batch.notes)


def lost(done):
    return done.result.batch.lost.get("counters", 0)


def assert_true_readings(done):
    """Each is of one kernel alone, and none is unaccounted for. Returns how many each has."""
    readings = {kernel: read["SQ_WAVES"] for kernel, read in done.result.gpu.counters.items()}
    for kernel, reading in readings.items():
        assert reading.total == reading.samples * waves(done, kernel)
    samples = sum(reading.samples for reading in readings.values())
    assert samples <= len(done.log.events("counters_stop", kernels=1))
    assert samples + lost(done) == len(done.log.events("counters_start"))
    return {kernel: reading.samples for kernel, reading in readings.items()}


def unfreed(done):
    return len(done.log.events("alloc")) - len(done.log.events("free"))


@ROUTES
@pytest.mark.parametrize("level", ["light", "full"])
@pytest.mark.parametrize("command", ["plain", "hip-client kernels"])
def test_values_are_the_gpus_summed_over_instances(command, level, route):
    done = measure(command, "SQ_WAVES,GRBM_GUI_ACTIVE,TCC_HIT,TA:7", route=route, level=level)
    assert done.counted == done.logged
    assert done.result.gpu.counters == {
        kernel: {
            "SQ_WAVES": Counter(1, waves(done, kernel)),
            "GRBM_GUI_ACTIVE": Counter(1, waves(done, kernel) * 3),
            "TCC_HIT": Counter(1, waves(done, kernel) * sum(range(18, 18 + 32))),
            "TA:7": Counter(1, waves(done, kernel) * sum(range(8, 8 + 4))),
        }
        for kernel in (GEMM, SOFTMAX)
    }
    assert not has_note(done)
    assert not done.result.stderr


def test_a_queue_is_enabled_once_and_a_kernel_lies_between_start_and_stop():
    steps = [entry["event"] for entry in measure("plain").log if entry["event"] in STEPS]
    each = ["counters_start", "dispatch", "counters_stop", "dispatch", "dispatch"]
    assert steps == ["profiler_enable", *each, *each]


def test_each_gpu_has_its_own_readings():
    done = measure("plain", SIMKFD_GPUS="2")
    gpus = [device for device in done.result.batch.devices if device.id]
    assert [gpu.counters[GEMM] for gpu in gpus] == [{"SQ_WAVES": Counter(1, waves(done, GEMM))}] * 2


@pytest.mark.parametrize(("counters", "level"), [("", "light"), (" , ", "full"), ("SQ:4", "off")])
def test_nothing_is_submitted_unless_asked_for(counters, level):
    done = measure("plain", counters, level=level)
    assert {entry["event"] for entry in done.log} & STEPS == {"dispatch"}
    assert not has_note(done)


def test_our_buffers_are_not_the_programs():
    assert [device.memory for device in measure("plain").result.batch.devices] == [
        device.memory for device in measure("plain", "").result.batch.devices
    ]


def test_copies_and_fills_are_not_measured():
    done = measure("hip-client copies")
    assert done.log.events("dispatch")
    assert not done.log.events("counters_start")


def test_a_rare_kernel_is_read_and_a_frequent_one_seldom():
    done = measure("rare")
    samples = assert_true_readings(done)
    dispatches = done.log.events("dispatch")
    seconds = (dispatches[-1]["end_ns"] - dispatches[0]["start_ns"]) / 1e9
    assert samples[SOFTMAX] == 1
    assert 1 <= samples[GEMM] <= 2 + seconds


def test_spaces_case_and_repeats_are_forgiven():
    done = measure("plain", " sq_waves ,,SQ_WAVES,\tsq : 04,SQ:4,")
    reading = Counter(1, waves(done, GEMM))
    assert done.result.gpu.counters[GEMM] == {"SQ_WAVES": reading, "SQ:4": reading}
    assert not has_note(done)


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        ("NOPE", "NOPE is neither a name that gputap knows nor BLOCK:EVENT"),
        ("SQ:", "SQ: is neither"),
        ("SQ:-1", "SQ:-1 is neither"),
        ("SQ:1024", "from 0 to 1023"),
        ("SQ:4294967300", "SQ:4294967300 is neither"),
        ("%n%s" * 500, "%N%S%N%S"),
        ("GL2C_HIT", "GL2C_HIT is not available on gfx90a"),
        ("XYZ:1", "XYZ:1 is not available on gfx90a"),
    ],
    ids=lambda text: text[:16],
)
def test_a_bad_request_is_told_and_the_rest_works(bad, told):
    done = measure("plain", f"{bad},SQ_WAVES")
    assert told in note(done)
    assert done.result.gpu.counters[GEMM] == {"SQ_WAVES": Counter(1, waves(done, GEMM))}


def test_those_asked_for_first_get_a_blocks_registers():
    done = measure("plain", "GRBM:9,GRBM_COUNT,GRBM:0,GRBM_GUI_ACTIVE,SQ_WAVES")
    assert done.result.gpu.counters[GEMM].keys() == {"GRBM:9", "GRBM_COUNT", "GRBM:0", "SQ_WAVES"}
    assert "GRBM_GUI_ACTIVE does not fit, since GRBM counts only 2 events" in note(done)


def test_sixteen_is_the_limit():
    blocks = {"SQ": 8, "TCC": 4, "TCP": 4, "GRBM": 1}
    names = [f"{block}:{event}" for block, count in blocks.items() for event in range(count)]
    done = measure("plain", ",".join(names))
    assert done.result.gpu.counters[GEMM].keys() == set(names[:16])
    assert "GRBM:0 is past the limit of 16" in note(done)


def test_the_documented_names_are_the_known_ones():
    known = re.findall(r'{"(\w+)", {', (NATIVE / "hsa/counters/counter_names.c").read_text())
    page = (Path(__file__).parents[2] / "docs/amd-counters.md").read_text()
    rows = "".join(line for line in page.splitlines() if line.startswith("| `"))
    assert sorted(re.findall(r"`([A-Z0-9]+_\w+)`", rows)) == sorted(known)


@pytest.mark.parametrize("old", [False, True], ids=["absent", "old"])
def test_without_a_usable_library_everything_else_works(old):
    folder = double.folder(first_version_only=True) if old else ""
    done = measure("plain", LD_LIBRARY_PATH=folder)
    assert ("is too old" if old else "install hsa-amd-aqlprofile") in note(done)
    assert done.counted == done.logged
    assert not done.result.gpu.counters


def test_kernels_that_may_overlap_are_left_to():
    done = measure("unordered")
    assert not done.log.events("counters_start")
    assert "without the barrier bit" in note(done)


def measure_until_read(scenario, kernels, log, *, route="1", begin_off=False):
    env = {"LD_LIBRARY_PATH": double.folder(), "GPUTAP_HSA_INTERCEPT": route}
    env |= {"GPUTAP_COUNTERS": "SQ_WAVES", "SIMKFD_LOG": str(log)}
    command = rig.command("hsa-counters-client", scenario)
    with Tracer() as tracer:
        child = tracer.start(command, "off" if begin_off else "light", env, stdin=PIPE, stdout=PIPE)
        if begin_off:
            child.stdout.readline()
            tracer.request_level("light")

        def are_read():
            return any(kernels <= gpu.counters.keys() for b in tracer.poll() for gpu in b.devices)

        wait_for(are_read, timeout=60)
        child.stdin.close()
        assert child.wait() == 0
        return Run(Traced(0, "", "", tracer), rig.read_log(log))


@ROUTES
def test_two_busy_queues_take_turns(route, tmp_path):
    done = measure_until_read("busy", {GEMM, SOFTMAX}, tmp_path / "log", route=route)
    assert assert_true_readings(done).keys() == {GEMM, SOFTMAX}
    assert len(done.log.events("profiler_enable")) == 2


def test_a_kernel_from_before_the_level_was_raised_is_in_no_reading(tmp_path):
    done = measure_until_read("beside", {GEMM}, tmp_path / "log", begin_off=True)
    assert assert_true_readings(done).keys() == {GEMM}


def test_hip_threads_on_streams_of_their_own_get_true_readings():
    done = measure("hip-client threads")
    assert done.log.events("counters_start")
    assert_true_readings(done)


@ROUTES
@pytest.mark.parametrize("scenario", ["crossed", "crossed-behind"])
def test_queues_that_wait_for_each_other_are_not_deadlocked(scenario, route):
    done = measure(scenario, route=route)
    assert done.counted == done.logged
    assert_true_readings(done)
    assert lost(done) >= 1


def test_a_launch_from_a_librarys_constructor_is_not_deadlocked(tmp_path):
    source = tmp_path / "eager.c"
    source.write_text(
        "#include <signal.h>\n__attribute__((constructor)) void load(void) { raise(SIGUSR1); }\n"
    )
    library = compile_c(tmp_path / "eager.so", "-shared", "-fPIC", source)
    done = measure(f"hsa-counters-client constructor {library}")
    assert done.counted == done.logged
    assert assert_true_readings(done).keys() == {GEMM}


def test_a_reading_that_another_queue_ran_into_is_lost():
    done = measure("crowded", route="doorbell")
    assert done.log.events("counters_stop")[0]["kernels"] > 1
    assert GEMM not in assert_true_readings(done)


def test_a_queue_without_room_is_told_of():
    done = measure("cramped", route="doorbell")
    assert done.counted == done.logged
    assert "no room" in note(done)


def test_nothing_is_read_once_kernels_go_untraced():
    done = measure("cooperative")
    assert done.result.batch.state == "no_kernels"
    assert not done.log.events("counters_start")
    assert "kernels that are not traced" in note(done)


def test_buffers_are_freed_at_shutdown():
    assert unfreed(measure("plain")) == unfreed(measure("plain", ""))


@pytest.mark.parametrize("buffer", ["1", "2", "7"])
def test_a_failure_during_set_up_leaves_nothing_behind(buffer):
    done = measure("plain", AQLPROFILE_FAIL=buffer)
    assert "could not prepare" in note(done)
    assert done.counted == done.logged
    assert unfreed(done) == unfreed(measure("plain", ""))


@ROUTES
def test_a_queue_destroyed_in_mid_reading_frees_the_gpu_for_the_next(route):
    done = measure("destroyed", route=route)
    assert assert_true_readings(done) == {GEMM: 1, SOFTMAX: 1}
    assert lost(done) == 1
    assert unfreed(done) == unfreed(measure("destroyed", "", route=route))


def test_buffers_that_the_gpu_may_still_write_to_outlive_a_shutdown():
    done = measure("abandoned")
    assert lost(done) == 1
    assert unfreed(done) > unfreed(measure("abandoned", ""))


def test_the_last_reading_is_collected_at_exit():
    assert assert_true_readings(measure("exiting")) == {GEMM: 1}


def test_readings_go_on_after_the_runtime_is_restarted():
    done = measure("twice")
    assert assert_true_readings(done) == {GEMM: 1, SOFTMAX: 1, "noop": 1}
    assert len(done.log.events("profiler_enable")) == 1
