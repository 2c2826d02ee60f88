# One collector on each GPU node, which sends to an OpenTelemetry Collector.
mode: node
otlp:
  endpoint: http://otel-collector.monitoring:4318
node:
  nodeSelector:
    nvidia.com/gpu.present: "true"
