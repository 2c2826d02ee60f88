# A collector in each traced pod, which sends to an OpenTelemetry Collector.
otlp:
  endpoint: http://otel-collector.monitoring:4318
