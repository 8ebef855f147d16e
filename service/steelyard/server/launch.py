"""What `steelyard serve` and `steelyard worker` start, and in what order."""

import logging
import os
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from steelyard.errors import SteelyardError, Unavailable
from steelyard.server import data_folder
from steelyard.server.monitoring import logs
from steelyard.server.private_redis import PrivateRedisMonitor
from steelyard.server.supervisor import Supervisor
from steelyard.settings import Settings
from steelyard.store.backups import backup
from steelyard.store.connection import local
from steelyard.store.connection.address import queue_address
from steelyard.store.connection.database import CommandRefused, Database

OUTSIDE_REDIS_PATIENCE = 10.0
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}
# -P keeps a user's own files in the current folder from shadowing modules.
_PYTHON = (sys.executable, "-P", "-m")

log = logging.getLogger(__name__)


def default_workers() -> int:
    """One for each core, up to the eight that keep one Redis busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


def serve(
    host: str,
    port: int,
    data: Path,
    workers: int,
    *,
    demo: bool,
    background: bool,
    say: Callable[[str], None],
) -> None:
    logs.configure()
    given = Settings.from_environment()
    if not given.redis_url:
        local.find_redis()
    with data_folder.claim(data, exclusive=not given.redis_url) as folder:
        settings = replace(
            given,
            redis_url=given.redis_url or local.build_private_url(data),
            admin_key=given.admin_key or data_folder.admin_key(data),
            demo=demo or given.demo,
        )
        with (
            Supervisor(folder, _environment(settings, data)) as supervisor,
            _listen(host, port) as listener,
        ):
            supervisor.handle_signals()
            if given.redis_url:
                _await_outside_redis(supervisor, settings)
            else:
                _start_private_redis(supervisor, data, settings)
            _refuse_half_a_restore(settings)
            if background:
                _start_background(supervisor, settings)
            host, port = _LOOPBACK_FOR.get(host, host), listener.getsockname()[1]
            url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            lines = _install_demo(settings, settings.public_url or url) if settings.demo else []
            supervisor.start("api", _gunicorn(listener, workers), [listener.fileno()])
            # Not readiness: at maxmemory the API must run, because deletion goes through it.
            supervisor.wait_until(lambda: _is_alive(host, port), lambda: "Its log above says why.")
            with suppress(OSError):  # Standard output may be a file on a full disk.
                say("\n".join([*_greeting(url, given, settings, data), *lines]))
            supervisor.run()


def work(data: Path, say: Callable[[str], None]) -> None:
    logs.configure()
    settings = data_folder.settings_beside(data)
    with (
        tempfile.TemporaryDirectory(prefix="steelyard-") as folder,
        Supervisor(Path(folder), _environment(settings, data)) as supervisor,
    ):
        supervisor.handle_signals()
        _await_outside_redis(supervisor, settings)
        _refuse_half_a_restore(settings)
        _start_background(supervisor, settings)
        say("Steelyard's worker is running.")
        supervisor.run()


@contextmanager
def store_of(data: Path) -> Iterator[Database]:
    """The store of the service on `data`. If that is stopped, its Redis runs for the while."""
    logs.configure()
    settings = data_folder.settings_beside(data)
    with ExitStack() as stack:
        if not Settings.from_environment().redis_url and not data_folder.in_use(data):
            folder = stack.enter_context(data_folder.claim(data, exclusive=True))
            supervisor = stack.enter_context(Supervisor(folder, os.environ))
            _start_private_redis(supervisor, data, settings)
        yield stack.enter_context(closing(Database(settings.redis_url)))


def _start_private_redis(supervisor: Supervisor, data: Path, settings: Settings) -> None:
    monitor = PrivateRedisMonitor(data)
    monitor.prepare_start()
    command = local.build_redis_command(data, settings.private_redis_memory)
    supervisor.start("redis", command, can_restart=monitor.prepare_restart)
    supervisor.add_poll_callback(monitor.relay_warnings)
    supervisor.add_poll_callback(monitor.watermark.update)
    supervisor.add_exit_callback(monitor.watermark.save_final)
    with closing(Database(settings.redis_url)) as database:
        supervisor.wait_until(lambda: not _outage(database), monitor.describe_failure)
        monitor.relay_warnings()
        database.check_settings(allow_data_loss=False)


def _outage(database: Database) -> str:
    try:
        database.ping()
    except CommandRefused as error:
        raise SteelyardError(str(error)) from error
    except Unavailable as error:
        return f"{error} ({error.__cause__})" if error.__cause__ else str(error)
    return ""


def _await_outside_redis(supervisor: Supervisor, settings: Settings) -> None:
    deadline = time.monotonic() + OUTSIDE_REDIS_PATIENCE

    def reached() -> bool:
        outage = _outage(database)
        if "password" in outage or (outage and time.monotonic() > deadline):
            raise SteelyardError(f"{outage} Check STEELYARD_REDIS_URL.")
        return not outage

    with closing(Database(settings.redis_url)) as database:
        queue_address(settings)
        supervisor.wait_until(reached)
        for warning in database.check_settings(settings.allow_data_loss):
            log.warning(warning)


def _refuse_half_a_restore(settings: Settings) -> None:
    with closing(Database(settings.redis_url)) as database:
        if database.call("EXISTS", backup.RESTORE_MARKER_KEY):
            raise SteelyardError("A restore into this store has not finished. Run it again.")


def _start_background(supervisor: Supervisor, settings: Settings) -> None:
    supervisor.start("upkeep", [*_PYTHON, "steelyard.server.upkeep_worker"])
    for number in range(1, settings.job_processes + 1):
        supervisor.start(f"jobs-{number}", [*_PYTHON, "steelyard.server.job_worker"])


def _environment(settings: Settings, data: Path) -> dict[str, str]:
    # There is a process for each core already, and BLAS threads would only spin.
    libraries = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    return {
        **os.environ,
        **dict.fromkeys([*libraries, "VECLIB_MAXIMUM_THREADS"], "1"),
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
        "STEELYARD_REDIS_URL": settings.redis_url,
        "STEELYARD_ADMIN_KEY": settings.admin_key,
        "STEELYARD_DEMO": str(settings.demo),
        "STEELYARD_ARCHIVE_FOLDER": settings.archive_folder or str(data.resolve() / "archive"),
    }


def _listen(host: str, port: int) -> socket.socket:
    """The supervisor owns the port, so that callers queue while gunicorn is being restarted."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=4_096)
    except OSError as error:
        raise SteelyardError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from error


def _gunicorn(listener: socket.socket, workers: int) -> list[str]:
    options = ["--bind", f"fd://{listener.fileno()}", "--workers", str(workers)]
    return [*_PYTHON, "gunicorn", "--config", "python:steelyard.server.gunicorn_config", *options]


def _is_alive(host: str, port: int) -> bool:
    with closing(HTTPConnection(host, port, timeout=0.5)) as connection:
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
        except OSError, HTTPException:
            return False


def _install_demo(settings: Settings, url: str) -> list[str]:
    from steelyard.app.runtime import demo
    from steelyard.app.service import Service

    service = Service(settings)
    with closing(service.database):
        try:
            return demo.install(service, url)
        except Unavailable as error:
            return [f"The demo is not installed. {error}"]


def _greeting(url: str, given: Settings, settings: Settings, data: Path) -> list[str]:
    # A key from the environment is known to its owner, and must stay out of collected output.
    key = "$STEELYARD_ADMIN_KEY" if given.admin_key else settings.admin_key
    call = f"-X POST {url}/v1/tests/demo/sessions" if settings.demo else f"{url}/v1/banks"
    return [
        f"Steelyard is serving at {url}",
        f"Admin key: {key}",
        f"Data: {'the Redis of STEELYARD_REDIS_URL' if given.redis_url else data.resolve()}",
        "Try it:",
        f'  curl -H "Authorization: Bearer {key}" {call}',
    ]
