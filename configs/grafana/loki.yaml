# What gputap needs of Loki 3. Merge it into your configuration.

limits_config:
  # Attributes are kept as structured metadata, which needs the tsdb store at schema v13.
  allow_structured_metadata: true
