# What gputap needs of Tempo. Merge it into your configuration.

distributor:
  receivers:
    otlp:
      protocols:
        http:
          # For senders on other machines, write 0.0.0.0:4318.
          endpoint: localhost:4318
