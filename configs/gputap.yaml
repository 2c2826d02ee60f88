# gputap's settings, each at its default or commented out. Name this file with --config or
# GPUTAP_CONFIG. Flags and variables outrank it; docs/settings.md has the rules.

# Where traced processes keep their segments. Keep it on tmpfs.
#dir: /dev/shm/gputap

# off: nothing. light: exact counts and sampled times. full: everything timed.
#level: light

# The highest level that the collector will ask of a process, for `gputap level` or for itself.
#max_level: full

# The share of a workload's time that the hook may spend at light.
#overhead_budget: 0.01

# Shared memory for each traced process. A larger segment rides out longer bursts.
#segment_mib: 8

# false keeps the hooks out altogether. Unlike level off, it cannot be undone in a running process.
#enabled: true
# With false, level full on NVIDIA never loads CUPTI, and times launches with events.
#cupti: true

# AMD hardware counters to read around sampled kernels. Those kernels then run alone.
#counters: [SQ_WAVES, GRBM_COUNT]

# Further kernels to count as collectives rather than compute, by patterns of their names.
#collectives: [my_all_reduce]

# How long a process may hold device memory and launch nothing before that is a finding.
idle_after_s: 600

# How long a GPU must be kept waiting, or a rank be slow, before that is a finding.
slow_after_s: 30

# Whole-device gauges from the driver: utilization, memory, power. false never loads NVML.
device_gauges: true

# off; summary: a short trace for each interval of work; all: a span for each event.
spans: summary

# The longest that the last export may hold up an exit.
shutdown_timeout_s: 5

# Where `gputap collect` serves /metrics, /healthz and /readyz. A bare port is on 127.0.0.1.
#listen: 127.0.0.1:9464

# default: series for each kernel name. fleet: about 20 series for each process.
profile: default

# Budgets for the whole collector, shared fairly between its processes. Spans have none by default.
max_series: 20000
#max_spans_per_s: 1000

# For how long a queue with work in flight, or a process, must stand still to be a finding.
stuck_after_s: 60

# A directory on disk where spans wait through an outage, once memory is full, and its size.
#spool_dir: /var/lib/gputap/spool
spool_mib: 256

# A folder in which a finding leaves a Perfetto trace of its process's last seconds.
#dump_dir: /var/lib/gputap/dumps

otlp:
  # A base URL. Nothing is exported without an endpoint.
  #endpoint: http://localhost:4318
  # http/protobuf, http/json or grpc. The last needs `pip install grpcio`, and port 4317.
  #protocol: http/protobuf
  #headers: {authorization: Bearer TOKEN}
  compression: gzip
  timeout_s: 10

  # PEM files: the authority to trust instead of the system's, and a pair for mutual TLS.
  #certificate: /etc/gputap/ca.pem
  #client_certificate: /etc/gputap/client.pem
  #client_key: /etc/gputap/client.key

  # Each of the keys above may be repeated for one signal. There, an endpoint is the whole URL.
  metrics:
    interval_s: 60
    # Or delta, which Prometheus and Mimir refuse by default.
    temporality: cumulative
    # Or exponential, which Prometheus and Mimir store as native histograms.
    histograms: explicit
    # Whether a histogram's slow buckets point to their spans.
    exemplars: true
  traces:
    interval_s: 5
  logs:
    interval_s: 1
