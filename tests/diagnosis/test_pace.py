"""The split of time, the verdict, and the findings about a GPU that waits."""

import io

import pytest
from msgspec.structs import replace

from telemetry.cli.display.terminal import Page
from telemetry.cli.summary.view import render_summary
from telemetry.events import Sharing, Work
from tests.diagnosis.paced import MIB, NCCL, Process, Run, work
from tests.export.batches import SECOND

UP, DOWN, GIB = "host_to_device", "device_to_host", 1 << 30

# The first four are the benchmark's workloads, as measured on an H200.
TRAIN = {"kernels": {"k": work(16_300, 0.88)}, "waits": (8, 0.6)}
TRAIN["copies"] = {UP: work(8, 0.0001, bytes=8 << 16)}
GRAPH = {"kernels": {"k": Work(380_000, in_graphs=380_000)}, "graphs": {"g": work(485, 0.96)}}
GRAPH["waits"] = (485, 0.95)
EAGER = {"kernels": {"k": work(26_000, 0.07)}, "waits": (80, 0.002)}
TINY = {"kernels": {"k": work(83_000, 0.06)}, "waits": (83, 0.001)}


def copying(direction, count, size, *, busy, wait, pageable=False, launches=100):
    moved = count * size
    return {
        "kernels": {"k": work(launches, busy)},
        "copies": {direction: Work(count, moved)},
        "waits": (count, wait) if wait else (0, 0),
        "host": (count * pageable, moved * pageable, *([count, moved] if size < 65536 else [0, 0])),
    }


CASES = {
    "train": (TRAIN, "gpu_bound"),
    "graph_decode": (GRAPH, "gpu_bound"),
    "eager_decode": (EAGER, "launch_bound"),
    "tiny": (TINY, "launch_bound"),
    "a fast host": ({"kernels": {"k": work(810_000, 0.09)}, "waits": (810, 0.19)}, "launch_bound"),
    "slow loader": ({"kernels": {"k": work(12_000, 0.4)}, "waits": (6, 0.2)}, "host_bound"),
    "server at rest": ({"kernels": {"k": work(700, 0.002)}, "waits": (2, 0.001)}, "host_bound"),
    "item": (copying(DOWN, 20_000, 4, busy=0.03, wait=0.2, launches=20_000), "blocking_waits"),
    "item, well fed": (copying(DOWN, 900, 4, busy=0.9, wait=0.9, pageable=True), "gpu_bound"),
    "pieces": (copying(UP, 30_000, 512, busy=0.1, wait=0), "tiny_copies"),
    "pageable pieces": (copying(UP, 9000, 512, busy=0.1, wait=0.5, pageable=True), "tiny_copies"),
    "a few pieces": (copying(UP, 600, 512, busy=0.3, wait=0), "host_bound"),
    "pageable": (copying(UP, 20, 200 * MIB, busy=0.5, wait=0.9, pageable=True), "pageable_copies"),
    "pageable, behind kernels": (
        copying(DOWN, 10, 50 * MIB, busy=0.6, wait=0.62, pageable=True),
        "host_bound",
    ),
    "pinned and blocking": (copying(UP, 20, GIB, busy=0.5, wait=0.9), "copy_bound"),
    "collectives": ({"kernels": {"k": work(900, 0.5), NCCL: work(90, 0.45)}}, "collective_bound"),
}
FINDINGS = ("launch_bound", "blocking_waits", "pageable_copies", "tiny_copies")


def played(*stages):
    process, run = Process(), Run()
    for seconds, doing in stages:
        run.play(seconds, {process: doing})
    return run


def shown(summary):
    screen = io.StringIO()
    render_summary(Page(screen), summary, "job")
    return " ".join(screen.getvalue().split())


@pytest.mark.parametrize(("doing", "kind"), CASES.values(), ids=CASES)
def test_a_cause_is_named_only_where_it_costs(doing, kind):
    run = played((40, doing))
    assert {finding.kind for _, finding in run.ever} == {kind} & set(FINDINGS)
    summary = run.summary()
    assert summary.verdict.kind == kind
    assert shown(summary).endswith(f"{summary.verdict.sentence} Next: {summary.verdict.next_step}")
    assert shown(summary).count("Next:") == 1


def test_a_finding_takes_its_time_keeps_its_start_and_clears():
    process, run = Process(), Run()
    assert not run.play(30, {process: TINY}).ever
    run.play(31, {process: TINY}).play(10, {process: TRAIN}).play(10, {process: TINY})
    assert len(run.ever) == 51
    assert len({finding.since_ns for _, finding in run.ever}) == 1
    assert not run.play(20, {process: TRAIN}).holding[process]


def test_a_long_start_up_is_no_finding_and_leaves_the_verdict_alone():
    loading = copying(UP, 20, 200 * MIB, busy=0, wait=0.9, pageable=True) | {"kernels": {}}
    warming = {"kernels": {f"new{index}": work(10, 0.001) for index in range(20)}}
    run = played((60, loading), (1, {"kernels": {"k": work(5, 0)}}), (9, {}), (1, warming))
    (process,) = run.holding
    summary = run.play(20, {process: TRAIN}).play(3, {process: {}}).summary()
    use = summary.time
    assert [each.total_s for each in (use.startup, use.steady, use.ending)] == [71, 19, 4]
    assert use.steady.compute_s == pytest.approx(0.88 * 19)
    assert (summary.verdict.kind, run.ever) == ("gpu_bound", [])
    assert summary.verdict.sentence.endswith("That leaves out the first 71.0 s.")


def test_a_long_wait_before_the_work_is_not_called_start_up():
    verdict = played((1, {"kernels": {"first": work(1, 0)}}), (40, {}), (8, TINY)).summary().verdict
    assert verdict.sentence.endswith("the first 42.0 s, when it was mostly given nothing to do.")


@pytest.mark.parametrize(
    "burst",
    [
        {"kernels": {"k": work(60_000, 0.9)}},
        {"graphs": {"g": work(1500, 0.95)}, "waits": (1500, 0.95)},
    ],
    ids=["short kernels", "short graphs"],
)
def test_a_server_that_is_well_fed_whenever_it_has_requests_is_not_held_up(burst):
    run = played(*[(2, burst), (3, {})] * 16)
    assert (run.summary().verdict.kind, run.ever) == ("host_bound", [])


@pytest.mark.parametrize(("idle_s", "kind"), [(100, "stopped"), (200, "host_bound")])
def test_stops_that_are_most_of_the_idle_time_are_not_blamed_on_the_loading_of_data(idle_s, kind):
    stop = [(80, {"stopped": True}), (10, TRAIN)]
    summary = played((40, TRAIN), *stop, *stop, (idle_s, {}), (10, TRAIN)).summary()
    assert summary.verdict.kind == kind
    assert ("for 160 s" in summary.verdict.sentence) == (kind == "stopped")
    assert "stopped on the host" in shown(summary)


def test_one_well_fed_second_in_ten_does_not_excuse_the_rest():
    assert played(*[(1, TRAIN), (9, TINY)] * 4).summary().verdict.kind == "launch_bound"


def test_a_pause_after_a_warm_up_is_start_up_and_later_ones_are_not():
    use = played((2, TRAIN), (30, {}), (40, TRAIN), (10, {}), (40, TRAIN)).summary().time
    assert (use.startup.total_s, use.steady.total_s) == (33, 88)


def test_new_kernels_at_the_end_are_no_start_up():
    evaluating = {"kernels": {f"new{index}": work(10, 0.01) for index in range(20)}}
    assert played((30, TRAIN), (3, evaluating)).summary().time.startup.total_s == 1


def test_overlaps_count_once_and_the_parts_add_up():
    doing = {"kernels": {"k": work(100, 0.6), NCCL: work(10, 0.5)}, "busy": 0.8}
    summary = played((12, doing | {"copies": {UP: work(10, 0.3, bytes=GIB)}})).summary()
    steady = summary.time.steady
    parts = [steady.compute_s, steady.collectives_s, steady.copies_s, steady.idle_s]
    assert [*parts, steady.total_s, steady.overlap_s] == pytest.approx([6, 2, 2, 0, 10, 3])
    assert "ran beside other kernels for 30%" in shown(summary)


def test_what_has_no_time_is_not_shown_as_taking_none():
    kernels = {"k": Work(900, in_graphs=900), NCCL: Work(90, in_graphs=90)}
    doing = {"kernels": kernels, "graphs": {"g": work(10, 0.9)}, "copies": {UP: Work(5, GIB)}}
    summary = played((12, doing)).summary()
    steady = summary.time.steady
    assert (steady.collectives_s, steady.collectives_in_graphs) == (None, 900)
    assert (steady.copies_s, steady.untimed_copies) == (None, 50)
    assert "steady state 10.0 s 90% - - 10%" in shown(summary)
    assert "Collectives inside graphs" in shown(summary)


def test_a_collective_that_still_waits_is_not_compute():
    run = played((2, {"kernels": {NCCL: work(1, 0)}}), (10, {"stands_at": NCCL, "busy": 1}))
    steady = run.summary().time.steady
    assert (steady.compute_s, steady.collectives_s) == (0, 9)


@pytest.mark.parametrize(
    ("stages", "kind"),
    [
        ([(3, TINY)], "too_short"),
        ([(40, {"level": "off"})], "unknown"),
        ([(1, TRAIN), (40, TRAIN | {"busy": 0, "state": "untimed"})], "unknown"),
    ],
)
def test_too_little_evidence_gives_no_diagnosis(stages, kind):
    run = played(*stages)
    assert (run.summary().verdict.kind, run.ever) == (kind, [])


def test_a_neighbours_turn_is_not_idleness():
    process, run = Process(), Run()
    for second in range(40):
        process.gpu = replace(process.gpu, sharing=Sharing(second * SECOND))
        run.play(1, {process: TINY})
    assert (run.summary().verdict.kind, run.ever) == ("unknown", [])
