# sidecar: a webhook adds a collector to each traced pod. Nothing is privileged.
# node: one collector on each node, and a plugin of the container runtime that changes no pod spec.
mode: sidecar

# The switch. With false no new pod is traced, and running ones go to the level "off".
enabled: true

# The level of a pod with no gputap.io/level annotation: "off", light or full.
level: light
# The highest level that an annotation, or `gputap level`, can ask for.
maxLevel: full

image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # Empty means the chart's version. Chart and image must be of one release.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. In sidecar mode, a pod is traced only if it has one of them too.
  pullSecrets: []

# A container is traced if it asks for one of these, or has a resource claim. * matches anything.
gpuResources:
  - nvidia.com/gpu*
  - nvidia.com/mig-*
  - amd.com/gpu
  - amd.com/*px_nps*

# Never traced, whatever their pods say. Nor is the release's own namespace.
excludedNamespaces: [kube-system]

otlp:
  # A base URL, such as http://otel-collector.monitoring:4318. Empty sends nothing.
  endpoint: ""
  # http/protobuf, http/json or grpc.
  protocol: http/protobuf
  # The next three name Secrets, which the chart never reads or copies. In node mode they are in
  # the release's namespace. In sidecar mode each traced namespace holds its own.
  # Key `headers`, as name=value,name=value.
  headersSecret: ""
  # Key `ca.crt`: the authority to trust, in place of the system's.
  caSecret: ""
  # Keys `tls.crt` and `tls.key`, for mutual TLS.
  clientSecret: ""

# Added to every resource, such as k8s.cluster.name.
resourceAttributes: {}

# gputap's general settings, by their keys in docs/settings.md.
settings:
  # Reading whole-device gauges holds the GPU's driver open, which stalls its upgrades.
  # The collectors would need a GPU too: see docs/kubernetes.md.
  device_gauges: false

# Further variables for the collectors, such as OTEL_METRIC_EXPORT_INTERVAL or HTTPS_PROXY.
# They show in pod specs, so keep secrets out.
env: {}

# Sidecar mode: what each traced pod gets.
sidecar:
  # The sidecar asks for no CPU or memory, so that a pod fits wherever it did. It asks for this
  # share, as request and limit, only in a Guaranteed pod or where a LimitRange forbids zero.
  share: {cpu: 200m, memory: 192Mi}
  # Whether that share may count against a ResourceQuota. With false, such a pod is left untraced.
  useQuota: false
  # What the image is built for. Empty means the injector's own architecture.
  architectures: []
  # About how often a sidecar asks the injector for `enabled`, `level` and `maxLevel`.
  switchIntervalSeconds: 30
  # Room for the pod's segments, in memory. A process takes 8 MiB, and only what is used counts.
  segmentsMiB: 128

# Sidecar mode: the webhook's Deployment.
injector:
  replicas: 2
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  # The chart makes a certificate, and keeps it over upgrades. To bring your own, name a TLS Secret
  # for the injector's Service, and give its authority as PEM in caBundle, or by an annotation.
  certificateSecret: ""
  caBundle: ""
  # On the webhook's configuration, such as cert-manager.io/inject-ca-from.
  webhookAnnotations: {}

# Node mode: the DaemonSet.
node:
  # The node's folder for segments and hooks, which the chart takes for its own. Keep it on tmpfs.
  dir: /run/gputap
  # The container runtime's NRI socket.
  nriSocket: /var/run/nri/nri.sock
  # Room for one container's segments, in memory.
  segmentsMiB: 128
  # The collector's.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  pluginResources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}
  # Name your GPU nodes here, to keep it off the others.
  nodeSelector: {}
  # GPU nodes are usually tainted.
  tolerations:
    - operator: Exists
  priorityClassName: ""

# Has the Prometheus Operator scrape the collectors. Your Prometheus may select by `labels`.
podMonitor:
  enabled: false
  labels: {}
  # A minute at most, or the last values of a process that ends are missed.
  interval: 30s

# The dashboards, as ConfigMaps that Grafana's sidecar finds by `labels`.
dashboards:
  enabled: true
  labels:
    grafana_dashboard: "1"
  annotations: {}

# The alert rules, as a PrometheusRule. Your Prometheus may select by `labels`.
alerts:
  enabled: false
  labels: {}
