# The node's settings, at /etc/gputap/gputap.yaml; ../gputap.yaml lists them all. After a change:
#
#   systemctl restart gputap

# They hold NVIDIA's driver open. With true, stop the service before you upgrade the driver.
device_gauges: false

#otlp:
#  endpoint: http://otel-collector.example:4318

# /metrics asks for no password, so whoever can reach it sees every user's kernels.
#listen: 127.0.0.1:9464
