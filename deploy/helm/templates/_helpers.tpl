{{/* The name has "stockade" in it, by which the alerts know Prometheus's job. */}}
{{- define "stockade.name" -}}
{{- if contains "stockade" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-stockade{{ end -}}
{{- end }}

{{- define "stockade.selector" -}}
app.kubernetes.io/name: stockade
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "stockade.labels" -}}
{{ include "stockade.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The server's file, with a token for Prometheus. */}}
{{- define "stockade.config" -}}
{{- $config := deepCopy .Values.config }}
{{- if .Values.monitoring.enabled }}
{{- $token := dict "name" "prometheus" "scope" "metrics" "secret_file" "/secrets/metrics-token" }}
{{- $_ := set $config "tokens" (append (default list $config.tokens) $token) }}
{{- end }}
{{- toYaml $config }}
{{- end }}
