# Grafana's data sources for the three. Copy this file to provisioning/datasources/.

apiVersion: 1
datasources:
  - name: Mimir
    uid: mimir
    type: prometheus
    url: http://localhost:9009/prometheus
    jsonData:
      # gputap's interval of export. Grafana sizes $__rate_interval by it.
      timeInterval: 60s
      # Makes a slow bucket's exemplar a link to its trace.
      exemplarTraceIdDestinations:
        - {name: trace_id, datasourceUid: tempo}
  - name: Tempo
    uid: tempo
    type: tempo
    url: http://localhost:3200
  - name: Loki
    uid: loki
    type: loki
    url: http://localhost:3100
