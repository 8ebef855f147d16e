"""Each client as it is shipped: its README's example, its types and what it depends on."""

import os
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

from steelyard.api.openapi import document
from steelyard_client import documents

ROOT = Path(__file__).parents[2]
CLIENTS = ROOT / "clients"


def test_the_readme_example_takes_a_test(request, language, server, tmp_path):
    fence = {"python": "python", "typescript": "js", "php": "php"}[language]
    readme = (CLIENTS / language / "README.md").read_text()
    example = re.search(f"```{fence}\n(.*?)```", readme, re.DOTALL)[1]
    if language == "typescript":
        program, script = (
            request.getfixturevalue("node"),
            request.getfixturevalue("node_project") / "example.mjs",
        )
    elif language == "php":
        program, script = request.getfixturevalue("php"), tmp_path / "example.php"
        (tmp_path / "vendor").mkdir()
        (tmp_path / "vendor/autoload.php").symlink_to(CLIENTS / "php/autoload.php")
    else:
        program, script = sys.executable, tmp_path / "example.py"
    script.write_text(example)
    service = {
        "STEELYARD_URL": server.url,
        "STEELYARD_KEY": server.admin_key,
        "no_proxy": "127.0.0.1",
    }
    printed = subprocess.check_output([program, script], env=os.environ | service, text=True)
    assert re.fullmatch(r"Ability -?\d\.\d\d, standard error 0\.\d\d\n", printed)


def test_the_python_client_needs_only_httpx():
    sources = "".join(file.read_text() for file in (CLIENTS / "python/src").rglob("*.py"))
    imported = set(re.findall(r"^ *(?:from|import) (\w+)", sources, re.MULTILINE))
    assert imported - sys.stdlib_module_names == {"httpx", "steelyard_client"}


@pytest.mark.parametrize(
    "name", ["Ability", "Bank", "Job", "NextItem", "Session", "SessionSummary", "Test"]
)
def test_python_types_promise_only_what_the_contract_does(name):
    shape, schema = getattr(documents, name), document()["components"]["schemas"][name]
    assert typing.get_type_hints(shape).keys() <= schema["properties"].keys()
    assert shape.__required_keys__ <= set(schema["required"])


def test_typescript_types_are_those_of_the_contract(node):
    command = ["npm", "run", "--silent", "generate", "--", "--check"]
    check = subprocess.run(command, cwd=CLIENTS / "typescript", capture_output=True, text=True)
    assert check.returncode == 0, "Run `npm --prefix clients/typescript run generate`."


def test_the_typescript_client_refuses_a_browser(node, node_project):
    script = (
        'globalThis.document = {}; new (await import("steelyard-client")).Client("http://a", "k")'
    )
    command = [node, "--input-type=module", "--eval", script]
    refusal = subprocess.run(command, cwd=node_project, capture_output=True, text=True)
    assert "An API key must stay on a server" in refusal.stderr
