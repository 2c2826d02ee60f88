# gputap's spans to Jaeger, which takes no metrics or logs. Started with no arguments, Jaeger 2
# takes OTLP at this address, keeps traces in memory, and shows them at http://localhost:16686.
#
#   jaeger &
#   gputap run --config gputap.yaml -- python train.py

# With `all`, every timed kernel is a span. That suits a short run.
spans: summary

otlp:
  traces:
    endpoint: http://localhost:4318/v1/traces
