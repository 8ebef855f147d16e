"""The RQ queue that distributes job ids to workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import Redis, RedisError, Sentinel
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq import Queue
from rq.serializers import JSONSerializer

from steelyard.errors import Unavailable
from steelyard.settings import Settings
from steelyard.store.connection.address import Address, queue_address

# An import path, because only workers need to import the module.
_ENTRY_POINT = "steelyard.server.job_worker.perform"


def _create_client(address: Address, timeout: float) -> Redis:
    options: dict[str, Any] = {"protocol": 2, "retry": Retry(NoBackoff(), 0)}
    options |= {"socket_connect_timeout": address.timeout, "socket_timeout": timeout}
    if address.tls:
        options |= {"ssl": True, **address.tls_files}
    client_options: dict[str, Any] = {"username": address.username or None, "db": address.db}
    client_options |= {"password": address.password or None, **options}
    endpoint = address.endpoints[0]
    if isinstance(endpoint, str):
        return Redis(unix_socket_path=endpoint, **client_options)
    if address.topology == "single":
        return Redis(*endpoint, **client_options)
    options |= {"password": address.sentinel_password or None, "socket_timeout": 1}
    hosts = [host for host in address.endpoints if not isinstance(host, str)]
    sentinels: Any = Sentinel(hosts, sentinel_kwargs=options)
    primary: Redis = sentinels.master_for(address.group, **client_options)
    return primary


@contextmanager
def open_queue(settings: Settings, blocking_for: float = 0) -> Iterator[Queue]:
    address = queue_address(settings)
    try:
        with _create_client(address, address.timeout + blocking_for) as connection:
            # RQ's default serializer is pickle.
            yield Queue("steelyard", connection=connection, serializer=JSONSerializer)
    except RedisError as error:
        raise Unavailable("The job queue cannot be reached.") from error


def enqueue_missing(settings: Settings, ids: list[str]) -> None:
    """Enqueue those of `ids` that are not already queued."""
    with open_queue(settings) as queue:
        queued_ids = set(queue.get_job_ids())
        for id in (id for id in ids if id not in queued_ids):
            timeout = settings.job_timeout or -1
            queue.enqueue(
                _ENTRY_POINT, id, job_id=id, job_timeout=timeout, result_ttl=0, failure_ttl=60
            )
