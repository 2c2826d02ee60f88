"""What the summary says about how far its numbers can be relied on."""

from collections import Counter
from collections.abc import Iterator

from telemetry.cli.display.wording import (
    AT_LEAST,
    AT_MOST,
    ESTIMATED,
    UNKNOWN,
    describe_delivery,
    describe_untraced,
    is_incomplete,
)
from telemetry.cli.summary.pace import notes_on_time
from telemetry.exporters.summary import Summary
from telemetry.exporters.summary.work import UnfinishedRow, WorkRow, together
from telemetry.names import short_name
from telemetry.wording import duration, plural

_TOP_REASONS, _TOP_NOTES, _TOP_UNFINISHED = 3, 6, 3
_NAME_WIDTH = 60
_NEARLY_ALL = 0.95
_MARKS = {
    ESTIMATED: "marks an estimate",
    AT_LEAST: "leaves out launches that have no time",
    AT_MOST: "may include another process's time",
    UNKNOWN: "stands for a time not measured",
}
LOSS_CAUSES = {
    "ring_full": "the ring was full",
    "no_timer": "too many launches were in flight to time them all",
    "timing_failed": "the runtime gave no usable time",
    "unfinished": "a queue or process ended before the time of its work was read",
    "counters": "hardware counters could not be read for one kernel alone, or had no room",
    "invalid": "the record was invalid",
    "span_buffer_full": "there were too many to export as spans",
}


def mark_of(row: WorkRow) -> str:
    """How far a row's time can be relied on."""
    mark = _mark_of_coverage(row)
    if row.upper_bound:
        return ESTIMATED if mark == AT_LEAST else AT_MOST
    return mark


def _mark_of_coverage(row: WorkRow) -> str:
    if 0 < row.timed_in_graphs < row.in_graphs:
        return AT_LEAST
    if row.time_s is None or row.timed >= row.timeable:
        return ""
    return AT_LEAST if row.timed + row.estimated < _NEARLY_ALL * row.timeable else ESTIMATED


def notes_on(summary: Summary) -> Iterator[tuple[str, str]]:
    """Each with its style."""
    yield from ((warning, "yellow") for warning in _warnings(summary))
    yield from ((footnote, "dim") for footnote in _footnotes(summary))
    yield from ((footnote, "dim") for footnote in notes_on_time(summary.time))
    undelivered = summary.export is not None and is_incomplete(summary.export)
    if _saw_everything(summary) and not (summary.lost or undelivered):
        yield "Nothing was lost.", "dim"
    if summary.export:
        text = describe_delivery(summary.export)
        yield f"{text[0].upper()}{text[1:]}.", "yellow" if undelivered else "dim"


def _saw_everything(summary: Summary) -> bool:
    return not (summary.graph_nodes_inexact or summary.untraced) and all(
        process.state in ("tracing", "untimed")
        and process.level != "off"
        and not any("not counted" in note for note in process.notes)
        for process in summary.processes
    )


def _warnings(summary: Summary) -> Iterator[str]:
    """What makes the numbers above less than the whole truth, or needs attention."""
    stuck = {
        (f.instance_id, f.gpu) for f in summary.findings if f.kind == "stuck" and not f.cleared
    }
    unfinished = [row for row in summary.unfinished if (row.instance_id, row.gpu) not in stuck]
    yield from map(_unfinished, unfinished[:_TOP_UNFINISHED])
    if others := len(unfinished[_TOP_UNFINISHED:]):
        yield f"{plural(others, 'more launch')} stood unfinished too."
    yield from (f"Not traced: {each}." for each in describe_untraced(summary.untraced))
    yield from _sharing(summary)
    reasons: dict[str, int] = {}
    for process in summary.processes:
        if process.state != "tracing":
            reasons[process.reason] = reasons.get(process.reason, 0) + 1
    for reason, count in list(reasons.items())[:_TOP_REASONS]:
        yield f"{plural(count, 'process')}: {reason}."
    notes = Counter(note for process in summary.processes for note in dict.fromkeys(process.notes))
    for note, count in notes.most_common(_TOP_NOTES):
        yield f"{plural(count, 'process')}: {note.removesuffix('.')}."
    if running := sum(not process.ended for process in summary.processes):
        yield f"{plural(running, 'process')} outlived the command; later work is left out."
    if any(process.level == "off" for process in summary.processes):
        yield "At level off, kernels and copies are not counted."
    if summary.graph_nodes_inexact:
        yield "Some graphs have nodes that could not be counted, so counts are inexact."
    if summary.bytes_inexact:
        yield "Some copies or fills were of unknown size, so their bytes are a lower bound."
    for row in summary.memory:
        if row.failures:
            yield f"{plural(row.failures, 'allocation')} of {row.kind} memory failed."
    for cause, count in summary.lost_by_cause.items():
        yield f"Lost {plural(count, 'event')}: {LOSS_CAUSES.get(cause, cause)}."


def _sharing(summary: Summary) -> Iterator[str]:
    if not (shared := [gpu for gpu in summary.gpus if gpu.shared_s]):
        return
    where = "the GPU" if len(summary.gpus) == 1 else plural(len(shared), "GPU")
    text = (
        f"Processes worked on {where} side by side for {duration(max(g.shared_s for g in shared))}."
    )
    if set_aside := sum(gpu.set_aside for gpu in shared):
        text += f" Times leave out {plural(set_aside, 'sample')} that held another's time slice."
    if any(row.upper_bound for row in (*summary.by_kernel, *summary.by_graph)):
        text += " Where one's time cannot be told from another's, it is an upper bound."
    yield text


def _unfinished(row: UnfinishedRow) -> str:
    names = [short_name(name, _NAME_WIDTH) for name in row.suspects]
    *first, last = names if row.suspects_complete else [*names, "another"]
    when = f"When {row.executable} (PID {row.pid}) was last seen"
    how_long = f"had been unfinished for {duration(row.age_s)}"
    if first:
        return f"{when}, a launch {how_long}: {', '.join(first)} or {last}."
    return f"{when}, {last} {how_long}."


def _footnotes(summary: Summary) -> Iterator[str]:
    rows = [*summary.by_kernel, *summary.by_graph, *summary.transfers]
    work = together("", rows)
    if any(process.source == "synthetic" for process in summary.processes):
        yield "The synthetic GPU is made up; everything that measured it is real."
    if timeable := work.timeable:
        exact = " Counts are exact." if _saw_everything(summary) else ""
        yield f"Timed {work.timed:,} of {plural(timeable, 'launch')}.{exact}"
    else:
        yield "No kernels or copies were seen."
    marks = {UNKNOWN if row.time_s is None else mark_of(row) for row in rows}
    marks |= {
        AT_MOST if gpu.busy_upper_bound else ESTIMATED * gpu.busy_estimated
        for gpu in summary.gpus
        if gpu.busy_share is not None
    }
    if legend := [f"{mark} {means}" for mark, means in _MARKS.items() if mark in marks]:
        yield f"{'; '.join(legend)}."
    elif timeable:
        yield "Nothing is estimated."
    is_amd_light = any((each.source, each.level) == ("hsa", "light") for each in summary.processes)
    if is_amd_light and any(row.time_s is None for row in summary.transfers):
        yield "On AMD GPUs, copies and fills are timed at --level full."
    if summary.counters:
        yield "A counter's mean is over the launches for which it was read."
    if summary.collectives and summary.collectives.time_s:
        yield "A collective's time includes its wait for the other GPUs."
    if work.timed_in_graphs:
        yield "What runs in a graph is in the graph's time as well as in its own."
    elif work.in_graphs:
        yield "What runs in a graph is in the graph's time, and not in its own."
    if any(gpu.processes > 1 for gpu in summary.gpus):
        yield "Where processes share a GPU, busy is their sum and peak is the largest's."
