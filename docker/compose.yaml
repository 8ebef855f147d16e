# A proxy, two API replicas, a worker and a durable Redis. See docs/operations.md.
name: steelyard

x-steelyard: &steelyard
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  environment:
    STEELYARD_REDIS_URL: redis://:${REDIS_PASSWORD:?make one with openssl rand -hex 24}@redis:6379
    STEELYARD_ADMIN_KEY: ${STEELYARD_ADMIN_KEY:?make one with openssl rand -hex 24}
    STEELYARD_TRUSTED_PROXIES: ${STEELYARD_TRUSTED_PROXIES:-1}
    # An empty value selects the default.
    STEELYARD_PUBLIC_URL: ${STEELYARD_PUBLIC_URL:-}
    STEELYARD_METRICS_KEY: ${STEELYARD_METRICS_KEY:-}
    STEELYARD_QUEUE_URL: ${STEELYARD_QUEUE_URL:-}
    STEELYARD_ALLOW_PRIVATE_DESTINATIONS: ${STEELYARD_ALLOW_PRIVATE_DESTINATIONS:-}
    STEELYARD_ALLOW_DATA_LOSS: ${STEELYARD_ALLOW_DATA_LOSS:-}
    STEELYARD_RATE_LIMIT: ${STEELYARD_RATE_LIMIT:-}
    STEELYARD_ABANDON_AFTER: ${STEELYARD_ABANDON_AFTER:-}
    STEELYARD_ARCHIVE_AFTER: ${STEELYARD_ARCHIVE_AFTER:-}
    STEELYARD_JOB_PROCESSES: ${STEELYARD_JOB_PROCESSES:-}
    STEELYARD_JOB_TIMEOUT: ${STEELYARD_JOB_TIMEOUT:-}
    STEELYARD_MAX_OPEN_JOBS: ${STEELYARD_MAX_OPEN_JOBS:-}
    STEELYARD_KEEP_JOBS_FOR: ${STEELYARD_KEEP_JOBS_FOR:-}
    STEELYARD_CACHE_MEGABYTES: ${STEELYARD_CACHE_MEGABYTES:-}
    STEELYARD_ENCODER: ${STEELYARD_ENCODER:-}
    STEELYARD_LOG_REQUESTS: ${STEELYARD_LOG_REQUESTS:-}
    STEELYARD_DEMO: ${STEELYARD_DEMO:-}
  depends_on:
    redis:
      condition: service_healthy

x-api: &api
  <<: *steelyard
  command: [serve, --api-only, --host, 0.0.0.0, --port, "8000", --workers, "${API_WORKERS:-2}"]

services:
  proxy:
    image: nginx:1.28-alpine
    command: [nginx, -c, /config/nginx.conf, -e, stderr]
    restart: unless-stopped
    ports: ["${LISTEN:-127.0.0.1:8000}:8080"]
    volumes: [./nginx.conf:/config/nginx.conf:ro]
    ulimits:
      nofile: 65536
    depends_on:
      # nginx looks its upstreams up once, so it follows them when they are made anew.
      api-1: {condition: service_healthy, restart: true}
      api-2: {condition: service_healthy, restart: true}

  api-1: *api
  api-2: *api

  worker:
    <<: *steelyard
    command: [worker]
    volumes: [archive:/data]
    healthcheck:
      disable: true

  redis:
    extends: {file: redis.yaml, service: redis}
    volumes: [redis:/data]

  load:
    profiles: [load]
    image: locustio/locust:2.49.0
    user: "${LOAD_USER:-0}"
    working_dir: /work
    command:
      - --locustfile=docker/load/locustfile.py
      - --host=http://proxy:8080
      - --headless
      - --only-summary
      - --users=${LOAD_USERS:-2000}
      - --spawn-rate=100
      - --run-time=${LOAD_TIME:-180}
      - --think=${LOAD_THINK:-2}
      - --html=/reports/locust.html
    environment:
      STEELYARD_ADMIN_KEY: ${STEELYARD_ADMIN_KEY}
    volumes: [./load:/work/docker/load:ro, ../build/load:/reports]
    depends_on: [proxy]

volumes:
  archive:
  redis:
