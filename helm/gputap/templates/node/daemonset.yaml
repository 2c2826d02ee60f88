{{- if eq .Values.mode "node" }}
{{- $name := printf "%s-node" (include "gputap.fullname" .) }}
{{- $node := .Values.node }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gputap.labels" . | nindent 4 }}
    app.kubernetes.io/component: node
spec:
  selector:
    matchLabels:
      {{- include "gputap.selectorLabels" . | nindent 6 }}
      app.kubernetes.io/component: node
  # No surge: one collector holds the directory.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "gputap.labels" . | nindent 8 }}
        app.kubernetes.io/component: node
      annotations:
        kubectl.kubernetes.io/default-container: collector
    spec:
      serviceAccountName: {{ $name }}
      # The plugin alone gets a token. The collector reads what pods write.
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ include "gputap.pullSecrets" . }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") ($node.nodeSelector | default dict) | toJson }}
      tolerations: {{ $node.tolerations | default list | toJson }}
      {{- with $node.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      initContainers:
        - name: prepare
          image: {{ include "gputap.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [python, -m, telemetry.cli.pod, nri, --prepare, --dir, {{ $node.dir | quote }}]
          securityContext: {{- include "gputap.node.mounterContext" . | nindent 12 }}
          resources: {{ toJson $node.pluginResources }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {{ include "gputap.node.mounterMount" . }}
      containers:
        - name: collector
          image: {{ include "gputap.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [collect]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: GPUTAP_DIR, value: {{ $node.dir | quote }}}
            - {name: GPUTAP_LISTEN, value: "[::]:{{ include "gputap.port" . }}"}
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: {{ list "k8s.node.name=$(NODE_NAME)" "host.name=$(NODE_NAME)" (include "gputap.resourceAttributes" .) | compact | join "," | quote }}
            {{- range include "gputap.collectorEnv" . | fromJsonArray }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: gputap-metrics, containerPort: {{ include "gputap.port" . }}}
          startupProbe:
            httpGet: {path: /healthz, port: gputap-metrics}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: gputap-metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext: {{- include "gputap.securityContext" . | nindent 12 }}
          resources: {{ toJson $node.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: segments, mountPath: {{ $node.dir | quote }}, mountPropagation: HostToContainer}
            {{- range include "gputap.collectorMounts" . | fromJsonArray }}
            - {{ toJson . }}
            {{- end }}
        - name: plugin
          image: {{ include "gputap.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [python, -m, telemetry.cli.pod, nri]
          args:
            - {{ printf "--dir=%s" $node.dir | quote }}
            - {{ printf "--socket=/nri/%s" (base $node.nriSocket) | quote }}
            - --segments-mib={{ int $node.segmentsMiB }}
            - --node=$(NODE_NAME)
            - --namespace={{ .Release.Namespace }}
            - --config-map={{ $name }}
            - --probe-port=9465
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          # Ready while new containers are traced. If it is not, its log says why.
          readinessProbe:
            httpGet: {path: /readyz, port: 9465}
            periodSeconds: 2
            timeoutSeconds: 2
          securityContext: {{- include "gputap.node.mounterContext" . | nindent 12 }}
          resources: {{ toJson $node.pluginResources }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {{ include "gputap.node.mounterMount" . }}
            - {name: nri, mountPath: /nri, readOnly: true}
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - name: segments
          hostPath: {path: {{ $node.dir | quote }}, type: DirectoryOrCreate}
        # The folder, since a runtime that restarts makes a new socket. It is missing while NRI is off.
        - name: nri
          hostPath: {path: {{ dir $node.nriSocket | quote }}, type: DirectoryOrCreate}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
        {{- range include "gputap.collectorVolumes" . | fromJsonArray }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
