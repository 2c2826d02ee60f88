"""The application's own signals and timings are as they would be untraced."""

import pytest

from tests.amd.support import assert_own_times_are_true, duration_ns, run
from tests.rocm_sim import rig

pytestmark = pytest.mark.usefixtures("route")
at_each_level = pytest.mark.parametrize("level", ["off", "light", "full"])


@at_each_level
def test_a_signal_is_ready_to_read_reuse_and_destroy_once_a_later_barrier_fires(level):
    done = run("hsa-client signals 600", level=level)

    assert_own_times_are_true(done, done.log.events("dispatch"))


@at_each_level
def test_own_and_shared_signals_survive_an_overflowing_queue(level):
    done = run("hsa-client mixed 64", level=level)

    assert [entry["kernel"] for entry in done.log.events("dispatch")] == [
        "noop",
        "sim_busy_gemm",
        "sim_busy_softmax",
    ] * 300
    assert_own_times_are_true(done, done.log.events("dispatch", kernel="sim_busy_gemm"))


@pytest.mark.parametrize("level", ["light", "full"])
def test_a_kernel_with_a_signal_of_its_own_is_timed_with_no_change_to_the_queue(level):
    # With this budget, light can afford to time every one.
    done = run("hsa-client signals 300", level=level, GPUTAP_OVERHEAD_BUDGET="1")

    assert len(done.log.events("barrier")) == 300  # The program's own.
    assert done.result.batch.lost == {}
    for launch, truth in zip(done.launches(), done.log.events("dispatch"), strict=True):
        assert abs(launch.end_ns - launch.begin_ns - duration_ns(truth)) < rig.CLOCK_TOLERANCE_NS


def test_no_packet_is_added_at_light():
    done = run("hsa-client kernels", level="light")

    assert done.log.events("barrier") == []
    assert done.result.batch.lost == {}


def test_a_signal_that_started_at_two_for_a_callback_is_not_taken_to_be_shared():
    done = run("hsa-queues-client start-at-two")

    assert (len(done.launches()), len(done.log.events("barrier"))) == (1, 1)


def test_a_signal_that_turns_out_to_be_shared_gives_no_kernel_anothers_time():
    done = run("hsa-queues-client below-zero")

    truths = {entry["kernel"]: duration_ns(entry) for entry in done.log.events("dispatch")}
    assert len(done.launches()) + sum(done.result.batch.lost.values()) == 3
    assert len(done.launches()) >= 2
    for launch in done.launches():
        assert abs(launch.end_ns - launch.begin_ns - truths[launch.name]) < rig.CLOCK_TOLERANCE_NS


@at_each_level
def test_hip_events_still_span_the_kernels(level):
    done = run("hip-client kernels", level=level)

    first, *_, last = done.log.events("dispatch")
    span_ns = last["end_ns"] - first["start_ns"]
    assert done.printed[0]["elapsed_ns"] > span_ns - rig.CLOCK_TOLERANCE_NS


@at_each_level
def test_hip_events_attached_to_kernels_read_the_kernels_own_times(level):
    done = run("hip-client attached", level=level)

    # HIP takes the first kernel's end to be the second's start.
    _, second = done.log.events("dispatch")
    assert abs(done.printed[0]["elapsed_ns"] - duration_ns(second)) < rig.CLOCK_TOLERANCE_NS


def test_the_applications_copy_timings_still_work():
    done = run("hsa-client copies")

    logged = [e for e in done.log.events("copy") if e["bytes"] in (200_000, 300_000, 40_000)]
    assert len(logged) == 5
    for seen, truth in zip(done.printed, logged, strict=True):
        assert seen["start_ns"] - rig.CLOCK_TOLERANCE_NS < truth["start_ns"]
        assert truth["end_ns"] < seen["end_ns"] + rig.CLOCK_TOLERANCE_NS
