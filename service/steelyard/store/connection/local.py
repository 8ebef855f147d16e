"""The private Redis of a data directory: durable, and reachable only through a Unix socket."""

import hashlib
import os
import shutil
import stat
from pathlib import Path
from urllib.parse import quote

from steelyard.errors import SteelyardError

# The limit for a socket path is 104 bytes on macOS and 108 on Linux.
MAX_SOCKET_PATH_BYTES = 100


def find_redis() -> str:
    executable = shutil.which("redis-server") or shutil.which("valkey-server")
    if not executable:
        raise SteelyardError(
            "There is no redis-server or valkey-server on the PATH. Install one"
            " (`sudo apt-get install redis-server`, `brew install redis` or"
            " `conda install -c conda-forge redis-server`), or set STEELYARD_REDIS_URL."
        )
    return executable


def resolve_socket_path(data_directory: Path) -> Path:
    """Return a path in `data_directory` or, if that is too long, in a private one under /tmp."""
    path = data_directory.resolve() / "redis.sock"
    if len(bytes(path)) <= MAX_SOCKET_PATH_BYTES:
        return path
    # Not TMPDIR, which may also be long, and can differ between processes sharing the socket.
    socket_directory = Path(
        "/tmp", f"steelyard-{os.getuid()}-{hashlib.sha256(bytes(path)).hexdigest()[:16]}"
    )
    socket_directory.mkdir(mode=0o700, exist_ok=True)
    stat_result = socket_directory.lstat()
    if (
        stat_result.st_uid != os.getuid()
        or stat_result.st_mode & 0o077
        or not stat.S_ISDIR(stat_result.st_mode)
    ):
        raise SteelyardError(
            f"{socket_directory} must be a directory owned by the current user, with mode 0700."
        )
    return socket_directory / path.name


def build_private_url(data_directory: Path) -> str:
    return f"unix://{quote(str(resolve_socket_path(data_directory)))}"


def build_redis_command(data_directory: Path, max_memory: str = "") -> list[str]:
    """Build the command line. `max_memory` defaults to half of RAM: AOF rewrites can double it."""
    default_max_memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    options = {
        "port": "0",
        "unixsocket": resolve_socket_path(data_directory),
        "unixsocketperm": "700",
        "tcp-backlog": "4096",
        "dir": data_directory.resolve(),
        "logfile": "redis.log",
        "save": "",
        "appendonly": "yes",
        "appendfsync": "always",
        # An AOF rewrite delays responses. At the default of 64mb, an exam causes one every 30 s.
        "auto-aof-rewrite-min-size": "512mb",
        "maxmemory": max_memory or default_max_memory,
        "maxmemory-policy": "noeviction",
    }
    return [
        find_redis(),
        *(part for name, value in options.items() for part in (f"--{name}", str(value))),
    ]
