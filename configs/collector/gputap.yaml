# gputap on a node, sending everything to that node's Collector (agent.yaml):
#
#   gputap collect --config gputap.yaml

# A series for each kernel name is too many for a large fleet; see docs/sizing.md.
#profile: fleet

# Lets spans outlast a long outage of the gateway or the backends.
#spool_dir: /var/lib/gputap/spool

otlp:
  endpoint: http://localhost:4318
