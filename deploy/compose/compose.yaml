# Stockade, Redis and PostgreSQL on one machine. Run ./make-secrets first.
name: stockade

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  stockade:
    <<: *confined
    build: ../..
    command: [serve, --json]
    read_only: true
    environment:
      STOCKADE_CONFIG: /run/config/server.yaml
      STOCKADE_REDIS_FILE: /run/secrets/redis-url
      STOCKADE_DB_FILE: /run/secrets/db-url
      STOCKADE_TOKEN_FILE: /run/secrets/token
      STOCKADE_ADMIN_TOKEN_FILE: /run/secrets/admin-token
    secrets: [redis-url, db-url, token, admin-token, metrics-token]
    configs:
      - {source: server, target: /run/config/server.yaml}
    # Docker's ports pass a host's firewall, so this one is on loopback. Put a proxy with TLS in front.
    ports: ["127.0.0.1:8080:8080"]
    networks: [default, stores]
    depends_on:
      redis: {condition: service_healthy}
      postgres: {condition: service_healthy}
    healthcheck: {test: [CMD, /stockade, ready], interval: 5s, timeout: 5s}
    stop_grace_period: 45s

  redis:
    <<: *confined
    image: redis:7-alpine
    user: redis
    command: [redis-server, /run/secrets/redis.conf, --appendonly, "yes", --maxmemory, 1gb, --maxmemory-policy, noeviction]
    read_only: true
    secrets: [redis.conf]
    volumes: ["redis:/data"]
    networks: [stores]
    # Any Redis that asks for its password is listening.
    healthcheck: {test: [CMD-SHELL, "redis-cli ping 2>&1 | grep -q NOAUTH"], interval: 2s, retries: 30}
    stop_grace_period: 45s

  postgres:
    <<: *confined
    image: postgres:17-alpine
    user: postgres
    environment:
      POSTGRES_USER: stockade
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres-password
    secrets: [postgres-password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [stores]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1, --username=stockade], interval: 2s, retries: 30}
    stop_grace_period: 45s

networks:
  stores: {internal: true}

volumes:
  redis:
  postgres:

configs:
  server: {file: server.yaml}

secrets:
  redis-url: {file: secrets/redis-url}
  redis.conf: {file: secrets/redis.conf}
  db-url: {file: secrets/db-url}
  postgres-password: {file: secrets/postgres-password}
  token: {file: secrets/token}
  admin-token: {file: secrets/admin-token}
  metrics-token: {file: secrets/metrics-token}
