{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "stockade.name" . }}
  labels: {{- include "stockade.labels" . | nindent 4 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "stockade.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: {{ .Values.existingSecret | quote }}, key: metrics-token}
      {{- if .Values.tlsSecret }}
      scheme: https
      tlsConfig: {{ toJson .Values.monitoring.tlsConfig }}
      {{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "stockade.name" . }}
  labels: {{- include "stockade.labels" . | nindent 4 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Values.monitoring.alerts | nindent 2 }}
{{- end }}
{{- end }}
