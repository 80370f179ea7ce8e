apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "stockade.name" . }}
  labels: {{- include "stockade.labels" . | nindent 4 }}
data:
  server.yaml: | {{- include "stockade.config" . | nindent 4 }}
