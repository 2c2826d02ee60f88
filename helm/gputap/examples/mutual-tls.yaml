# gRPC to a gateway with an authority of its own. One Secret may hold all three files.
mode: node
otlp:
  endpoint: https://otel-gateway.monitoring:4317
  protocol: grpc
  caSecret: gputap-client
  clientSecret: gputap-client
