# Adds two replicas and three sentinels: docker compose -f compose.yaml -f compose.sentinel.yaml up
x-through-sentinels: &through-sentinels
  environment:
    STEELYARD_REDIS_URL: redis+sentinel://:${REDIS_PASSWORD}@sentinel-1:6379,sentinel-2:6379,sentinel-3:6379/steelyard?sentinel_password=${REDIS_PASSWORD}
  depends_on:
    sentinel-1: {condition: service_healthy}
    sentinel-2: {condition: service_healthy}

x-redis: &redis
  extends: {file: redis.yaml, service: redis}
  depends_on:
    redis: {condition: service_healthy}

services:
  api-1: *through-sentinels
  api-2: *through-sentinels
  worker: *through-sentinels

  redis-2:
    <<: *redis
    command: [sh, /config/redis.sh, "redis-2:6379", replica, "redis:6379"]
    volumes: [redis-2:/data]
  redis-3:
    <<: *redis
    command: [sh, /config/redis.sh, "redis-3:6379", replica, "redis:6379"]
    volumes: [redis-3:/data]

  sentinel-1:
    <<: *redis
    command: [sh, /config/redis.sh, "sentinel-1:6379", sentinel, "redis:6379"]
    volumes: [sentinel-1:/data]
  sentinel-2:
    <<: *redis
    command: [sh, /config/redis.sh, "sentinel-2:6379", sentinel, "redis:6379"]
    volumes: [sentinel-2:/data]
  sentinel-3:
    <<: *redis
    command: [sh, /config/redis.sh, "sentinel-3:6379", sentinel, "redis:6379"]
    volumes: [sentinel-3:/data]

volumes:
  redis-2:
  redis-3:
  sentinel-1:
  sentinel-2:
  sentinel-3:
