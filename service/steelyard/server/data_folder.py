"""The data folder: its lock, its admin key, and which Redis goes with it."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from steelyard.errors import SteelyardError
from steelyard.server.supervisor import try_lock
from steelyard.settings import Settings
from steelyard.store.connection.local import build_private_url

KEY_FILE = "admin.key"
RUN_FOLDER = "processes"


@contextmanager
def claim(data: Path, exclusive: bool) -> Iterator[Path]:
    """Yield a folder for process ids. Only services on an outside Redis may share `data`."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder with other things in it is its owner's affair, and each file of ours is private.
    if not any(data.iterdir()):
        with suppress(PermissionError):
            data.chmod(0o700)
    with (data / "lock").open("a") as lock:
        if try_lock(lock):
            (data / RUN_FOLDER).mkdir(mode=0o700, exist_ok=True)
            yield data / RUN_FOLDER
        elif exclusive:
            raise SteelyardError(
                f"Another Steelyard is using {data}. Stop it, or give this one another --data."
            )
        else:
            with tempfile.TemporaryDirectory(prefix="steelyard-") as folder:
                yield Path(folder)


def in_use(data: Path) -> bool:
    if not (data / "lock").exists():
        return False
    with (data / "lock").open("a") as lock:
        return not try_lock(lock)


def admin_key(data: Path) -> str:
    """The folder's key, made on first use. It appears whole or not at all."""
    if not (data / KEY_FILE).exists():
        with tempfile.NamedTemporaryFile("w", dir=data) as draft, suppress(FileExistsError):
            draft.write(f"sy_{secrets.token_urlsafe(32)}\n")
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, data / KEY_FILE)
    return (data / KEY_FILE).read_text().strip()


def settings_beside(data: Path) -> Settings:
    """The environment's settings, completed by those of the service that uses `data`."""
    settings = Settings.from_environment()
    if not settings.admin_key and (data / KEY_FILE).exists():
        settings = replace(settings, admin_key=admin_key(data))
    return replace(settings, redis_url=settings.redis_url or build_private_url(data))
