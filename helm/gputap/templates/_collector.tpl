{{/* What a collector is given, in either mode. Lists and mappings are JSON. */}}

{{/* Of /metrics, /healthz and /readyz. */}}
{{- define "gputap.port" }}9464{{ end }}

{{/* `settings`, as a mapping of GPUTAP_* variables. */}}
{{- define "gputap.settingVariables" -}}
{{- $variables := dict "GPUTAP_DEVICE_GAUGES" "false" -}}
{{- range $key, $value := .Values.settings -}}
{{- if not (kindIs "invalid" $value) -}}
{{- $text := include (ternary "gputap.word" "gputap.text" (eq $key "spans")) $value -}}
{{- $_ := set $variables (printf "GPUTAP_%s" (upper $key)) $text -}}
{{- end -}}
{{- end -}}
{{- toJson $variables -}}
{{- end }}

{{/* `resourceAttributes`, as OTEL_RESOURCE_ATTRIBUTES has them. It may be empty. */}}
{{- define "gputap.resourceAttributes" -}}
{{- $pairs := list -}}
{{- range $key, $value := .Values.resourceAttributes -}}
{{- $encoded := include "gputap.text" $value | urlquery | replace "+" "%20" -}}
{{- $pairs = append $pairs (printf "%s=%s" $key $encoded) -}}
{{- end -}}
{{- join "," $pairs -}}
{{- end }}

{{/*
Its `env`, to which each mode adds the folder, the address and the resource attributes.
In sidecar mode a Secret is optional, or a namespace that lacked it could start no pod.
*/}}
{{- define "gputap.collectorEnv" -}}
{{- $otlp := .Values.otlp -}}
{{- $variables := include "gputap.settingVariables" . | fromJson -}}
{{- /* A sidecar outlives these variables' values, so it asks the injector for this one. */ -}}
{{- if eq .Values.mode "node" -}}
{{- $_ := set $variables "GPUTAP_MAX_LEVEL" (include "gputap.word" .Values.maxLevel) -}}
{{- end -}}
{{- /* `gputap doctor` needs a scratch folder, and the root is read-only. */ -}}
{{- $_ := set $variables "TMPDIR" "/dev/shm" -}}
{{- range $name, $value := .Values.env -}}
{{- if not (kindIs "invalid" $value) -}}
{{- $_ := set $variables $name (include "gputap.text" $value) -}}
{{- end -}}
{{- end -}}
{{- $_ := set $variables "OTEL_EXPORTER_OTLP_PROTOCOL" $otlp.protocol -}}
{{- with $otlp.endpoint -}}
{{- $_ := set $variables "OTEL_EXPORTER_OTLP_ENDPOINT" . -}}
{{- end -}}
{{- if $otlp.caSecret -}}
{{- $_ := set $variables "OTEL_EXPORTER_OTLP_CERTIFICATE" "/etc/gputap/tls/ca.crt" -}}
{{- end -}}
{{- if $otlp.clientSecret -}}
{{- $_ := set $variables "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE" "/etc/gputap/tls/tls.crt" -}}
{{- $_ := set $variables "OTEL_EXPORTER_OTLP_CLIENT_KEY" "/etc/gputap/tls/tls.key" -}}
{{- end -}}
{{- $env := list -}}
{{- range $name, $text := $variables -}}
{{- $env = append $env (dict "name" $name "value" (include "gputap.literal" $text)) -}}
{{- end -}}
{{- with $otlp.headersSecret -}}
{{- $key := dict "name" . "key" "headers" "optional" (eq $.Values.mode "sidecar") -}}
{{- $env = append $env (dict "name" "OTEL_EXPORTER_OTLP_HEADERS" "valueFrom" (dict "secretKeyRef" $key)) -}}
{{- end -}}
{{- toJson $env -}}
{{- end }}

{{/* The pod's `volumes` that those variables need. There may be none. */}}
{{- define "gputap.collectorVolumes" -}}
{{- $optional := eq .Values.mode "sidecar" -}}
{{- $sources := list -}}
{{- with .Values.otlp.caSecret -}}
{{- $items := list (dict "key" "ca.crt" "path" "ca.crt") -}}
{{- $sources = append $sources (dict "secret" (dict "name" . "items" $items "optional" $optional)) -}}
{{- end -}}
{{- with .Values.otlp.clientSecret -}}
{{- $items := list (dict "key" "tls.crt" "path" "tls.crt") (dict "key" "tls.key" "path" "tls.key") -}}
{{- $sources = append $sources (dict "secret" (dict "name" . "items" $items "optional" $optional)) -}}
{{- end -}}
{{- if $sources -}}
{{- list (dict "name" "gputap-tls" "projected" (dict "sources" $sources)) | toJson -}}
{{- else -}}
[]
{{- end -}}
{{- end }}

{{/* Its `volumeMounts` for those. */}}
{{- define "gputap.collectorMounts" -}}
{{- if or .Values.otlp.caSecret .Values.otlp.clientSecret -}}
{{- list (dict "name" "gputap-tls" "mountPath" "/etc/gputap/tls" "readOnly" true) | toJson -}}
{{- else -}}
[]
{{- end -}}
{{- end }}

{{/* Not empty if any signal has an endpoint. */}}
{{- define "gputap.pushes" -}}
{{- .Values.otlp.endpoint | default "" -}}
{{- range $name, $value := .Values.env -}}
{{- if and $value (regexMatch "^OTEL_EXPORTER_OTLP_.*ENDPOINT$" $name) }}{{ $value }}{{ end -}}
{{- end -}}
{{- end }}
