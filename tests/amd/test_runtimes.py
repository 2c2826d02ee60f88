"""Runtimes that the rig lacks get their kernels traced, or say why not."""

from pathlib import Path

import pytest

from tests.amd.support import HOOK, assert_own_times_are_true, run
from tests.rocm_sim import rig
from tests.support.compiler import compile_c


@pytest.fixture(scope="module")
def run_on(tmp_path_factory):
    rig.require()
    library = tmp_path_factory.mktemp("other_runtime") / "library.so"
    source = Path(__file__).with_name("other_runtime.c")
    compile_c(library, source, "-shared", "-fPIC")
    return lambda runtime, command, **env: run(
        command, HSA_TOOLS_LIB=str(library), HOOK=str(HOOK), PRETEND=runtime, **env
    )


def assert_says(done, state, words):
    batch = done.result.batch
    assert batch.state == state
    assert words in batch.reason
    assert done.result.stderr == f"gputap: {batch.reason}\n"


@pytest.mark.parametrize(
    ("runtime", "words"), [("7.2", "ROCm 7.2's"), ("newest", "newer than 7.2")]
)
def test_kernels_are_traced_without_an_intercept_queue_from_7_2_on(run_on, runtime, words):
    done = run_on(runtime, "hip-client graph 300 80")  # It wraps around the queue.

    (note,) = done.result.batch.notes
    assert words in note
    assert done.counted == done.logged
    assert done.logged.total() == 24_000
    assert len(done.launches()) > 23_000
    assert (done.result.batch.state, done.result.stderr) == ("tracing", "")


def test_interception_can_be_forced(run_on):
    done = run_on("7.2", "hip-client kernels", GPUTAP_HSA_INTERCEPT="1")

    assert "an intercept queue was made" in done.result.stderr
    assert done.counted == done.logged != {}


def test_a_wrong_choice_of_route_is_named_and_ignored():
    done = run("hip-client kernels", GPUTAP_HSA_INTERCEPT="yes")

    assert "GPUTAP_HSA_INTERCEPT is 'yes'" in done.result.stderr
    assert done.counted == done.logged != {}


def test_interception_can_be_refused():
    assert_says(run("hip-client kernels", GPUTAP_HSA_INTERCEPT="0"), "no_kernels", "is 0")


def test_a_batch_of_packets_is_forwarded_once_and_in_order(run_on):
    done = run_on("batches", "hsa-client mixed 4096")

    names = ["noop", "sim_busy_gemm", "sim_busy_softmax"] * 300
    assert [entry["kernel"] for entry in done.log.events("dispatch")] == names
    assert [launch.name for launch in done.launches()] == names
    assert_own_times_are_true(done, done.log.events("dispatch", kernel="sim_busy_gemm"))


@pytest.mark.parametrize("setting", ["", "1"])
def test_of_a_call_with_several_descriptors_only_the_compute_queue_is_traced(run_on, setting):
    done = run_on("newest", "hsa-client threads", level="light", GPUTAP_HSA_INTERCEPT=setting)

    assert done.counted == done.logged != {}
    assert (done.result.gpu.queues_created, done.result.gpu.queues_active) == (5, 0)
    assert (done.result.batch.state, done.result.stderr) == ("tracing", "")


def test_no_packet_is_moved_or_left_with_a_proxy_that_newer_hip_would_read_back(run_on):
    done = run_on("newest", "hsa-client kernels")

    assert done.log.events("barrier") == []
    assert {e["signal"] for e in done.log.events("dispatch", kernel="sim_busy_softmax")} == {0}
    assert (len(done.launches()), done.result.batch.lost) == (2, {"no_timer": 7})


def test_nor_is_one_in_the_middle_of_a_batch_which_may_be_a_threads_last(run_on):
    done = run_on("newest", "hsa-client mixed 4096")

    assert {entry["signal"] for entry in done.log.events("dispatch", kernel="noop")} == {0}


@pytest.mark.parametrize(
    ("runtime", "words"),
    [("device-ring", "GPU's memory"), ("later-descriptors", "version"), ("counted", "counted")],
)
def test_queues_that_cannot_be_followed_are_reported(run_on, runtime, words):
    done = run_on(runtime, "hsa-client kernels")

    assert_says(done, "no_kernels", words)
    assert not any(device.kernels for device in done.result.batch.devices)
    assert done.logged.total() == 9


def test_a_wait_for_all_of_some_signals_is_counted(run_on):
    done = run_on("newest", "hsa-queues-client waits")

    assert done.result.gpu.wait_ns > 0.8 * done.printed[0]["waited_ns"]


def test_tables_of_an_unknown_version_are_left_alone(run_on):
    done = run_on("unknown-tables", "hsa-client kernels")

    assert_says(done, "aside", "version")
    assert done.result.events == []


def test_the_cooperative_queue_is_reported_only_once_it_is_used():
    assert run("hsa-client cooperative 0").result.batch.state == "tracing"

    done = run("hsa-client cooperative 2")

    assert_says(done, "no_kernels", "cooperative")
    assert done.logged == {"noop": 2}
