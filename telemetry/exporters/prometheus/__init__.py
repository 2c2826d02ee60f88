"""Serves /metrics under the names that OTLP gets in Prometheus, and the probes beside it."""
