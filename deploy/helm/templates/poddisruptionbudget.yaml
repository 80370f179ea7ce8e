apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "stockade.name" . }}
  labels: {{- include "stockade.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "stockade.selector" . | nindent 6 }}
