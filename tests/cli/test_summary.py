"""What `run` and `demo` say at the end."""

import io
import re
import shlex

import pytest
from msgspec.structs import replace

from telemetry.cli.display.terminal import Page
from telemetry.cli.summary.view import render_summary
from telemetry.exporters.summary import SummaryBuilder
from telemetry.native_hook.bindings import c
from telemetry.wording import duration, percent, size
from tests.support.commands import synth, synthetic_program
from tests.support.segment import SECOND


def test_the_demo_says_what_it_is_and_what_is_estimated(gputap):
    result = gputap("demo", "--summary", gputap.summary_file, env={"COLUMNS": "80"})

    summary = gputap.summary()
    assert (result.returncode, result.stdout) == (0, "")
    assert (summary["kernels"], summary["lost"]) == (13_600, 0)
    assert re.search(r"busy ~\d+% of .* peak memory 14.3 GiB", result.stderr)
    assert re.search(r"synthetic::gemm<128, 256> +3,840 +~1\.\d+ s", result.stderr)
    assert re.search(r"host to device +80 +3.75 GiB", result.stderr)
    for phrase in ("synthetic GPU is made up", "~ marks an estimate", "Nothing was lost"):
        assert phrase in result.stderr
    assert max(map(len, result.stderr.splitlines())) <= 80
    assert summary["by_kernel"][0]["time_s"] == pytest.approx(3840 * 410e-6, rel=0.03)


def test_the_demo_warns_of_an_unsupported_variable_once(gputap):
    result = gputap("demo", "--scenario", "out-of-memory", env={"OTEL_METRICS_EXPORTER": "console"})

    assert result.stderr.count("OTEL_METRICS_EXPORTER") == 1


def test_a_script_of_several_lines_has_a_title_of_one(gputap):
    script = f"\n  true\n  {shlex.join(synth(1))}"
    assert "gputap · sh -c 'true /" in gputap.run(["sh", "-c", script]).stderr


def test_a_line_never_breaks_between_a_figure_and_its_unit():
    page = Page(screen := io.StringIO())
    page.note(f"{'x' * (page.width - 7)} 2.44 s, at k")
    assert screen.getvalue().splitlines()[1] == "  2.44 s, at k"


def test_rows_beyond_the_top_are_added_up_and_exact_times_are_unmarked(gputap):
    result = gputap.run(synth(2500, "--names", 25, "--threads", 3))

    assert re.search(r"15 more +1,500 ", result.stderr)
    assert re.search(r"all +2,500 ", result.stderr)
    assert "~" not in result.stderr.partition("Synthetic GPU")[2]


def test_a_time_that_covers_only_some_launches_says_so(make_segment, follow):
    segment = make_segment()
    segment.add_op(b"both", flags=c.GT_OP_IN_GRAPH, launches=500)
    segment.launch(segment.add_op(b"both"), 0, 2000)
    upload = {"kind": c.GT_OP_COPY, "direction": c.GT_HOST_TO_DEVICE, "bytes": 512}
    segment.add_op(b"", flags=c.GT_OP_UNTIMED, launches=9, **upload)
    segment.launch(segment.add_op(b"", **upload), 0, 3000)
    builder, screen = SummaryBuilder(), io.StringIO()
    builder.add(follow(segment).batch())

    render_summary(Page(screen), builder.finish(None), "job")

    assert re.search(r"In graphs.*\n  both +501 +500 +2.00 µs", screen.getvalue())
    assert re.search(r"host to device +10 +1.00 KiB +>3.00 µs", screen.getvalue())
    assert "> leaves out launches that have no time" in screen.getvalue()


def test_a_kernels_name_is_only_ever_text(gputap):
    program = synthetic_program(r"launch(1, b'[bold]:smile:\x1b[2J\xff')")

    result = gputap.run(program)

    assert r"[bold]:smile:\x1b[2J\xff" in result.stderr.partition("Kernel")[2]
    assert "\x1b" not in result.stderr


def test_level_off_does_not_look_like_an_idle_gpu(gputap):
    result = gputap.run(synth(10), "--level", "off")

    assert gputap.summary()["gpus"][0]["busy_share"] is None
    assert "busy time not measured" in result.stderr
    assert "At level off" in result.stderr
    assert "exact" not in result.stderr.partition("Synthetic GPU")[2]
    assert "Nothing was lost" not in result.stderr


@pytest.mark.parametrize(
    ("second_begins_s", "share", "estimated"), [(50, 0.6, False), (5, 0.8, True), (0, 1.0, True)]
)
def test_processes_on_one_gpu_share_its_time(
    make_segment, follow, second_begins_s, share, estimated
):
    segment = make_segment()
    segment.launch(segment.add_op(b"k"), 0, 6 * SECOND)
    batch = replace(follow(segment).batch(), traced_ns=10 * SECOND, ended=True)
    started_ns = batch.process.started_ns + second_begins_s * SECOND
    builder = SummaryBuilder()

    builder.add(batch)
    builder.add(replace(batch, process=replace(batch.process, started_ns=started_ns)))

    (gpu,) = builder.finish(None).gpus
    assert (gpu.busy_share, gpu.busy_estimated) == (pytest.approx(share), estimated)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (duration(0), "0 ns"),
        (duration(999.6e-6), "1.00 ms"),
        (duration(12.34), "12.3 s"),
        (duration(7500), "2 h 5 min"),
        (size(160), "160 B"),
        (size(3 << 29), "1.50 GiB"),
        (percent(0.001), "<1%"),
        (percent(0.999), ">99%"),
        (percent(0), "0%"),
    ],
)
def test_figures_read_well(text, expected):
    assert text == expected
