# Prometheus in compose.yaml, with the chart's alerts.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules/gputap.rules.yaml]

scrape_configs:
  - job_name: gputap
    # Keeps each process's own `job` and `instance`.
    honor_labels: true
    static_configs:
      - targets: [gputap:9464]
