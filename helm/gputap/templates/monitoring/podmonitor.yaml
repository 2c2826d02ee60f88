{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "gputap.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "gputap.labels" . | fromYaml) (.Values.podMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- if eq .Values.mode "node" }}
  selector:
    matchLabels:
      {{- include "gputap.selectorLabels" . | nindent 6 }}
  {{- else }}
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      gputap.io/traced: "true"
  {{- end }}
  podMetricsEndpoints:
    - port: gputap-metrics
      # Each process has its own job and instance.
      honorLabels: true
      interval: {{ .Values.podMonitor.interval | quote }}
{{- end }}
