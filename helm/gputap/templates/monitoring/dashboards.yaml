{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gputap.fullname" $ }}-{{ base $path | trimSuffix ".json" }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "gputap.labels" $ | fromYaml) ($.Values.dashboards.labels | default dict) | toYaml | nindent 4 }}
  {{- with $.Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- /* Grafana's sidecar puts every chart's files in one folder. */}}
  gputap-{{ base $path }}: |
    {{- $.Files.Get $path | nindent 4 }}
{{- end }}
{{- end }}
