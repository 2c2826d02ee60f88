{{- /* Refuses what the schema cannot, or cannot explain. It renders nothing. */ -}}
{{- $values := .Values -}}
{{- $otlp := $values.otlp -}}

{{- $repository := $values.image.repository | default "" -}}
{{- if not $repository -}}
{{- fail "image.repository is not set; build the Dockerfile, push the image, and name it there" -}}
{{- end -}}
{{- if regexMatch "[:@][^/]*$" $repository -}}
{{- fail "image.repository ends in a tag or a digest; move that to image.tag" -}}
{{- end -}}

{{- $rank := dict "off" 0 "light" 1 "full" 2 -}}
{{- $level := include "gputap.word" $values.level -}}
{{- $maxLevel := include "gputap.word" $values.maxLevel -}}
{{- if gt (get $rank $level) (get $rank $maxLevel) -}}
{{- fail (printf "level is %s, but maxLevel is %s; lower the one or raise the other" $level $maxLevel) -}}
{{- end -}}

{{- $noDisk := "remove it, since the collectors have no disk" -}}
{{- $remedies := dict
  "level" "use the value level"
  "max_level" "use the value maxLevel"
  "enabled" "use the value enabled"
  "dir" "use the value node.dir"
  "listen" "use the value podMonitor.enabled"
  "otlp" "use the values under otlp, or an OTEL_* variable under env"
  "spool_dir" $noDisk "spool_mib" $noDisk "dump_dir" $noDisk -}}
{{- range $key, $remedy := $remedies -}}
{{- if hasKey ($values.settings | default dict) $key -}}
{{- fail (printf "settings.%s cannot be set in this chart; %s" $key $remedy) -}}
{{- end -}}
{{- end -}}

{{- $segment := int (get ($values.settings | default dict) "segment_mib" | default 8) -}}
{{- $room := int (get $values $values.mode).segmentsMiB -}}
{{- if ge $segment $room -}}
{{- fail (printf "a segment takes %d MiB, and %s.segmentsMiB is %d; raise that, or lower settings.segment_mib" $segment $values.mode $room) -}}
{{- end -}}

{{- $inSecret := "put the headers in a Secret, under the key headers, and name it in otlp.headersSecret" -}}
{{- if hasKey $otlp "headers" -}}
{{- fail (printf "otlp.headers would show in pod specs; %s" $inSecret) -}}
{{- end -}}
{{- with $otlp.endpoint -}}
{{- if regexMatch "[@?]" . -}}
{{- fail (printf "otlp.endpoint may hold a secret, which would show in pod specs; %s" $inSecret) -}}
{{- end -}}
{{- if not (regexMatch `^https?://([\w.-]+|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?(/[!-~]*)?$` .) -}}
{{- fail "otlp.endpoint is not a URL; use one such as http://otel-collector.monitoring:4318" -}}
{{- end -}}
{{- if regexMatch "/v1/(metrics|traces|logs)/?$" . -}}
{{- fail "otlp.endpoint is one signal's URL; leave out /v1/ and what follows" -}}
{{- end -}}
{{- if and (hasPrefix "http:" .) (or $otlp.caSecret $otlp.clientSecret) -}}
{{- fail "otlp.endpoint is http://, which uses no certificate; use https://, or unset otlp.caSecret and otlp.clientSecret" -}}
{{- end -}}
{{- end -}}
{{- if and (or $otlp.headersSecret $otlp.caSecret $otlp.clientSecret) (not (include "gputap.pushes" .)) -}}
{{- fail "otlp names a Secret, but no backend; set otlp.endpoint" -}}
{{- end -}}

{{- $ownValues := dict
  "OTEL_EXPORTER_OTLP_ENDPOINT" "otlp.endpoint"
  "OTEL_EXPORTER_OTLP_PROTOCOL" "otlp.protocol"
  "OTEL_EXPORTER_OTLP_CERTIFICATE" "otlp.caSecret"
  "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE" "otlp.clientSecret"
  "OTEL_EXPORTER_OTLP_CLIENT_KEY" "otlp.clientSecret"
  "OTEL_RESOURCE_ATTRIBUTES" "resourceAttributes" -}}
{{- range $name, $value := $values.env -}}
{{- if hasPrefix "GPUTAP_" $name -}}
{{- $key := trimPrefix "GPUTAP_" $name | lower -}}
{{- fail (printf "env.%s is one of gputap's settings; %s" $name (get $remedies $key | default (print "use settings." $key))) -}}
{{- else if hasKey $ownValues $name -}}
{{- fail (printf "env.%s has a value of its own; use %s" $name (get $ownValues $name)) -}}
{{- else if hasSuffix "_HEADERS" $name -}}
{{- fail (printf "env.%s would show in pod specs; %s" $name $inSecret) -}}
{{- else if and (regexMatch "(?i)_(proxy|endpoint)$" $name) (regexMatch "[@?]" (toString $value)) -}}
{{- fail (printf "env.%s may hold a secret, which would show in pod specs; use a URL that needs none" $name) -}}
{{- end -}}
{{- end -}}

{{- if eq $values.mode "sidecar" -}}
{{- if semverCompare "<1.29.0-0" .Capabilities.KubeVersion.Version -}}
{{- fail (printf "sidecar mode needs Kubernetes 1.29, and this is %s; upgrade it, or set mode to node" .Capabilities.KubeVersion.Version) -}}
{{- end -}}
{{- /* A webhook that is not trusted is skipped, and nobody is told. */ -}}
{{- with $values.injector -}}
{{- if and .certificateSecret (not (or .caBundle .webhookAnnotations)) -}}
{{- fail "nothing tells the API server to trust injector.certificateSecret; set injector.caBundle or injector.webhookAnnotations" -}}
{{- else if and .caBundle (not .certificateSecret) -}}
{{- fail "injector.caBundle is for a certificate of your own; set injector.certificateSecret too" -}}
{{- else if and .caBundle (or (not (contains "BEGIN CERTIFICATE" .caBundle)) (contains "PRIVATE KEY" .caBundle)) -}}
{{- fail "injector.caBundle must hold certificates alone, as PEM; use --set-file injector.caBundle=ca.crt" -}}
{{- end -}}
{{- end -}}
{{- end -}}
