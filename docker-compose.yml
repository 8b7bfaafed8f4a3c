# A cluster on one machine. It needs the three secrets below in a file `.env`: see docs/deploying.md.

name: seaway

x-settings: &settings
  SEAWAY_KAFKA: kafka:9092
  SEAWAY_KEY: ${SEAWAY_KEY:?set it in .env}
  SEAWAY_CHECKPOINT_PATH: /checkpoints
  SEAWAY_ALLOWED_PATHS: /data
  SEAWAY_ALLOWED_SECRETS: env:JOB_* file:/run/secrets
  SEAWAY_HTTP_HOST: 0.0.0.0
  SEAWAY_HEALTH_PORT: "8081"
  SEAWAY_LOG_FORMAT: json

x-image: &image
  image: seaway
  build: { context: ., dockerfile: deploy/Dockerfile }
  pull_policy: build
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *image
  environment: *settings
  env_file: [{ path: jobs.env, required: false }]  # Passwords, which jobs name as JOB_ variables.
  volumes: ["checkpoints:/checkpoints", "data:/data"]
  depends_on: { kafka: { condition: service_healthy } }
  stop_grace_period: 15s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8081/ready', timeout=4)"]
    interval: 10s
    timeout: 5s
    start_period: 2m

x-postgres: &postgres
  image: postgres:18
  profiles: [demo]
  environment: { POSTGRES_PASSWORD: demo }
  healthcheck:
    test: [CMD, pg_isready, --host, 127.0.0.1]
    interval: 2s
    retries: 60

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://0.0.0.0:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      # With no replica, only the disk makes an acknowledged write durable.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "4"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: "4"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]
      interval: 2s
      retries: 60

  coordinator:
    <<: *service
    command: [seaway, service, coordinator]

  catalog:
    <<: *service
    command: [seaway, service, catalog]

  checkpoint:
    <<: *service
    command: [seaway, service, checkpoint]

  capture:
    <<: *service
    command: [seaway, service, capture]

  worker:
    <<: *service
    command: [seaway, service, worker]

  gateway:
    <<: *service
    command: [seaway, service, gateway]
    environment:
      <<: *settings
      SEAWAY_HTTP_PORT: "8080"
      SEAWAY_HTTP_ADMIN_TOKEN: ${SEAWAY_HTTP_ADMIN_TOKEN:?set it in .env}
      SEAWAY_HTTP_READ_TOKEN: ${SEAWAY_HTTP_READ_TOKEN:?set it in .env}
    ports: ["127.0.0.1:${CONSOLE_PORTS:-8080}:8080"]  # For several gateways, give a range such as 8080-8083.

  demo-source:
    <<: *postgres
    command: [postgres, -c, wal_level=logical]

  demo-target:
    <<: *postgres

  demo:
    <<: *image
    profiles: [demo]
    environment: *settings
    command:
      - python
      - -m
      - seaway.demo.endless
      - postgresql://postgres:demo@demo-source:5432/postgres
      - postgresql://postgres:demo@demo-target:5432/postgres
    depends_on:
      demo-source: { condition: service_healthy }
      demo-target: { condition: service_healthy }
      capture: { condition: service_healthy }
      worker: { condition: service_healthy }

volumes:
  kafka:
  checkpoints:
  data:
