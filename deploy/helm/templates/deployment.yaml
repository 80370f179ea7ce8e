{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "stockade.name" . }}
  labels: {{- include "stockade.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "stockade.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stockade.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "stockade.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      # After the delay, requests have 20 s to finish, and the rest is for committing what was written behind.
      terminationGracePeriodSeconds: {{ add .Values.stopDelaySeconds 40 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "stockade.selector" . | nindent 14 }}
      containers:
        - name: stockade
          image: {{ required "Set image to the one that you built from the Dockerfile, with its tag" .Values.image | quote }}
          args: [serve, --json]
          ports:
            - {name: http, containerPort: 8080}
          env:
            - {name: STOCKADE_LISTEN, value: ":8080"}
            - {name: STOCKADE_STOP_DELAY, value: "{{ .Values.stopDelaySeconds }}s"}
            - {name: STOCKADE_CONFIG, value: /config/server.yaml}
            - {name: STOCKADE_REDIS_FILE, value: /secrets/redis-url}
            - {name: STOCKADE_DB_FILE, value: /secrets/db-url}
            - {name: STOCKADE_TOKEN_FILE, value: /secrets/token}
            - {name: STOCKADE_ADMIN_TOKEN_FILE, value: /secrets/admin-token}
            {{- if .Values.tlsSecret }}
            - {name: STOCKADE_TLS_CERT, value: /tls/tls.crt}
            - {name: STOCKADE_TLS_KEY, value: /tls/tls.key}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          # The server listens only once it has migrated the ledger's tables, which can take minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 300
          # This one asks no store, as a restart would mend none.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: {{ .Values.readinessPath | quote }}, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 4
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            # This covers the image's volume, where a SQLite ledger would be lost with its pod.
            - {name: no-data, mountPath: /data, readOnly: true}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          configMap: {name: {{ include "stockade.name" . }}}
        - name: secrets
          secret:
            secretName: {{ required "Set existingSecret to a Secret with redis-url, db-url, token and admin-token" .Values.existingSecret | quote }}
            defaultMode: 288 # 0440
        - name: no-data
          emptyDir: {}
        {{- with .Values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
