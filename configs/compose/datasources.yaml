# Grafana's data sources in compose.yaml.

apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      exemplarTraceIdDestinations:
        - {name: trace_id, datasourceUid: jaeger}
  - name: Jaeger
    uid: jaeger
    type: jaeger
    url: http://jaeger:16686
