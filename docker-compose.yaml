# docs/deployment.md explains this file.
#
#   docker compose up --detach --wait
#   docker compose exec api-server waypost login

x-logging: &logging
  driver: local
  options: {max-size: 10m, max-file: "2"}

x-service: &service
  logging: *logging
  build: {context: ., target: waypost}
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    database: {condition: service_healthy}
  volumes:
    - home:/var/lib/waypost
    - secrets:/run/waypost:ro
    - ${WAYPOST_CONFIG_FOLDER:-.}:/etc/waypost:ro
  environment:
    PGPASSFILE: /run/waypost/pgpass
    AIRFLOW_CONN_WAYPOST_DB: postgres://waypost@database:5432/waypost
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://waypost@database:5432/airflow
    AIRFLOW__CORE__EXECUTOR: ${WAYPOST_EXECUTOR:-LocalExecutor}
    WAYPOST_API_SERVER: http://api-server:8080
    WAYPOST_MIGRATE_AIRFLOW: "true"
    AIRFLOW__CELERY__BROKER_URL_CMD: cat /run/waypost/broker_url
    # Within the Compose network. Only `ports` below reach the machine.
    AIRFLOW__API__HOST: 0.0.0.0
    AIRFLOW__API__BASE_URL: ${WAYPOST_URL:-http://127.0.0.1:${WAYPOST_PORT:-8080}}
    # A TLS proxy's requests come from the network's gateway.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-*}
    # These pass through from your shell or from .env, if they are set.
    AIRFLOW_CONN_WAYPOST_ALERTS:
    AIRFLOW__CORE__AUTH_MANAGER:
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS:
    WAYPOST_METRICS_TOKEN:
    WAYPOST_STORAGE:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_ENDPOINT_URL:
    AWS_REGION:

x-health: &health
  interval: 20s
  timeout: 30s
  retries: 3
  start_period: 3m

services:
  secrets:
    build: {context: ., target: waypost}
    command: [generate-secrets, /run/waypost, "redis:6379"]
    volumes:
      - secrets:/run/waypost

  database:
    build: {context: ., target: database}
    restart: unless-stopped
    stop_grace_period: 1m
    logging: *logging
    shm_size: 1gb
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB, -c, max_connections=200]
    depends_on:
      secrets: {condition: service_completed_successfully}
    environment:
      POSTGRES_USER: waypost
      POSTGRES_PASSWORD_FILE: /run/waypost/database
    ports:
      - 127.0.0.1:${WAYPOST_DATABASE_PORT:-5432}:5432
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/run/waypost:ro
    healthcheck:
      <<: *health
      interval: 5s
      # Over TCP, which the temporary server of the first start does not offer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=waypost]

  api-server:
    <<: *service
    command: [waypost, service, api-server]
    ports:
      - 127.0.0.1:${WAYPOST_PORT:-8080}:8080
    healthcheck: {<<: *health, test: [CMD, waypost, health, api-server]}

  scheduler:
    <<: *service
    command: [waypost, service, scheduler]
    depends_on:
      api-server: {condition: service_healthy}
    healthcheck: {<<: *health, test: [CMD, waypost, health, scheduler]}

  dag-processor:
    <<: *service
    command: [waypost, service, dag-processor]
    healthcheck: {<<: *health, test: [CMD, waypost, health, dag-processor]}

  triggerer:
    <<: *service
    command: [waypost, service, triggerer]
    healthcheck: {<<: *health, test: [CMD, waypost, health, triggerer]}

  host:
    <<: *service
    command: [waypost, service, host]
    healthcheck: {<<: *health, test: [CMD, waypost, health, host]}

  redis:
    profiles: [celery]
    image: redis:7.2-bookworm
    restart: unless-stopped
    logging: *logging
    # The owner of the secrets.
    user: "50000"
    command: [redis-server, /run/waypost/redis.conf]
    depends_on:
      secrets: {condition: service_completed_successfully}
    volumes:
      - secrets:/run/waypost:ro
    healthcheck:
      <<: *health
      interval: 5s
      test: [CMD-SHELL, 'REDISCLI_AUTH=$$(cat /run/waypost/redis) redis-cli -p 6379 ping | grep -q PONG']

  worker:
    <<: *service
    profiles: [celery]
    command: [waypost, service, worker]
    stop_grace_period: 10m
    depends_on:
      api-server: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck: {<<: *health, interval: 1m, test: [CMD, waypost, health, worker]}

volumes:
  database:
  home:
  secrets:
