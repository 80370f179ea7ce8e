apiVersion: v1
kind: Service
metadata:
  name: {{ include "stockade.name" . }}
  labels: {{- include "stockade.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "stockade.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
