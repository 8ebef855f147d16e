#!/bin/sh
# Usage: redis.sh HOST:PORT [replica|sentinel PRIMARY_HOST:PORT], in the folder of its data.
# A failover rewrites redis.conf with who follows whom, so that file is written only once.
set -eu
host=${1%:*} port=${1#*:} role=${2:-primary} primary=$(echo "${3:-}" | tr : ' ')
umask 077

if [ "$role" = sentinel ]; then
    [ -f redis.conf ] || cat >redis.conf <<END
bind ${BIND:-* -::*}
port $port
requirepass $REDISCLI_AUTH
sentinel resolve-hostnames yes
sentinel announce-hostnames yes
sentinel announce-ip $host
sentinel monitor steelyard $primary 2
sentinel auth-pass steelyard $REDISCLI_AUTH
sentinel down-after-milliseconds steelyard 3000
sentinel failover-timeout steelyard 15000
END
    exec redis-server ./redis.conf --sentinel
fi

[ -f redis.conf ] || echo "${primary:+replicaof $primary}" >redis.conf
exec redis-server ./redis.conf - <<END
bind ${BIND:-* -::*}
port $port
replica-announce-ip $host
requirepass $REDISCLI_AUTH
masterauth $REDISCLI_AUTH
repl-diskless-sync-delay 0
save ""
appendonly yes
appendfsync always
auto-aof-rewrite-min-size 512mb
maxmemory $MAXMEMORY
maxmemory-policy noeviction
END
