# An OpenTelemetry Collector on each node. It takes OTLP on loopback, and hands it to the gateway
# over mutual TLS:
#
#   GATEWAY=gateway.example.com:4317 otelcol --config agent.yaml

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:LISTEN_HTTP:-localhost:4318}
      grpc:
        endpoint: ${env:LISTEN_GRPC:-localhost:4317}

exporters:
  otlp_grpc:
    endpoint: ${env:GATEWAY}
    tls:
      ca_file: ${env:TLS_CA:-/etc/otelcol/ca.pem}
      cert_file: ${env:TLS_CERTIFICATE:-/etc/otelcol/agent.pem}
      key_file: ${env:TLS_KEY:-/etc/otelcol/agent.key}
    # Spreads requests over all the addresses of the gateway's name.
    balancer_name: round_robin
    # A queue here would say "accepted" for data that this process can still lose. Without one, a
    # failure goes back to gputap, which keeps the data, retries, and counts what it must drop.
    sending_queue: {enabled: false}
    retry_on_failure: {enabled: false}

service:
  pipelines:
    metrics: {receivers: [otlp], exporters: [otlp_grpc]}
    traces: {receivers: [otlp], exporters: [otlp_grpc]}
    logs: {receivers: [otlp], exporters: [otlp_grpc]}
