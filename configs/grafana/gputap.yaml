# gputap straight to Mimir, Tempo and Loki, at the ports of their own demo configurations:
#
#   gputap collect --config gputap.yaml

otlp:
  # The tenant, where the three have more than one.
  #headers: {X-Scope-OrgID: gpu}
  metrics:
    endpoint: http://localhost:9009/otlp/v1/metrics
  traces:
    endpoint: http://localhost:4318/v1/traces
  logs:
    endpoint: http://localhost:3100/otlp/v1/logs
