{{- define "gputap.injector" }}{{ include "gputap.fullname" . }}-injector{{ end }}

{{- define "gputap.injectorHost" }}{{ include "gputap.injector" . }}.{{ .Release.Namespace }}.svc{{ end }}

{{- define "gputap.injectorSelector" -}}
{{ include "gputap.selectorLabels" . }}
app.kubernetes.io/component: injector
{{- end }}

{{- define "gputap.injectorLabels" -}}
{{ include "gputap.labels" . }}
app.kubernetes.io/component: injector
{{- end }}

{{- define "gputap.injectorMetadata" -}}
name: {{ include "gputap.injector" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "gputap.injectorLabels" . | nindent 2 }}
{{- end }}

{{/* For what has no namespace: releases of one name in two namespaces must not clash. */}}
{{- define "gputap.injectorClusterName" }}{{ include "gputap.injector" . }}.{{ .Release.Namespace }}{{ end }}

{{/* The JSON of inject/webhook/model.py's Setup. */}}
{{- define "gputap.injectorSetup" -}}
{{- $sidecar := .Values.sidecar -}}
{{- dict
  "policy" (include "gputap.policy" . | fromJson)
  "image" (include "gputap.image" .)
  "pullPolicy" .Values.image.pullPolicy
  "pullSecrets" (.Values.image.pullSecrets | default list)
  "architectures" ($sidecar.architectures | default list)
  "share" (dict "cpu" (include "gputap.text" $sidecar.share.cpu) "memory" (include "gputap.text" $sidecar.share.memory))
  "useQuota" ($sidecar.useQuota | default false)
  "segmentsMib" $sidecar.segmentsMiB
  "scraped" (.Values.podMonitor.enabled | default false)
  "resourceAttributes" (include "gputap.resourceAttributes" .)
  "env" (include "gputap.collectorEnv" . | fromJsonArray)
  "volumes" (include "gputap.collectorVolumes" . | fromJsonArray)
  "mounts" (include "gputap.collectorMounts" . | fromJsonArray)
  "switchIntervalS" $sidecar.switchIntervalSeconds
  | toJson -}}
{{- end }}

{{/*
The chart's own certificate, as JSON: `data` for its Secret, and the day on which it `expires`.
Each call may make another, so call it once. The one in the cluster is kept until its last year.
*/}}
{{- define "gputap.certificate" -}}
{{- $found := lookup "v1" "Secret" .Release.Namespace (include "gputap.injector" .) -}}
{{- $expires := dig "metadata" "annotations" "gputap.io/expires" "" $found -}}
{{- if gt $expires (now | dateModify "8760h" | date "2006-01-02") -}}
{{- dict "data" $found.data "expires" $expires | toJson -}}
{{- else -}}
{{- $authority := genCA "gputap" 3650 -}}
{{- $pair := genSignedCert "gputap" nil (list (include "gputap.injectorHost" .)) 3650 $authority -}}
{{- $data := dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) -}}
{{- dict "data" $data "expires" (now | dateModify "87600h" | date "2006-01-02") | toJson -}}
{{- end -}}
{{- end }}

{{/*
`.authority`, and then the one that the cluster trusts now: during a renewal, injectors with the
old certificate still answer.
*/}}
{{- define "gputap.trustedAuthorities" -}}
{{- $name := include "gputap.injectorClusterName" .root -}}
{{- $found := lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" $name -}}
{{- $trusted := dig "clientConfig" "caBundle" "" (first ($found.webhooks | default (list dict))) | b64dec -}}
{{- $newest := regexFind "(?s)-----BEGIN.*?END CERTIFICATE-----" $trusted -}}
{{- list (trim .authority) $newest | compact | uniq | join "\n" -}}
{{- end }}
