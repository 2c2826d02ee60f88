{{/* The prefix of the objects' names. It leaves room for a suffix. */}}
{{- define "gputap.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-gputap" .Release.Name) (hasPrefix "gputap" .Release.Name) -}}
{{- regexReplaceAll "^([0-9])" ($name | replace "." "-") "x${1}" | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* Each workload adds its app.kubernetes.io/component. */}}
{{- define "gputap.selectorLabels" -}}
app.kubernetes.io/name: gputap
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "gputap.labels" -}}
{{ include "gputap.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
{{- end }}

{{- define "gputap.image" -}}
{{ .Values.image.repository }}:{{ include "gputap.text" (.Values.image.tag | default .Chart.AppVersion) }}
{{- end }}

{{/* A pod's imagePullSecrets, as JSON. */}}
{{- define "gputap.pullSecrets" -}}
{{- $secrets := list -}}
{{- range .Values.image.pullSecrets -}}
{{- $secrets = append $secrets (dict "name" .) -}}
{{- end -}}
{{- toJson $secrets -}}
{{- end }}

{{/* A container's, which meets Pod Security's `restricted`. */}}
{{- define "gputap.securityContext" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* As JSON. */}}
{{- define "gputap.excludedNamespaces" -}}
{{ append (.Values.excludedNamespaces | default list) .Release.Namespace | uniq | toJson }}
{{- end }}

{{/* The JSON of selection.py's Policy. */}}
{{- define "gputap.policy" -}}
{{- $hooks := pick (include "gputap.settingVariables" . | fromJson) "GPUTAP_OVERHEAD_BUDGET" "GPUTAP_SEGMENT_MIB" "GPUTAP_CUPTI" "GPUTAP_COUNTERS" -}}
{{- dict
  "enabled" .Values.enabled
  "level" (include "gputap.word" .Values.level)
  "maxLevel" (include "gputap.word" .Values.maxLevel)
  "gpuResources" (.Values.gpuResources | default list)
  "excludedNamespaces" (include "gputap.excludedNamespaces" . | fromJsonArray)
  "hookVariables" $hooks
  | toJson -}}
{{- end }}

{{/* YAML reads a bare `off` as false. */}}
{{- define "gputap.word" -}}
{{ . | default "off" }}
{{- end }}

{{/* A value as text. Helm would write a million as 1e+06. */}}
{{- define "gputap.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if kindIs "slice" . }}{{ join "," . }}{{ else }}{{ toJson . }}{{ end -}}
{{- end }}

{{/* Text for a container's variable or argument, where the kubelet would expand $(NAME). */}}
{{- define "gputap.literal" -}}
{{ replace "$" "$$" . }}
{{- end }}
