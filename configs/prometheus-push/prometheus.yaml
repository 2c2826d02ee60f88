# Prometheus 3, taking OTLP. Debian's build has no such receiver; use Prometheus's own.
#
#   prometheus --config.file=prometheus.yaml --web.listen-address=localhost:9090 \
#     --web.enable-otlp-receiver --enable-feature=exemplar-storage

otlp:
  # These become labels. Other resource attributes are only in target_info.
  promote_resource_attributes: [host.name, gputap.rank]

storage:
  tsdb:
    # A request that was retried may arrive after a later one.
    out_of_order_time_window: 30m
