"""The one way out to an address that a tenant gave: a webhook's receiver, an LTI platform.

A name is resolved once and the connection is made to the address that was checked, so a second
lookup cannot lead elsewhere. Redirects are not followed, and no proxy is used.
"""

import http.client
import ipaddress
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from time import monotonic
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from steelyard.errors import InvalidInput, SteelyardError
from steelyard.settings import Settings

TIMEOUT = 15.0
MAX_REPLY = 2**20

_CONNECT_TIMEOUT = 5.0
_PORTS = {"http": 80, "https": 443}
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")


class Failed(SteelyardError):
    """No usable reply came. The message names the cause, and quotes nothing of the reply."""


class Reply(NamedTuple):
    """The names in `headers` are in lower case."""

    status: int
    headers: dict[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class _Target(NamedTuple):
    secure: bool
    host: str
    port: int
    path: str


def check(settings: Settings, url: str, pointer: str = "/url") -> None:
    """For when a URL is registered. A name that does not resolve yet passes: each send checks."""
    try:
        target = _parse(url)
        with suppress(OSError):
            _addresses(settings, target)
    except Failed as error:
        raise InvalidInput.at(pointer, str(error)) from None


def send(
    settings: Settings,
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    timeout: float = TIMEOUT,
    max_reply: int = MAX_REPLY,
) -> Reply:
    """Return the reply whatever its status, or raise `Failed`. `timeout` covers the whole exchange.

    With `max_reply=0` the reply's body is not read.
    """
    target, deadline = _parse(url), monotonic() + timeout
    try:
        with _connection(settings, target, deadline) as connection:
            all_headers = {"User-Agent": "Steelyard", "Connection": "close", **(headers or {})}
            connection.request(method, target.path, body, all_headers)
            with connection.getresponse() as response:
                data = response.read(max_reply + 1) if max_reply else b""
                if len(data) < max_reply and response.length:
                    raise http.client.IncompleteRead(data)
        if monotonic() >= deadline:
            raise TimeoutError
    except (OSError, ValueError, http.client.HTTPException) as error:
        late = monotonic() >= deadline
        cause = f"no reply within {timeout:g} s" if late else _cause(error)
        raise Failed(f"The request to {target.host} failed: {cause}.") from error
    if len(data) > max_reply:
        raise Failed(f"The reply from {target.host} is over {max_reply:,} bytes.")
    return Reply(response.status, {k.lower(): v for k, v in response.getheaders()}, data)


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if carried := address.ipv4_mapped or address.sixtofour or translated:
            address = carried
        elif address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def _parse(url: str) -> _Target:
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise Failed("The URL's host or port is malformed.") from None
    if parts.scheme not in _PORTS or not host:
        raise Failed("The URL must begin with https:// or http:// and name a host.")
    if not url.isprintable() or " " in url:
        raise Failed("The URL must hold no spaces or control characters.")
    if parts.username is not None:
        raise Failed("The URL must hold no user name or password.")
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    path = quote(path, safe="%/?:@!$&'()*+,;=[]")
    return _Target(parts.scheme == "https", host, port or _PORTS[parts.scheme], path)


def _addresses(settings: Settings, target: _Target) -> list[str]:
    found = socket.getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    if not settings.allow_private_destinations and not all(map(is_public, addresses)):
        raise Failed(
            f"{target.host} is a private, loopback or link-local address. The operator can allow"
            " those with STEELYARD_ALLOW_PRIVATE_DESTINATIONS=true."
        )
    return addresses


@contextmanager
def _connection(
    settings: Settings, target: _Target, deadline: float
) -> Iterator[http.client.HTTPConnection]:
    with _connect(_addresses(settings, target), target.port, deadline) as plain:
        plain.settimeout(max(deadline - monotonic(), 0.001))
        # A socket's timeout is per read, so a receiver could drip its reply for ever.
        with plain.dup() as handle, _cut_off(handle, deadline):
            connection = http.client.HTTPConnection(target.host, target.port)
            connection.default_port = _PORTS["https" if target.secure else "http"]
            connection.sock = (
                _tls().wrap_socket(plain, server_hostname=target.host) if target.secure else plain
            )
            with closing(connection):
                yield connection


def _connect(addresses: list[str], port: int, deadline: float) -> socket.socket:
    failure: OSError = TimeoutError()
    for address in addresses:
        if (left := deadline - monotonic()) > 0:
            try:
                return socket.create_connection((address, port), min(left, _CONNECT_TIMEOUT))
            except OSError as error:
                failure = error
    raise failure


@contextmanager
def _cut_off(handle: socket.socket, deadline: float) -> Iterator[None]:
    def shut() -> None:
        with suppress(OSError):
            handle.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(deadline - monotonic(), shut)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    if isinstance(error, OSError):
        return error.strerror or str(error) or "timed out"
    return "the exchange was not valid HTTP"
