# The server's file. Add policies and webhooks here, and run: docker compose restart stockade
tokens:
  - {name: prometheus, scope: metrics, secret_file: ../secrets/metrics-token}
