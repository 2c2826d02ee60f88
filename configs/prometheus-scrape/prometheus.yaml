# Prometheus, scraping gputap:
#
#   prometheus --config.file=prometheus.yaml --web.listen-address=localhost:9090 \
#     --enable-feature=exemplar-storage

scrape_configs:
  - job_name: gputap
    scrape_interval: 15s
    # Keeps each process's own `job` and `instance`, as pushed metrics have them.
    honor_labels: true
    static_configs:
      - targets: [localhost:9464]
