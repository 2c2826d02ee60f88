{{- if .Values.alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "gputap.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "gputap.labels" . | fromYaml) (.Values.alerts.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "rules/gputap.rules.yaml" | nindent 2 }}
{{- end }}
