# gputap's metrics, pushed to Prometheus 3 (prometheus.yaml). This works for `gputap run` too.
#
#   gputap collect --config gputap.yaml

otlp:
  metrics:
    endpoint: http://localhost:9090/api/v1/otlp/v1/metrics
