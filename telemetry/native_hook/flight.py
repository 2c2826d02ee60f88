"""Reads what a segment tells of work that does not end."""

from collections.abc import Mapping, Sequence
from typing import Any

from telemetry.events import A_COPY, A_FILL
from telemetry.flight import Fault, Flight, Standstill, Suspects
from telemetry.names import exportable
from telemetry.native_hook.bindings import c, ffi, reader_library
from telemetry.native_hook.reader import SegmentReader
from telemetry.native_hook.records import OpLabel

_native = reader_library()

_MOST_LAUNCHES = 2**62  # A claim beyond this would not fit an exporter's integers.
_LONGEST_TEXT = 400


def suspects_name(label: OpLabel) -> str:
    kind, name, _ = label
    return {"graph": f"graph {name}", "copy": A_COPY, "fill": A_FILL}.get(kind, name)


def read_flight(
    reader: SegmentReader,
    labels: Mapping[int, OpLabel],
    device_ids: Sequence[str],
    *,
    silent_ns: int,
    now_ns: int,
    to_unix_ns: int,
    ended: bool,
) -> Flight:
    """`now_ns` is the boot clock's."""
    report: Any = ffi.new("struct gt_flight_report *")
    _native.gt_reader_flight(reader.handle, len(device_ids), ended, report)
    has_exited = report.life == c.GT_LIFE_EXITED
    silent_ns = 0 if ended or has_exited else max(0, silent_ns)
    if not (report.still_count or report.fault_count or report.in_flight_count):
        return Flight(silent_ns)
    in_flight = report.in_flight[0 : report.in_flight_count]
    return Flight(
        silent_ns=silent_ns,
        standstills=tuple(
            Standstill(
                device_ids[each.device],
                each.id,
                min(each.still_ns, now_ns),
                _suspects(each.suspects, labels),
            )
            for each in report.still[0 : report.still_count]
        ),
        faults=tuple(
            Fault(
                device_ids[each.device],
                min(each.fault.time_ns, now_ns) + to_unix_ns,
                _text(reader, each.fault.error),
                _text(reader, each.fault.cause),
                _text(reader, each.fault.advice),
                _suspects(each.fault.suspects, labels),
            )
            for each in report.faults[0 : report.fault_count]
        ),
        cut_short={
            device_ids[each.device]: _suspects(each.launches, labels)
            for each in (in_flight if report.life == c.GT_LIFE_RUNNING else ())
        },
    )


def _suspects(lineup: Any, labels: Mapping[int, OpLabel]) -> Suspects:
    ops = list(lineup.ops[0 : lineup.count])
    known = [labels[op] for op in ops if op in labels]
    return Suspects(
        launches=min(lineup.launches, _MOST_LAUNCHES),
        names=tuple(dict.fromkeys(map(suspects_name, known))),
        complete=bool(ops) and len(known) == len(ops) and not lineup.has_others,
    )


def _text(reader: SegmentReader, string: int) -> str:
    if string & 0xFFFF_FFFF > _LONGEST_TEXT:
        return ""
    text = ffi.new("char[]", _LONGEST_TEXT)
    return exportable(ffi.buffer(text, _native.gt_reader_string(reader.handle, string, text))[:])
