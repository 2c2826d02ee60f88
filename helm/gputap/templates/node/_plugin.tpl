{{/* Of the containers that mount. Kubernetes lets only a privileged one's mounts reach the node. */}}
{{- define "gputap.node.mounterContext" -}}
privileged: true
runAsUser: 0
runAsGroup: 0
runAsNonRoot: false
readOnlyRootFilesystem: true
{{- end }}

{{/* At the node's own path, since the plugin names paths to the runtime. */}}
{{- define "gputap.node.mounterMount" -}}
{name: segments, mountPath: {{ .Values.node.dir | quote }}, mountPropagation: Bidirectional}
{{- end }}
