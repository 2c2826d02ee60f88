"""What the report says, in the words of the terminal's summary."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from telemetry.cli.display.wording import busy
from telemetry.cli.report.remarks import remarks_on
from telemetry.cli.report.tables import tables_of
from telemetry.cli.summary.notes import notes_on
from telemetry.cli.summary.pace import named_phases, notes_on_time, split_cells
from telemetry.events import OTHER, Process
from telemetry.exporters.recording.reader import Recording
from telemetry.exporters.recording.recorder import NOT_RECORDED
from telemetry.exporters.report import content
from telemetry.exporters.report.content import Content, Name, Part, Split
from telemetry.exporters.report.timeline import MOST_TRACKS, Names, Timeline
from telemetry.exporters.summary import Summary
from telemetry.names import short_name
from telemetry.pace.account import TimeUse
from telemetry.pace.ranks import rank_of
from telemetry.wording import duration, plural, size

_PARTS: tuple[Part, ...] = ("compute", "collectives", "copies", "idle")
_NAME_WIDTH, _LEGEND_WIDTH, _MOST_ALERTS = 90, 50, 4


def content_of(recordings: list[Recording], summary: Summary, timeline: Timeline) -> Content:
    """`recordings` have been read, and are in the order of their starts."""
    hosts = {recording.start.host for recording in recordings}
    labels = {
        instance_id: _label(track.process, with_host=len(hosts) > 1)
        for (instance_id, _), track in timeline.tracks.items()
    }
    remarks = remarks_on(summary, labels)
    tables = tables_of(summary, timeline.names, remarks.blamed)
    notes = list(_notes(recordings, summary, timeline))
    titles = list(dict.fromkeys(recording.start.title for recording in recordings))
    return Content(
        title=titles[0] + (f", and {len(titles) - 1:,} more" if titles[1:] else ""),
        started_ms=recordings[0].start.started_ns // 10**6,
        facts=list(_facts(recordings, summary, hosts)),
        alerts=_alerts(recordings),
        verdicts=remarks.verdicts,
        findings=remarks.findings,
        figures=list(_figures(summary)),
        splits=list(_splits(summary.time)),
        split_note=" ".join(notes_on_time(summary.time)),
        tables=tables,
        warnings=[text for text, style in notes if style == "yellow"],
        footnotes=[text for text, style in notes if style != "yellow"],
        names=_names(summary, timeline.names),
        labels=labels,
    )


def _label(process: Process, *, with_host: bool) -> str:
    rank, host = rank_of(process), process.resource.get("host.name")
    who = f"{process.executable} (PID {process.pid})"
    label = who if rank is None else f"rank {rank} · {who}"
    return f"{label} on {host}" if with_host and host else label


def _facts(recordings: list[Recording], summary: Summary, hosts: set[str]) -> Iterator[str]:
    yield plural(len(hosts), "node") if len(hosts) > 1 else next(iter(hosts))
    if len(recordings) > len(hosts):
        yield plural(len(recordings), "recording")
    if summary.processes:
        yield plural(len(summary.processes), "process")
        yield f"level {' and '.join(sorted({process.level for process in summary.processes}))}"
    statuses = {each.end.exit_status for each in recordings if each.end}
    for status in sorted(statuses - {0})[:_MOST_ALERTS]:
        yield f"exit status {status}" if status > 0 else f"ended by signal {-status}"


def _alerts(recordings: list[Recording]) -> list[str]:
    # The page is passed around, so it names a file without its folders.
    cuts = [
        f"{each.cut.replace(each.name, os.path.basename(each.name), 1)}. "
        "This report goes only as far as that."
        for each in recordings
        if each.cut
    ]
    alerts = cuts[:_MOST_ALERTS]
    if others := len(cuts) - len(alerts):
        alerts.append(f"The same goes for {plural(others, 'more recording')}.")
    if any(each.end and each.end.ended_ns < recordings[-1].start.started_ns for each in recordings):
        alerts.append(
            "One recording ended before another began, so they may not be of one job. They are "
            "added up here; to compare two runs, use gputap diff."
        )
    return alerts


def _figures(summary: Summary) -> Iterator[tuple[str, str]]:
    if not summary.gpus:
        return
    gpus, several = summary.gpus, len(summary.gpus) > 1
    yield "Traced for", duration(max(gpu.traced_s for gpu in gpus))
    if several:
        yield "GPUs", f"{len(gpus):,}"
    if all(gpu.busy_s is not None for gpu in gpus):
        share = sum(gpu.busy_s or 0 for gpu in gpus) / sum(gpu.traced_s for gpu in gpus)
        estimated = any(gpu.busy_estimated for gpu in gpus)
        upper_bound = any(gpu.busy_upper_bound for gpu in gpus)
        yield "Busy, whole run", busy(share, estimated=estimated, upper_bound=upper_bound)
        if summary.time and (steady := summary.time.steady) and steady.total_s:
            share = (steady.compute_s + (steady.collectives_s or 0)) / steady.total_s
            yield "Busy, steady state", busy(share, estimated=estimated, upper_bound=upper_bound)
    yield "Kernel launches", f"{summary.kernels:,}"
    if summary.by_graph:
        yield "Graph launches", f"{sum(row.launches for row in summary.by_graph):,}"
    if peak := max(gpu.peak_bytes for gpu in gpus):
        yield "Peak memory" + ", one process" * (len(summary.processes) > 1), size(peak)
    if summary.lost:
        yield "Events lost", f"{summary.lost:,}"


def _splits(use: TimeUse | None) -> Iterator[Split]:
    if not use:
        return
    for name, split in named_phases(use):
        if split.total_s:
            lasted, *words = split_cells(split, use)
            times_s = split.compute_s, split.collectives_s, split.copies_s, split.idle_s
            shares = [(time_s or 0) / split.total_s for time_s in times_s]
            yield Split(name, lasted, list(zip(_PARTS, shares, words, strict=True)))


def _notes(
    recordings: list[Recording], summary: Summary, timeline: Timeline
) -> Iterator[tuple[str, str]]:
    if not summary.processes:
        return
    is_cut = any(recording.cut for recording in recordings)
    if is_cut:  # A process that seems to go on has only outlived its recording.
        summary = replace(summary, processes=[replace(p, ended=True) for p in summary.processes])
    lost = dict(summary.lost_by_cause)
    if missed := lost.pop(NOT_RECORDED, 0):
        yield (
            f"{plural(missed, 'event')} came too fast to be recorded. The totals have them.",
            "yellow",
        )
    if timeline.is_full:
        yield f"Only the first {MOST_TRACKS} processes are drawn. The totals have all.", "yellow"
    for text, style in notes_on(replace(summary, time=None, lost_by_cause=lost)):
        if not (is_cut and text == "Nothing was lost."):
            yield text, style
    if len({recording.start.host for recording in recordings}) > 1:
        yield "Each node is drawn by its own clock, so lanes of two nodes may be out of line.", ""


def _names(summary: Summary, names: Names) -> list[Name]:
    collectives = set(summary.collective_kernels)
    times = {("graph", row.name): row.time_s for row in summary.by_graph} | {
        ("kernel", row.name): row.time_s for row in summary.by_kernel if row.name not in collectives
    }
    tops = sorted((key for key in times if times[key]), key=lambda key: -(times[key] or 0))
    colours = {key: 1 + place for place, key in enumerate(tops[: content.TOP_COLOURS])}
    colours |= {("kernel", name): content.COLLECTIVE for name in collectives}
    found = []
    for kind, name in names.numbers:
        if kind in ("copy", "fill"):
            words = name.replace("_", " ")
            found.append(Name(kind, words, words, content.TRANSFER))
        else:
            full = f"graph {name}" if kind == "graph" else name
            short = f"another {kind}" if name == OTHER else short_name(full, _NAME_WIDTH)
            colour = colours.get((kind, name), content.PLAIN)
            brief = short_name(full, _LEGEND_WIDTH) if colour else ""
            found.append(Name(kind, short, full, colour, brief))
    return found
