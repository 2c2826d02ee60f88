{{- /* These share a file because they share one certificate, which is made as it is rendered. */}}
{{- if eq .Values.mode "sidecar" }}
{{- $injector := .Values.injector }}
{{- $authority := $injector.caBundle | default "" }}
{{- $setup := include "gputap.injectorSetup" . }}
{{- if not $injector.certificateSecret }}
{{- $certificate := include "gputap.certificate" . | fromJson }}
{{- $authority = get $certificate.data "ca.crt" | b64dec }}
apiVersion: v1
kind: Secret
metadata: {{- include "gputap.injectorMetadata" . | nindent 2 }}
  annotations:
    gputap.io/expires: {{ quote $certificate.expires }}
type: kubernetes.io/tls
data: {{- toYaml $certificate.data | nindent 2 }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "gputap.injectorMetadata" . | nindent 2 }}
spec:
  replicas: {{ $injector.replicas }}
  # The Service leads to a pod a moment after it is ready, and until then pods start untraced.
  minReadySeconds: 3
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "gputap.injectorSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "gputap.injectorLabels" . | nindent 8 }}
      annotations:
        # New pods have a new certificate in seconds. The kubelet takes a minute to bring one.
        gputap.io/authority: {{ sha256sum $authority | trunc 16 | quote }}
    spec:
      serviceAccountName: {{ include "gputap.injector" . }}
      imagePullSecrets: {{ include "gputap.pullSecrets" . }}
      {{- with $injector.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") ($injector.nodeSelector | default dict) | toJson }}
      tolerations: {{ $injector.tolerations | default list | toJson }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "gputap.injectorSelector" . | nindent 14 }}
      containers:
        - name: injector
          image: {{ include "gputap.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [python, -m, telemetry.cli.pod, webhook]
          args:
            - /etc/gputap/tls
            - {{ include "gputap.injectorHost" . }}
            - {{ include "gputap.literal" $setup | quote }}
          ports:
            - {name: https, containerPort: 8443}
            - {name: http-switch, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http-switch}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /healthz, port: http-switch}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http-switch}
            timeoutSeconds: 5
          resources: {{ $injector.resources | default dict | toJson }}
          securityContext: {{- include "gputap.securityContext" . | nindent 12 }}
          volumeMounts:
            - {name: tls, mountPath: /etc/gputap/tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ $injector.certificateSecret | default (include "gputap.injector" .) | quote }}
{{- if .Values.enabled }}
{{- $trusted := include "gputap.trustedAuthorities" (dict "root" . "authority" $authority) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "gputap.injectorClusterName" . }}
  labels: {{- include "gputap.injectorLabels" . | nindent 4 }}
  annotations: {{ $injector.webhookAnnotations | default dict | toJson }}
webhooks:
  {{- range $namespaces, $operator := dict "labelled" "In" "unlabelled" "NotIn" }}
  - name: {{ $namespaces }}.inject.gputap.io
    admissionReviewVersions: [v1]
    sideEffects: None
    # A pod starts untraced rather than not at all.
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: gputap.io/inject, operator: {{ $operator }}, values: ["true"]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ include "gputap.excludedNamespaces" $ }}}
    {{- if eq $namespaces "unlabelled" }}
    # So that the rest of the cluster's pods never wait for the injector.
    matchConditions:
      - name: annotated
        expression: has(object.metadata.annotations) && "gputap.io/inject" in object.metadata.annotations
    {{- end }}
    clientConfig:
      service:
        name: {{ include "gputap.injector" $ }}
        namespace: {{ $.Release.Namespace | quote }}
        path: /{{ $namespaces }}
      {{- if $authority }}
      caBundle: {{ b64enc $trusted }}
      {{- end }}
  {{- end }}
{{- end }}
{{- end }}
