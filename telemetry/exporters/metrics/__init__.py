"""The metrics, as points that OTLP and Prometheus each put into their own format."""
