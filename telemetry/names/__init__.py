"""Kernel names: from a workload's untrusted bytes to text that is safe to export and to show."""

from telemetry.names.short import short_name
from telemetry.names.text import MAX_NAME_BYTES, bounded, exportable, printable

__all__ = ["MAX_NAME_BYTES", "bounded", "exportable", "printable", "short_name"]
