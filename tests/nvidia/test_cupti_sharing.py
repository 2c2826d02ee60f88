"""When CUPTI is loaded, which one, and how it is left to other profilers."""

import ctypes
import shutil
import time

import pytest

from tests.nvidia.client import US
from tests.nvidia.cupti_rig import LASTING_COST, timed
from tests.nvidia.rig import PROGRAMS, compile_c

TAKEN = "another profiler uses CUPTI"


def launch_and_find_cupti(cuda, *preloads):
    for path in preloads:
        ctypes.CDLL(path)
    cuda.use()
    cuda.launch(cuda.kernel("k", 100 * US), 10)
    cuda.wait()
    with open("/proc/self/maps") as maps:
        return sorted({line.split()[-1] for line in maps if "libcupti" in line})


def library_at(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return str(compile_c(path, "-shared", "-x", "c", "/dev/null"))


def test_light_never_loads_it(cupti):
    result = cupti.run(launch_and_find_cupti, level="light")
    assert (result.answer, result.batch.notes) == ([], ())


@pytest.mark.parametrize(
    ("env", "why"),
    [
        ({"GPUTAP_CUPTI": "0"}, "GPUTAP_CUPTI turns CUPTI off"),
        ({"STUB_CUPTI_ERROR": "35"}, "CUPTI refused, with error 35"),
        ({"STUB_CUPTI_ERROR": "39"}, TAKEN),
    ],
)
def test_without_it_events_time_every_launch_and_status_says_why(cupti, env, why):
    result = cupti.run(launch_and_find_cupti, env=env)
    assert bool(result.answer) == ("GPUTAP_CUPTI" not in env)
    assert (result.gpu.kernels["k"].timed, result.batch.state) == (10, "tracing")
    assert [note.endswith(why) for note in result.batch.notes] == [True]


def test_one_that_is_too_old_is_not_used(cupti, tmp_path):
    library_at(tmp_path / "libcupti.so.13")
    path = f"{tmp_path}:{cupti.env['LD_LIBRARY_PATH']}"
    result = cupti.run(launch_and_find_cupti, env={"LD_LIBRARY_PATH": path})
    assert result.gpu.kernels["k"].timed == 10
    assert "too old" in result.batch.notes[0]


@pytest.mark.parametrize(
    ("clue", "own"),
    [
        ("nvidia/cu13/lib/libcudart.so.13", "nvidia/cu13/lib/libcupti.so.13"),
        ("nvidia/cuda_runtime/lib/libcudart.so.12", "nvidia/cuda_cupti/lib/libcupti.so.12"),
        ("framework/static_runtime.so", "nvidia/cu13/lib/libcupti.so.13"),
    ],
)
def test_the_applications_own_comes_before_the_systems(cupti, tmp_path, clue, own):
    packages = tmp_path / "site-packages"
    (packages / own).parent.mkdir(parents=True)
    shutil.copy(cupti.cupti, packages / own)
    result = cupti.run(launch_and_find_cupti, library_at(packages / clue))
    assert result.answer == [str(packages / own)]
    assert timed(result.gpu.kernels) == {"k": (10, 10, 1000 * US)}


def test_one_that_is_loaded_comes_first(cupti, tmp_path):
    loaded = str(shutil.copy(cupti.cupti, tmp_path))
    runtime = library_at(tmp_path / "other" / "libcudart.so.13")
    shutil.copy(cupti.cupti, tmp_path / "other")
    assert cupti.run(launch_and_find_cupti, loaded, runtime).answer == [loaded]


@pytest.fixture(scope="module")
def profilers(cupti, tmp_path_factory):
    """The hook can redirect the calls of those that name CUPTI as a library that they need."""
    folder = tmp_path_factory.mktemp("profilers")
    linking = {
        "lazy": [cupti.cupti, "-Wl,-z,lazy"],
        "bound": [cupti.cupti, "-Wl,-z,now,-z,relro"],
        "unseen": [],
    }
    source = PROGRAMS / "profiler.c"
    return {
        name: str(compile_c(folder / f"{name}.so", source, "-shared", "-fPIC", *how))
        for name, how in linking.items()
    }


@pytest.mark.parametrize("subscribes", [True, False])
def test_a_profiler_that_came_first_keeps_it(cupti, profilers, subscribes):
    def scenario(cuda, path, subscribes):
        cuda.use()
        profiler = ctypes.CDLL(path)
        assert (subscribes and profiler.subscribe()) == profiler.start() == 0
        cuda.launch(cuda.kernel("k", 100 * US), 10)
        cuda.wait()
        return profiler.stop()

    result = cupti.run(scenario, profilers["bound"], subscribes)
    assert (result.answer, result.gpu.kernels["k"].timed, result.batch.lost) == (10, 10, {})
    assert TAKEN in result.batch.notes[0]


@pytest.mark.parametrize(("linking", "loaded_early"), [("lazy", True), ("bound", False)])
def test_a_later_profiler_gets_all_its_records_and_none_of_ours(
    cupti, profilers, linking, loaded_early
):
    def scenario(cuda, path, loaded_early):
        cuda.use()
        profiler = loaded_early and ctypes.CDLL(path)
        kernel = cuda.kernel("k", 100 * US)
        cuda.launch(kernel, 10)
        cuda.wait()
        cuda.launch(cuda.kernel("in flight", 10**12), stream=cuda.stream())
        profiler = profiler or ctypes.CDLL(path)
        assert profiler.subscribe() == profiler.start() == 0
        cuda.launch(kernel, 7)
        cuda.call("cuStreamSynchronize", 0)
        return profiler.stop(), ctypes.c_int.in_dll(profiler, "foreign_buffers").value

    result = cupti.run(scenario, profilers[linking], loaded_early)
    assert result.answer == [7, 0]
    work = result.gpu.kernels["k"]
    assert (work.launches, work.timed, result.batch.lost) == (17, 17, {"timing_failed": 1})
    assert f"{TAKEN}; {LASTING_COST}" in result.batch.notes[0]


@pytest.mark.parametrize("launches_before", [0, 5])
def test_a_profiler_that_looks_cupti_up_gets_it(cupti, launches_before):
    def scenario(cuda, launches_before):
        cuda.use()
        kernel, library = cuda.kernel("k", 100 * US), ctypes.CDLL("libcupti.so.13")
        cuda.launch(kernel, launches_before)
        cuda.wait()
        assert library.cuptiActivityRegisterCallbacks
        calls = ctypes.c_uint32.in_dll(library, "stub_cupti_calls").value
        cuda.launch(kernel, 5)
        time.sleep(0.1)
        later_calls = ctypes.c_uint32.in_dll(library, "stub_cupti_calls").value - calls
        return later_calls, ctypes.c_uint32.in_dll(library, "stub_cupti_kinds").value

    result = cupti.run(scenario, launches_before)
    assert result.answer == [0, 0]
    assert (result.gpu.kernels["k"].timed, result.batch.lost) == (launches_before + 5, {})
    assert TAKEN in result.batch.notes[0]


def test_a_silent_takeover_is_noticed_and_what_it_cost_is_counted(cupti, profilers):
    def scenario(cuda, path):
        def is_left_alone():
            before = calls.value
            time.sleep(0.3)
            return calls.value == before

        cuda.use()
        library = ctypes.CDLL("libcupti.so.13", ctypes.RTLD_GLOBAL)
        calls = ctypes.c_uint32.in_dll(library, "stub_cupti_calls")
        profiler, kernel = ctypes.CDLL(path), cuda.kernel("k", 100 * US)
        cuda.launch(kernel)
        profiler.start()
        cuda.launch(kernel, 100)
        cuda.wait()
        while not is_left_alone():
            continue
        cuda.launch(cuda.kernel("after", 100 * US), 10)
        cuda.wait()
        return profiler.stop()

    result = cupti.run(scenario, profilers["unseen"])
    kernels, lost = result.gpu.kernels, result.batch.lost
    assert result.answer > 0  # Its first records went into our buffer, which nobody can prevent.
    assert kernels["k"].timed + lost.pop("timing_failed") == 101
    assert (kernels["after"].timed, lost) == (10, {})
    assert TAKEN in result.batch.notes[0]
