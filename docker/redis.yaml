# What every Redis and sentinel container shares. None is published to the host.
services:
  redis:
    image: redis:7.2-alpine
    user: redis
    restart: unless-stopped
    command: [sh, /config/redis.sh, "redis:6379"]
    volumes: [./redis.sh:/config/redis.sh:ro]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
      MAXMEMORY: ${REDIS_MAXMEMORY:-2gb}
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 2s
      start_period: 5m
