import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.clients.drivers import driver
from tests.harness import require

CLIENTS = Path(__file__).parents[2] / "clients"
DRIVERS = Path(__file__).parent / "drivers"


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def node():
    """The path of node, with the TypeScript client's tools installed."""
    node = require("node")
    if not (CLIENTS / "typescript/node_modules/typescript").exists():
        lacking("run `npm ci` in clients/typescript")
    return node


@pytest.fixture(scope="session")
def node_project(node, tmp_path_factory):
    """A folder in which the client, built afresh, is installed."""
    project, source = tmp_path_factory.mktemp("node"), CLIENTS / "typescript"
    package = project / "node_modules/steelyard-client"
    compiler = [node, source / "node_modules/typescript/bin/tsc", "--skipLibCheck"]
    subprocess.run([*compiler, "-p", source, "--outDir", package / "dist"], check=True)
    shutil.copy(source / "package.json", package)
    return project


@pytest.fixture(scope="session")
def php():
    php = require("php")
    if "curl" not in subprocess.check_output([php, "-m"], text=True).split():
        lacking("PHP's curl extension is not installed")
    return php


@pytest.fixture(scope="session", params=["python", "typescript", "php"])
def language(request):
    return request.param


@pytest.fixture
def drive(request, language):
    """Give a task to the language's driver, and return what it reports."""
    if language == "php":
        command = [
            request.getfixturevalue("php"),
            DRIVERS / "driver.php",
            CLIENTS / "php/autoload.php",
        ]
    elif language == "typescript":
        built = request.getfixturevalue("node_project") / "node_modules/steelyard-client/dist"
        command = [request.getfixturevalue("node"), DRIVERS / "driver.mjs", built / "index.js"]

    def run(do, url, key="sy_unused", timeout=60, **task):
        given = json.dumps({"do": do, "url": url, "key": key, "timeout": timeout, **task})
        if language == "python":
            return driver.perform(json.loads(given))
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        done = subprocess.run(
            command, input=given, env=environment, capture_output=True, text=True, timeout=120
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return json.loads(done.stdout)

    return run
