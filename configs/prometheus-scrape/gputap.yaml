# gputap's metrics, served for Prometheus to scrape (prometheus.yaml):
#
#   gputap collect --config gputap.yaml

# For a Prometheus on another machine, write 0.0.0.0:9464. The server asks for no password.
listen: localhost:9464
