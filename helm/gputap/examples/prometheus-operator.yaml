# Metrics alone, scraped by a kube-prometheus-stack whose Helm release is named `monitoring`.
mode: node
podMonitor:
  enabled: true
  labels: {release: monitoring}
alerts:
  enabled: true
  labels: {release: monitoring}
