"""Changes of level, with CUPTI and without."""

import ctypes
import itertools
import threading
import time

import pytest

from tests.nvidia.client import US
from tests.nvidia.cupti_rig import LASTING_COST, change_level, start, step
from tests.support.tracing import Tracer, wait_for


def test_only_the_flag_loads_cupti_and_both_the_command_and_status_tell_its_cost(cupti, gputap):
    def scenario(cuda):
        cuda.use()
        graph = cuda.instantiate(cuda.graph_of(cuda.kernel("k")))
        for count in (1, 20, 300, 4000):
            cuda.replay(graph, count)
            with open("/proc/self/maps") as maps:
                print("libcupti" in maps.read(), flush=True)
            input()

    def notes():
        return " ".join(gputap.processes()[0]["notes"])

    def change(*words):
        result = gputap("level", *words, "--all")
        assert result.returncode == 0
        print(file=run.stdin, flush=True)
        return result.stderr, run.stdout.readline()

    run = gputap.start_run(cupti.command(scenario), env=cupti.env)
    run.stdout.readline()
    assert change("full") == ("", "False\n")
    wait_for(lambda: "gputap level full --cupti" in notes())
    warning, loaded = change("full", "--cupti", "--for", "1h")
    assert ("graph launches stay slower until it ends" in warning, loaded) == (True, "True\n")
    change("reset")
    wait_for(lambda: LASTING_COST in notes())

    assert gputap.finish(run, "\n").returncode == 0
    (row,) = gputap.summary()["by_kernel"]
    assert (row["launches"], row["timed"], row["estimated"]) == (4321, 300, 0)


def test_the_flag_goes_only_with_full(gputap):
    result = gputap("level", "light", "--cupti", "--all")
    assert (result.returncode, "--cupti goes only with level full" in result.stderr) == (2, True)


def test_a_request_that_ran_out_does_not_allow_a_later_one(cupti):
    def scenario(cuda):
        cuda.use()
        print(cuda.stream(), flush=True)
        input()
        cuda.launch(cuda.kernel("k"))
        with open("/proc/self/maps") as maps:
            return "libcupti" in maps.read()

    with Tracer() as tracer:
        child = start(tracer, cupti, scenario, level="light")
        for level, flag in (("full", True), ("light", False), ("full", False)):
            change_level(tracer, level, cupti=flag)
        assert child.communicate("\n")[0] == "false\n"


def test_an_endless_kernel_does_not_keep_cupti_recording_after_full(cupti):
    def scenario(cuda):
        cuda.use()
        endless = cuda.kernel("endless", 10**12)
        print(cuda.stream(), flush=True)
        input()
        cuda.launch(endless)
        kinds = ctypes.c_uint32.in_dll(ctypes.CDLL("libcupti.so.13"), "stub_cupti_kinds")
        print(kinds.value > 0, flush=True)
        while kinds.value:
            time.sleep(0.01)

    with Tracer() as tracer:
        child = start(tracer, cupti, scenario, level="light")
        change_level(tracer, "full", cupti=True)
        assert step(child) == "True\n"
        change_level(tracer, "light")
        assert child.wait(timeout=15) == 0


def test_nothing_is_timed_twice_or_left_open_when_the_level_changes_under_load(cupti):
    def scenario(cuda):
        def work():
            stream = cuda.stream()
            while not done.is_set():
                cuda.launch(kernel, 20, stream=stream)
                cuda.call("cuGraphLaunch", graph, stream)
                time.sleep(0.002)
                cuda.call("cuStreamSynchronize", stream)

        cuda.use()
        kernel, done = cuda.kernel("k", 200 * US), threading.Event()
        graph = cuda.instantiate(cuda.graph_of(*[cuda.kernel("node", 50 * US)] * 4))
        cuda.launch(kernel)
        print(flush=True)
        threading.Thread(target=lambda: (input(), done.set())).start()
        cuda.in_threads(work)
        kinds = ctypes.c_uint32.in_dll(ctypes.CDLL("libcupti.so.13"), "stub_cupti_kinds")
        while kinds.value:  # At light, its records are switched off again.
            time.sleep(0.01)

    with Tracer() as tracer:
        child = start(tracer, cupti, scenario, level="light")
        change_level(tracer, "full")
        for level in ["light", "full", "off", "full", "light", "off"] * 2 + ["full", "light"]:
            change_level(tracer, level, cupti=level == "full")
        child.communicate("\n", timeout=30)
        (batch,) = tracer.poll()

    (gpu,) = (device for device in batch.devices if device.id)
    assert child.returncode == 0
    assert batch.lost.keys() <= {"timing_failed"}  # An event's gate can stall on a loaded machine.
    assert 0 < gpu.kernels["node"].timed < gpu.kernels["node"].launches
    assert gpu.kernels["node"].time_ns == 50 * US * gpu.kernels["node"].timed
    for work in (gpu.kernels["k"], *gpu.graphs.values()):
        assert work.timed + work.estimated <= work.launches
    spans = sorted(
        (each.begin_ns, each.end_ns) for each in tracer.events if getattr(each, "name", "") == "k"
    )
    middles = [(begin + end) // 2 for begin, end in spans]
    assert min(b - a for a, b in itertools.pairwise(middles)) > 20 * US


@pytest.mark.parametrize("loaded", [False, True])
def test_the_note_that_events_stand_in_lasts_only_as_long_as_full(cupti, loaded):
    def scenario(cuda, loaded):
        cuda.use()
        kernel = cuda.kernel("k")
        while True:
            print(cuda.stream(), flush=True)
            input()
            cuda.launch(kernel)
            if loaded:
                ctypes.CDLL("libcupti.so.13").cuptiSubscribe  # noqa: B018

    def notes():
        return " ".join(tracer.poll()[0].notes)

    with Tracer() as tracer:
        child = start(tracer, cupti, scenario, loaded, level="light")
        for _ in range(2):
            change_level(tracer, "full", cupti=loaded)
            step(child)
            wait_for(lambda: "with events" in notes(), timeout=5)
            change_level(tracer, "light")
            wait_for(lambda: "with events" not in notes(), timeout=5)
            assert (LASTING_COST in notes()) == loaded
