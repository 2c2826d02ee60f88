# An OpenTelemetry Collector between the nodes' agents and the backends. It keeps no state, so run
# as many as you need behind one name:
#
#   METRICS_URL=http://mimir:9009/otlp TRACES_URL=http://tempo:4318 LOGS_URL=http://loki:3100/otlp \
#     otelcol --config gateway.yaml

receivers:
  otlp:
    protocols:
      grpc:
        # Every address, but only for clients whose certificate the authority has signed.
        endpoint: ${env:LISTEN_GRPC:-0.0.0.0:4317}
        tls:
          client_ca_file: ${env:TLS_CA:-/etc/otelcol/ca.pem}
          cert_file: ${env:TLS_CERTIFICATE:-/etc/otelcol/gateway.pem}
          key_file: ${env:TLS_KEY:-/etc/otelcol/gateway.key}
        # Makes the agents look the name up again, and so find new gateways.
        keepalive:
          server_parameters: {max_connection_age: 5m, max_connection_age_grace: 1m}

# As in agent.yaml, nothing is queued: the answer that gputap gets is the backend's.
exporters:
  otlp_http/metrics:
    endpoint: ${env:METRICS_URL}
    sending_queue: {enabled: false}
    retry_on_failure: {enabled: false}
  otlp_http/traces:
    endpoint: ${env:TRACES_URL}
    sending_queue: {enabled: false}
    retry_on_failure: {enabled: false}
  otlp_http/logs:
    endpoint: ${env:LOGS_URL}
    sending_queue: {enabled: false}
    retry_on_failure: {enabled: false}

service:
  pipelines:
    metrics: {receivers: [otlp], exporters: [otlp_http/metrics]}
    traces: {receivers: [otlp], exporters: [otlp_http/traces]}
    logs: {receivers: [otlp], exporters: [otlp_http/logs]}
