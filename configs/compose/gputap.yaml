# The collector's settings in compose.yaml.

dir: /segments
# Only the other containers can reach this.
listen: 0.0.0.0:9464
# The container has no GPU.
device_gauges: false

otlp:
  traces:
    endpoint: http://jaeger:4318/v1/traces
