"""Exports metrics, spans and logs over OTLP. Slow to import, so load it only for an endpoint."""

from telemetry.exporters.otlp.export import export_otlp

__all__ = ["export_otlp"]
