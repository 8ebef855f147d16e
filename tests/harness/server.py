"""The real `steelyard serve`, on a free port and a folder of its own."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import ClassVar

import httpx

from steelyard.server.data_folder import RUN_FOLDER
from steelyard.store.connection.local import build_private_url
from tests.harness.programs import free_port, wait_until

ROOT = Path(__file__).parents[2]


class Server:
    """Use as `with Server("--demo", abandon_after=1) as server: server.client.get(...)`.

    Positional arguments are flags of the command. Keywords are settings, passed as STEELYARD_*.
    `client` is an httpx client with the base URL and the admin key.
    """

    defaults: ClassVar = {
        "admin_key": "sy_key-of-the-test-harness-0123456789",
        "allow_data_loss": True,
    }

    def __init__(self, *flags, workers=1, data=None, **settings):
        self._folder = tempfile.TemporaryDirectory(prefix="steelyard-")
        self.data = Path(data or Path(self._folder.name, "data"))
        self.log_path = Path(self._folder.name, "serve.log")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = self.defaults | settings
        if "redis_url" not in settings:
            self.settings.pop("queue_url", None)
        self.admin_key = self.settings["admin_key"]
        self.command = [sys.executable, "-m", "steelyard", "serve", "--port", str(self.port)]
        self.command += ["--data", str(self.data), "--workers", str(workers), *flags]
        self.client = self.client_for(self.admin_key)
        self.process = None

    @property
    def redis_url(self):
        return self.settings.get("redis_url") or build_private_url(self.data)

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def environment(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("STEELYARD_")}
        ours = {f"STEELYARD_{name.upper()}": str(value) for name, value in self.settings.items()}
        # Workers must be able to import the job functions of tests.
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        return inherited | ours | {"PYTHONPATH": path}

    def client_for(self, key=None):
        """A new client, for the caller to close."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False
        )

    def start(self):
        with self.log_path.open("ab") as log:
            offset = log.tell()
            self.process = subprocess.Popen(
                self.command, env=self.environment, cwd=ROOT, stdout=log, stderr=log
            )

        def announced():
            assert self.process.poll() is None, f"steelyard serve ended:\n{self.log}"
            return b"Steelyard is serving" in self.log_path.read_bytes()[offset:]

        wait_until(announced, timeout=120)
        return self

    def wait_ready(self):
        wait_until(lambda: self.client.get("/readyz").is_success, ignoring=httpx.TransportError)

    def pid(self, child):
        """The process of `redis`, `api` (gunicorn's master), `upkeep` or `jobs-1`."""
        return int((self.data / RUN_FOLDER / f"{child}.pid").read_text())

    def api_workers(self):
        listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat=,comm="], text=True)
        rows, master = (line.split(None, 3) for line in listing.splitlines()), self.pid("api")
        return [
            int(pid)
            for pid, parent, state, name in rows
            if int(parent) == master and not state.startswith("Z") and Path(name).name != "sh"
        ]

    def stop(self):
        """Stop it as an operator would, and return its exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self, children=True):
        """kill -9 the supervisor and, unless told otherwise, everything under it."""
        groups = [self.pid(path.stem) for path in (self.data / RUN_FOLDER).glob("*.pid")]
        self.process.send_signal(signal.SIGSTOP)
        for group in groups if children else ():
            os.killpg(group, signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        return self.start()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.client.close()
        self.stop()
        self._folder.cleanup()
