"""A full disk for a running service: a small tmpfs where permitted, else file size limits."""

import errno
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from steelyard.server.private_redis import MIN_FREE_BYTES


@contextmanager
def create_data_directory(megabytes=128):
    """Yield a path for `Server(data=...)` that `fill_disk` can fill."""
    if sys.platform != "linux":
        pytest.skip("A full disk is simulated with tmpfs or prlimit, which need Linux")
    with tempfile.TemporaryDirectory(prefix="steelyard-disk-") as directory:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", directory]
        is_mounted = os.geteuid() == 0 and subprocess.run(mount).returncode == 0
        try:
            yield Path(directory, "data")
        finally:
            if is_mounted:
                subprocess.run(["umount", "--lazy", directory], check=True)


def fill_disk(server):
    """Return a context in which the service cannot write to its data directory."""
    if server.data.parent.is_mount():
        return allocate_free_space(server.data.parent / "filler")
    return limit_file_sizes(server)


@contextmanager
def allocate_free_space(path):
    try:
        with path.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(2**20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        yield
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def limit_file_sizes(server):
    """Redis ends at its next write. The supervisor can still log, but its disk probe fails."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (MIN_FREE_BYTES - 1, hard_limit))
    resource.prlimit(server.pid("redis"), resource.RLIMIT_CORE, (0, 0))
    resource.prlimit(server.pid("redis"), resource.RLIMIT_FSIZE, (0, hard_limit))
    try:
        yield
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
