"""Traces in the protobuf format that ui.perfetto.dev opens."""
