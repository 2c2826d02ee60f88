{{- if eq .Values.mode "sidecar" }}
apiVersion: v1
kind: Service
metadata: {{- include "gputap.injectorMetadata" . | nindent 2 }}
spec:
  selector: {{- include "gputap.injectorSelector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
    # Sidecars of earlier releases ask here too.
    - {name: http-switch, port: 8080, targetPort: http-switch}
{{- end }}
