# Has Grafana in compose.yaml load the chart's dashboards.

apiVersion: 1
providers:
  - name: gputap
    type: file
    options:
      path: /etc/grafana/dashboards
