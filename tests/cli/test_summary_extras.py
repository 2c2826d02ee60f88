"""What the summary says of fills, hardware counters, notes and unfinished work."""

import io
import re

import msgspec
import pytest

from telemetry.cli.display.terminal import Page
from telemetry.cli.summary.view import render_summary
from telemetry.events import Work
from telemetry.exporters.summary import SummaryBuilder
from telemetry.native_hook.bindings import c
from tests.export.batches import batch, device, timed
from tests.support.segment import SECOND


@pytest.fixture
def summarise(follow, monkeypatch):
    """Gives the text at 80 columns, and the JSON."""
    monkeypatch.setenv("COLUMNS", "80")

    def summarise(*segments):
        builder, screen = SummaryBuilder(), io.StringIO()
        for segment in segments:
            segment.die()
            builder.add(follow(segment).batch())
        summary = builder.finish(None)
        render_summary(Page(screen), summary, "job")
        assert max(map(len, screen.getvalue().splitlines())) <= 80
        return screen.getvalue(), msgspec.json.decode(msgspec.json.encode(summary))

    return summarise


def test_fills_at_light_take_no_time_from_an_earlier_spell_at_full(make_segment, summarise):
    segment = make_segment()
    segment.launch(segment.add_op(b"", c.GT_OP_FILL, bytes=1024), 0, 3000)
    segment.add_op(b"", c.GT_OP_FILL, flags=c.GT_OP_UNTIMED, launches=9, bytes=1024)

    text, summary = summarise(segment)

    assert re.search(r"Copies and fills.*\n  fill +10 +2.00 KiB +>3.00 µs", text)
    assert "lower bound" not in text
    assert (summary["copies"], summary["fills"]["estimated"]) == ([], 0)


def test_a_fill_of_unknown_size_and_time_shows_no_zero(make_segment, summarise):
    segment = make_segment()
    segment.add_op(b"", c.GT_OP_FILL, flags=c.GT_OP_INEXACT, launches=2)

    text, summary = summarise(segment)

    assert re.search(r"fill +2 +unknown +-\n", text)
    assert "their bytes are a lower bound" in text
    assert (summary["bytes_inexact"], summary["graph_nodes_inexact"]) == (True, False)
    assert summary["fills"]["time_s"] is None


def test_it_tells_of_graphs_that_could_not_be_counted(make_segment, summarise):
    segment = make_segment()
    segment.add_op(b"g", c.GT_OP_GRAPH, flags=c.GT_OP_INEXACT, launches=2)

    text, summary = summarise(segment)

    assert "nodes that could not be counted" in text
    assert summary["graph_nodes_inexact"]


def test_counters_are_means_over_all_processes_with_the_top_kernel_first(make_segment, summarise):
    first, second = make_segment(), make_segment()
    first.add_counter(first.add_op(b"add", launches=3), b"SQ_WAVES", 2, 1)
    first.add_counter(first.add_op(b"gemm", launches=9), b"SQ_WAVES", 1, 1000)
    gemm = second.add_op(b"gemm", launches=9)
    second.add_counter(gemm, b"SQ_WAVES", 3, 9000)
    second.add_counter(gemm, b"TCC_HIT", 4, 4 * 12_345_678)

    text, summary = summarise(first, second)

    assert re.search(r"Read +SQ_WAVES +TCC_HIT\n  gemm +4 +2,500 +12.3 M\n  add +2 +0.5\n", text)
    assert summary["counters"][0] == {
        "kernel": "gemm",
        "name": "SQ_WAVES",
        "samples": 4,
        "total": 10_000,
    }


def test_many_counters_go_on_to_further_tables(make_segment, summarise):
    segment = make_segment()
    op = segment.add_op(b"k" * 300, launches=1)
    names = [f"SQ_INSTS_VALU_{number}" for number in range(9)]
    for name in [*names, "L" * 3000]:
        segment.add_counter(op, name.encode(), 1, 2**64 - 1)

    text, _ = summarise(segment)

    assert re.findall(r"SQ_\w+", text) == names
    assert text.count("1.8e+19") == 10


def test_a_note_is_told_once_however_many_processes_have_it(make_segment, summarise):
    segments = make_segment(), make_segment()
    for segment in segments:
        segment.header.notes[c.GT_NOTE_COUNTERS] = segment.string(b"no [bold]aqlprofile")

    text, summary = summarise(*segments)

    assert re.findall(r".*aqlprofile.*", text) == ["  2 processes: no [bold]aqlprofile."]
    assert summary["processes"][0]["notes"] == ["no [bold]aqlprofile"]


@pytest.mark.parametrize(
    ("names", "count", "told"),
    [
        (["spin"], 1, "spin had been unfinished for 7.00 s."),
        (["a", "b", "c"], 3, "a launch had been unfinished for 7.00 s: a, b or c."),
        (["a"] * 7, 9, "a launch had been unfinished for 7.00 s: a or another."),
    ],
)
def test_a_process_that_dies_stuck_says_on_what(make_segment, summarise, names, count, told):
    segment = make_segment()
    segment.stall([segment.add_op(name.encode(), launches=1) for name in names], count=count)
    segment.header.heartbeat_ns = segment.started_ns + 7 * SECOND

    text, summary = summarise(segment)

    assert f"When train (PID 1234) was last seen, {told}" in " ".join(text.split())
    (row,) = summary["unfinished"]
    assert (row["gpu"], row["age_s"], row["suspects"][0]) == ("GPU-a", 7, names[0])


def test_kernels_timed_inside_a_graph_are_not_added_to_its_time():
    kernels = {
        "whole": timed(4, 3 * SECOND, in_graphs=4, timed_in_graphs=4),
        "part": Work(4, timed=2, in_graphs=4, timed_in_graphs=2, time_ns=SECOND),
    }
    builder, screen = SummaryBuilder(), io.StringIO()
    builder.add(batch(device(kernels=kernels, graphs={"g1": timed(4, 5 * SECOND)}), ended=True))

    render_summary(Page(screen), builder.finish(None), "job")

    text = screen.getvalue()
    assert re.search(r"g1 +4 +5.00 s +100%", text)
    assert re.search(r"whole +4 +4 +3.00 s +75%.*\n  part +4 +4 +>1.00 s +25%", text)
    assert "Timed 10 of 10 launches" in text
    assert "in the graph's time as well as in its own" in text
