{{- if eq .Values.mode "sidecar" }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "gputap.injectorMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "gputap.injectorClusterName" . }}
  labels: {{- include "gputap.injectorLabels" . | nindent 4 }}
rules:
  # To know whether a pod would still be admitted with the sidecar.
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "gputap.injectorClusterName" . }}
  labels: {{- include "gputap.injectorLabels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "gputap.injectorClusterName" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "gputap.injector" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
