# For tools that only render the chart, such as Argo CD. There it cannot see its own certificate,
# and would make another each time. So a cert-manager Certificate named `injector`, for
# gputap-injector.gputap.svc, fills the Secret.
otlp:
  endpoint: http://otel-collector.monitoring:4318
injector:
  certificateSecret: injector-tls
  webhookAnnotations:
    cert-manager.io/inject-ca-from: gputap/injector
