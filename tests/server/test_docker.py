"""No Docker engine is needed: each container's own command runs here as a local process."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from dataclasses import fields

import httpx
import pytest

from steelyard.settings import Settings
from tests.harness import free_port, require, wait_until
from tests.harness.server import ROOT

DOCKER = ROOT / "docker"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()
SECRETS = {"REDIS_PASSWORD": "redis-secret", "STEELYARD_ADMIN_KEY": "admin-secret"}


def compose(*files, **environment):
    command = [require("docker-compose"), *(f"--file={DOCKER / file}" for file in files)]
    command += ["--env-file=/dev/null", "--profile=load", "config", "--format=json"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def services(*files):
    sizes = {"API_WORKERS": "1", "LOAD_USERS": "20", "LOAD_TIME": "3", "LOAD_THINK": "0.01"}
    config = compose(*files, **SECRETS, **sizes)
    assert (config.returncode, config.stderr) == (0, "")
    return json.loads(config.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_secret(missing):
    config = compose("compose.yaml", **SECRETS | {missing: ""})
    assert config.returncode != 0
    assert missing in config.stderr


@pytest.mark.parametrize("files", [["compose.yaml"], ["compose.yaml", "compose.sentinel.yaml"]])
def test_only_the_proxy_is_published_and_only_on_loopback(files):
    ports = [(n, p["host_ip"]) for n, s in services(*files).items() for p in s.get("ports", ())]
    assert ports == [("proxy", "127.0.0.1")]


@pytest.mark.parametrize("files", [["compose.yaml"], ["compose.yaml", "compose.sentinel.yaml"]])
def test_compose_passes_every_setting_to_every_steelyard_container(files):
    # The compose files provide the Redis and the archive's volume themselves.
    fixed = {"redis_url", "private_redis_memory", "archive_folder"}
    names = {field.name for field in fields(Settings)} - fixed
    expected = {f"STEELYARD_{name.upper()}": f"value-of-{name}" for name in names}
    definitions = json.loads(compose(*files, **SECRETS | expected).stdout)["services"]
    for name in ("api-1", "api-2", "worker"):
        assert definitions[name]["environment"].items() >= expected.items()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The build stage's steps. Libraries that this environment has are borrowed, to save time."""
    root = tmp_path_factory.mktemp("image")
    source, venv = root / "source", root / "venv"
    source.mkdir()
    stage = DOCKERFILE.split("\nFROM ")[1].replace("/opt/steelyard", str(venv))
    for instruction, *words in map(shlex.split, filter(None, stage.splitlines()[1:])):
        if instruction == "COPY" and (ROOT / words[0]).is_dir():
            shutil.copytree(ROOT / words[0], source / words[1])
        elif instruction == "COPY":
            for name in words[:-1]:
                shutil.copy(ROOT / name, source)
        elif instruction == "RUN":
            program = sys.executable if words[0] == "python" else words[0]
            subprocess.run([program, *words[1:]], cwd=source, check=True)
            (packages,) = venv.glob("lib/*/site-packages")
            (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(source)
    return venv


class Stack:
    """Each service gets a folder and a port, in place of a container and a host name."""

    def __init__(self, definitions, folder, image):
        self.definitions, self.folder, self.image = definitions, folder, image
        self.ports = {name: free_port() for name in definitions}
        self.processes = {}

    def local(self, text, name):
        home = self.folder / name
        text = re.sub(r"/(?:config|reports|tmp)/", f"{home}/", text)
        hosts = "|".join(self.ports)
        text = re.sub(rf"\b({hosts}):\d{{4}}", lambda m: f"127.0.0.1:{self.ports[m[1]]}", text)
        text = text.replace("listen 8080", "listen 0.0.0.0:8080").replace("0.0.0.0", "127.0.0.1")
        return re.sub(r"\b(?:8000|8080|6379)\b", str(self.ports[name]), text)

    def start(self, name):
        definition, home = self.definitions[name], self.folder / name
        home.mkdir(exist_ok=True)
        for volume in definition.get("volumes", ()):
            if volume["target"].startswith("/config/"):
                file = DOCKER / os.path.basename(volume["source"])
                (home / file.name).write_text(self.local(file.read_text(), name))
        command = [self.local(word, name) for word in definition["command"]]
        if "build" in definition:
            command.insert(0, str(self.image / "bin" / "steelyard"))
        elif name == "load":
            command = [sys.executable, "-m", "locust", *command, "--length=10"]
        elif name == "proxy":
            command[0] = require("nginx")
            # The image's own folders for temporary files are not ours to write in.
            kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
            folders = "".join(f"{kind}_temp_path {home}/{kind};" for kind in kinds)
            conf = home / "nginx.conf"
            conf.write_text(conf.read_text().replace("http {", "http {" + folders))
        with (home / "log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                command,
                env=self.environment(name),
                cwd=ROOT if name == "load" else home,
                stdout=log,
                stderr=log,
            )

    def environment(self, name):
        given = self.definitions[name].get("environment", {})
        path = f"{self.image / 'bin'}:{os.environ['PATH']}"
        return {k: self.local(v, name) for k, v in given.items()} | {
            "PATH": path,
            "BIND": "127.0.0.1",
        }

    def healthy(self, name):
        assert self.processes[name].poll() is None, (self.folder / name / "log").read_text()
        if check := self.definitions[name].get("healthcheck", {}).get("test"):
            require("redis-cli")
            command = ["sh", "-c", check[1]]
        else:
            command = json.loads(re.search(r"HEALTHCHECK .* CMD (.*)", DOCKERFILE)[1])
        command = [self.local(word, name) for word in command]
        return (
            subprocess.run(command, env=self.environment(name), capture_output=True).returncode == 0
        )

    def up(self, name):
        if name not in self.processes:
            needs = self.definitions[name].get("depends_on", {})
            for other in needs:
                self.up(other)
            for other in (o for o, need in needs.items() if need["condition"] == "service_healthy"):
                wait_until(lambda other=other: self.healthy(other))
            self.start(name)

    def down(self):
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            process.wait(60)


@pytest.mark.parametrize("files", [["compose.yaml"], ["compose.yaml", "compose.sentinel.yaml"]])
def test_the_stack_passes_its_own_load_test_and_outlives_a_replica(files, image, tmp_path):
    stack = Stack(services(*files), tmp_path, image)
    headers = {"Authorization": "Bearer admin-secret"}
    with ExitStack() as cleanup:
        cleanup.callback(stack.down)
        for name in sorted(stack.definitions.keys() - {"load"}, key=lambda n: n[0] not in "rs"):
            stack.up(name)
        url = f"http://127.0.0.1:{stack.ports['proxy']}"
        client = cleanup.enter_context(httpx.Client(base_url=url, headers=headers, trust_env=False))
        wait_until(lambda: client.get("/readyz").is_success, ignoring=httpx.TransportError)
        wait_until(lambda: client.post("/v1/keys", json={"scope": "deliver"}).is_success)

        stack.up("load")
        assert stack.processes["load"].wait(120) == 0, (tmp_path / "load" / "log").read_text()
        assert "0 are missing" in (tmp_path / "load" / "locust.html").read_text()
        wait_until(lambda: re.search(r"steelyard_outbox_events\S+ 0", client.get("/metrics").text))

        for name, status in (("api-1", 200), ("api-2", 503)):
            stack.processes[name].terminate()
            assert stack.processes[name].wait(60) == 0
            assert {client.get("/readyz").status_code for _ in range(4)} == {status}
