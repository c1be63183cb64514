# An API node and a worker, with PostgreSQL, Redis and a mail catcher. See docs/deployment.md.
name: bridle

x-node: &node
  build:
    context: .
    dockerfile: infra/deploy/Dockerfile
  environment:
    BRIDLE_ADMIN_KEY: ${BRIDLE_ADMIN_KEY:?set it in .env, as .env.example shows}
    BRIDLE_SECRET_KEY: ${BRIDLE_SECRET_KEY:?set it in .env, as .env.example shows}
    BRIDLE_NEXT_SECRET_KEY: ${BRIDLE_NEXT_SECRET_KEY:-}
    BRIDLE_DATABASE_URL: postgresql://bridle@postgres/bridle
    # Apart from the URL, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as .env.example shows}
    BRIDLE_REDIS_URL: redis://redis
    BRIDLE_ALLOWED_PRIVATE_HOSTS: ${BRIDLE_ALLOWED_PRIVATE_HOSTS:-mailpit:1025}
    BRIDLE_ALLOWED_ORIGINS: ${BRIDLE_ALLOWED_ORIGINS:-}
    BRIDLE_PUBLIC_URL: ${BRIDLE_PUBLIC_URL:-http://127.0.0.1:${API_PORT:-8000}}
    BRIDLE_PLATFORM_PROVIDERS: ${BRIDLE_PLATFORM_PROVIDERS:-}
    BRIDLE_OAUTH_CLIENTS: ${BRIDLE_OAUTH_CLIENTS:-}
    BRIDLE_METRICS_KEY: ${BRIDLE_METRICS_KEY:-}
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
  labels: [bridle.node]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  # Steps get 20 s to finish, runs 5 s to be handed back, and connections 5 s to close.
  stop_grace_period: 40s
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-monitoring: &monitoring
  profiles: [monitoring]
  restart: unless-stopped

x-often: &often
  interval: 5s
  timeout: 5s
  start_period: 60s

services:
  # The image's own health check asks port 8000 for /readyz, on both kinds of node.
  api:
    <<: *node
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]

  worker:
    <<: *node
    command: [worker, --port, "8000"]

  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: bridle
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as .env.example shows}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *often
      # Over TCP, since the server that sets up a new volume answers on its socket and then stops.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bridle]
    restart: unless-stopped

  # It holds nothing that the database cannot make again, so it saves nothing.
  redis:
    image: redis:8
    command: [redis-server, --save, ""]
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, -e, ping]
    restart: unless-stopped

  mailpit:
    image: axllent/mailpit:v1.30.1
    command: [--disable-version-check, --smtp-disable-rdns]
    ports: ["127.0.0.1:${MAILPIT_PORT:-8025}:8025"]
    healthcheck:
      <<: *often
      test: [CMD, /mailpit, readyz]
    restart: unless-stopped

  # These four start only with `--profile monitoring`. See docs/reference/observability.md.
  prometheus:
    <<: *monitoring
    image: prom/prometheus:v3.4.0
    secrets: [metrics_key]
    volumes: ["./infra/deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  loki:
    <<: *monitoring
    image: grafana/loki:3.5.1
    command: [-config.file=/etc/loki/local-config.yaml, -reporting.enabled=false]
    volumes: ["loki:/loki"]

  alloy:
    <<: *monitoring
    image: grafana/alloy:v1.10.0
    command: [run, --disable-reporting, --storage.path=/var/lib/alloy/data, /etc/alloy/config.alloy]
    volumes:
      - ./infra/deploy/alloy:/etc/alloy:ro
      - /var/run/docker.sock:/var/run/docker.sock:ro
      - alloy:/var/lib/alloy/data

  grafana:
    <<: *monitoring
    image: grafana/grafana:12.0.1
    # Checked here, since compose would demand the password of those who leave the profile off too.
    entrypoint: [sh, -c, ': "$${GF_SECURITY_ADMIN_PASSWORD:?set GRAFANA_PASSWORD in .env}"; exec /run.sh']
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./infra/deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./infra/deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

secrets:
  metrics_key: {environment: BRIDLE_METRICS_KEY}

volumes:
  postgres:
  prometheus:
  loki:
  alloy:
  grafana:
