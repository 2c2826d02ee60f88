# What gputap needs of Mimir. Merge it into your configuration, or into one tenant's overrides.

limits:
  # Without this, names lack the _seconds and _total that gputap's queries use.
  otel_metric_suffixes_enabled: true
  # These become labels. Other resource attributes are only in target_info.
  promote_otel_resource_attributes: host.name,gputap.rank
  # Exemplars are dropped while this is 0.
  max_global_exemplars_per_user: 100000
  # A request that was retried may arrive after a later one.
  out_of_order_time_window: 30m
