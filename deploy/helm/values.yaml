# Required: build the Dockerfile, and push the image to your own registry.
image: ""
imagePullSecrets: []

# Required: the name of a Secret with these keys. The pods get it as files.
#   redis-url, db-url    as for --redis and --db: PostgreSQL, MySQL or none, since pods keep no files
#   token, admin-token   the application's and the admin's
#   metrics-token        Prometheus's, if monitoring is enabled
existingSecret: ""

replicaCount: 2

# The server's file: policies, tokens, webhooks and scripts. A token's secret_file can be
# another key of the Secret, as in /secrets/reports-token.
config: {}

# More variables, as in a container's env: STOCKADE_PREFIX, STOCKADE_REPLICAS or a webhook's secret.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# A Secret of the type kubernetes.io/tls. It turns on HTTPS.
tlsSecret: ""

service:
  type: ClusterIP
  port: 8080

# All pods share the ledger. To drop them when it is down would also stop locks, limits and write-behind sales.
readinessPath: /readyz?ignore_ledger=true

# How long a stopping pod still serves, while the cluster takes it out of the Service.
stopDelaySeconds: 5

resources:
  requests: {cpu: 500m, memory: 256Mi}
  limits: {memory: 1Gi}

podAnnotations: {}
nodeSelector: {}
tolerations: []

# For the Prometheus Operator.
monitoring:
  enabled: false
  # Those by which your Prometheus selects ServiceMonitors and PrometheusRules.
  labels: {}
  # How Prometheus checks the certificate, with tlsSecret.
  tlsConfig: {}
  # Pass --set-file monitoring.alerts=deploy/prometheus/alerts.yaml
  alerts: ""
