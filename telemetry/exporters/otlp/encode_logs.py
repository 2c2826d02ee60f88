"""Encodes notices straight to the bytes of an ExportLogsServiceRequest."""

import struct
from itertools import islice

from telemetry import protobuf
from telemetry.config import Limits
from telemetry.exporters.notices import Notice
from telemetry.exporters.otlp import key_values, wire
from telemetry.exporters.otlp.wire import Part, clamp

_SEVERITY_NUMBERS = {"INFO": 9, "WARN": 13, "ERROR": 17}


def encode_notice(notice: Notice, observed_ns: int, limits: Limits) -> Part:
    attributes = {
        key: value[: limits.attribute_length] if isinstance(value, str) else value
        for key, value in islice(notice.attributes.items(), limits.attribute_count)
    }
    record = b"".join(
        (
            _instant(1, notice.time_ns),
            protobuf.integer(2, _SEVERITY_NUMBERS[notice.severity]),
            protobuf.text(3, notice.severity),
            protobuf.delimited(5, protobuf.text(1, notice.message)),
            key_values.attributes(6, attributes),
            protobuf.integer(7, len(notice.attributes) - len(attributes)),
            _instant(11, observed_ns),
            protobuf.text(12, notice.event),
        )
    )
    resource = protobuf.delimited(1, key_values.attributes(1, notice.process.resource))
    scope_logs = protobuf.delimited(2, wire.SCOPE + protobuf.delimited(2, record))
    return Part(notice.process.instance_id, 1, protobuf.delimited(1, resource + scope_logs))


def _instant(field: int, ns: int) -> bytes:
    return protobuf.fixed64_tag(field) + struct.pack("<Q", clamp(ns))
