"""Redis URLs, for one server, a group under Sentinel, or a Cluster."""

import re
import ssl
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import parse_qsl, unquote, urlsplit

from steelyard.errors import InvalidInput
from steelyard.settings import Settings

# A host and port, or the path of a unix socket.
Endpoint = tuple[str, int] | str

_SCHEMES = (
    "redis",
    "rediss",
    "unix",
    "redis+sentinel",
    "rediss+sentinel",
    "redis+cluster",
    "rediss+cluster",
)
_HOSTS = re.compile(r"([^/]*//(?:[^/?#]*@)?)([^/?#]*)")
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_OPTIONS = ("db", "maxmemory", "replicas", "sentinel_password", "timeout", *_TLS_FILES)


@dataclass(frozen=True)
class Address:
    """`replicas` is how many must confirm a write; None stands for all that are in health.

    `maxmemory` is each shard's limit in bytes, for a server that does not report it.
    """

    topology: str
    endpoints: tuple[Endpoint, ...]
    username: str = ""
    password: str = field(default="", repr=False)
    sentinel_password: str = field(default="", repr=False)
    group: str = ""
    db: int = 0
    tls: bool = False
    tls_files: dict[str, str] = field(default_factory=dict)
    replicas: int | None = None
    timeout: float = 3.0
    maxmemory: int = 0

    @classmethod
    def parse(cls, url: str) -> Address:
        # No message repeats the URL, which may hold a password.
        if not url.startswith(tuple(f"{scheme}://" for scheme in _SCHEMES)):
            schemes = ", ".join(f"{scheme}://" for scheme in _SCHEMES)
            raise InvalidInput(f"A Redis URL (STEELYARD_REDIS_URL) begins with one of {schemes}.")
        try:
            return cls._parse(url)
        except InvalidInput:
            raise
        except ValueError:
            raise InvalidInput(
                "The Redis URL has a port, database or option that is not a number."
                " Special characters in a password must be percent-encoded."
            ) from None

    @classmethod
    def _parse(cls, url: str) -> Address:
        # urlsplit refuses a list of hosts that holds an IPv6 address, so the list is taken out.
        found = _HOSTS.match(url)
        assert found is not None
        parts = urlsplit(found[1] + url[found.end() :])
        transport, _, topology = parts.scheme.partition("+")
        options = dict(parse_qsl(parts.query))
        if options.keys() - _OPTIONS:
            raise InvalidInput(f"A Redis URL takes only the options {', '.join(_OPTIONS)}.")
        path = [unquote(part) for part in parts.path.split("/") if part]
        endpoints: tuple[Endpoint, ...]
        if transport == "unix":
            endpoints, path = (unquote(parts.path),), []
        else:
            port = 26379 if topology == "sentinel" else 6379
            hosts = (urlsplit(f"//{host}") for host in found[2].split(","))
            endpoints = tuple((host.hostname or "localhost", host.port or port) for host in hosts)
        if topology == "sentinel" and not path:
            raise InvalidInput("A Sentinel URL ends with its group: redis+sentinel://a,b,c/GROUP.")
        return cls(
            topology=topology or "single",
            endpoints=endpoints,
            username=unquote(parts.username or ""),
            password=unquote(parts.password or ""),
            sentinel_password=options.get("sentinel_password", ""),
            group=path.pop(0) if topology == "sentinel" else "",
            db=int(path[0] if path else options.get("db", 0)),
            tls=transport == "rediss",
            tls_files={name: options[name] for name in _TLS_FILES if name in options},
            replicas=int(options["replicas"]) if "replicas" in options else None,
            timeout=float(options.get("timeout", cls.timeout)),
            maxmemory=int(options.get("maxmemory", 0)),
        )

    @cached_property
    def tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.tls_files.get("ssl_ca_certs"))
        if certificate := self.tls_files.get("ssl_certfile"):
            context.load_cert_chain(certificate, self.tls_files.get("ssl_keyfile"))
        return context


def queue_address(settings: Settings) -> Address:
    address = Address.parse(settings.queue_url or settings.redis_url)
    if address.topology == "cluster":
        raise InvalidInput(
            "The job queue cannot live on a Cluster. Give it a small Redis of its own"
            " in STEELYARD_QUEUE_URL."
        )
    return address
