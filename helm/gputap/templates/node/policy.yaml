{{- if eq .Values.mode "node" }}
# The plugins watch this, so `enabled` and `level` change with no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gputap.fullname" . }}-node
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gputap.labels" . | nindent 4 }}
data:
  policy: {{ include "gputap.policy" . | quote }}
{{- end }}
