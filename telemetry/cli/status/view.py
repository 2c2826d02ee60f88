"""What `status` prints for people."""

from collections.abc import Iterator

from telemetry.cli.display.findings_view import render_findings
from telemetry.cli.display.terminal import Page, safe
from telemetry.cli.display.wording import UNKNOWN, busy, describe_delivery
from telemetry.events import Untraced
from telemetry.exporters.status import DirectoryStatus, GpuStatus, ProcessStatus
from telemetry.names import short_name
from telemetry.wording import duration, first_few, plural, size

_SHORT_GPU_ID, _SHORT_SUSPECT = 12, 48
_WORTH_A_NOTE_S = 3


def render_directory(page: Page, status: DirectoryStatus) -> None:
    if status.collector_silent:
        collector = "its collector does not answer; is it suspended?"
    elif status.collector_pid is None:
        collector = "no collector; start one with 'gputap collect'"
    else:
        collector = f"collector {status.collector_pid}"
    if status.listen:
        collector += f" · {safe(status.listen)}/metrics"
    page.line((safe(status.directory), "bold"), f" · {collector}")
    if status.export:
        page.note(
            safe(describe_delivery(status.export, so_far=True)),
            "yellow" if status.export.last_error else "dim",
        )
    if not status.processes:
        page.note("No process is traced.")
        return
    # Each container has PIDs of its own, so a PID names a process only under its container.
    by_place: dict[str, list[ProcessStatus]] = {}
    for process in status.processes:
        place = " · ".join(filter(None, (process.pod, process.container)))
        by_place.setdefault(place, []).append(process)
    for place, processes in sorted(by_place.items()):
        if place:
            page.line()
            page.line((safe(place), "bold blue"))
        _render_processes(page, processes)


def _render_processes(page: Page, processes: list[ProcessStatus]) -> None:
    header = ("PID", "Program", "Level", "GPU", "Busy", "Memory", "Kernels", "Top kernel")
    rows = [[safe(cell) for cell in row] for process in processes for row in _rows(process)]
    page.table(header, rows, align="><<<>>><", names=len(header) - 1)
    for process in processes:
        for note in notes_on_process(process):
            page.note(f"{process.pid}: {safe(note)}", "yellow")
    render_findings(page, (row for process in processes for row in process.findings))


def _rows(process: ProcessStatus) -> Iterator[tuple[str, ...]]:
    who: tuple[str, ...] = (str(process.pid), process.executable[:15], process.level)
    kernels = UNKNOWN if process.state == "aside" else f"{process.kernels:,}"
    if not process.gpus:
        yield (*who, UNKNOWN, UNKNOWN, UNKNOWN, kernels, "")
    for gpu in process.gpus:
        share = UNKNOWN
        if gpu.busy_share is not None:
            share = busy(
                gpu.busy_share, estimated=gpu.busy_estimated, upper_bound=gpu.busy_upper_bound
            )
        yield (
            *who,
            _short_id(gpu.id),
            share,
            size(gpu.memory_bytes),
            kernels,
            gpu.top_kernel or "",
        )
        who, kernels = ("", "", ""), ""


def _short_id(gpu_id: str) -> str:
    """Its end, since the ids of one machine's GPUs may all begin alike."""
    return gpu_id if len(gpu_id) <= _SHORT_GPU_ID else f"…{gpu_id[1 - _SHORT_GPU_ID :]}"


def notes_on_process(process: ProcessStatus) -> Iterator[str]:
    if process.state != "tracing":
        yield process.reason
    yield from process.notes
    if process.lost:
        yield f"{plural(process.lost, 'event')} lost; counts and bytes are still exact"
    for gpu in process.gpus:
        if gpu.shared:
            outcome = "; its times may include the other's" if gpu.busy_upper_bound else ""
            yield f"shares {gpu.id} with another process at work{outcome}"
        if gpu.oldest_age_s >= _WORTH_A_NOTE_S:
            yield f"{_oldest(gpu)} has been unfinished for {duration(gpu.oldest_age_s)} on {gpu.id}"


def _oldest(gpu: GpuStatus) -> str:
    names = ", ".join(short_name(safe(name), _SHORT_SUSPECT) for name in gpu.oldest_suspects)
    if not names:
        return "a launch"
    if not gpu.oldest_suspects_complete:
        return f"a launch ({names} or another)"
    return names if len(gpu.oldest_suspects) == 1 else f"one of {names}"


def render_untraced(page: Page, untraced: list[Untraced]) -> None:
    """Those with one reason share a line, since a job's ranks all have the same."""
    by_reason: dict[str, list[str]] = {}
    for each in untraced:
        by_reason.setdefault(each.reason, []).append(f"{each.pid} ({each.executable})")
    page.line(("Not traced here", "bold"), " · these hold a GPU, and their work is not shown")
    for reason, names in by_reason.items():
        page.note(f"{first_few(names)}: {reason}", "yellow")
