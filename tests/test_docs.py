"""Every `sh` and `python` block of the docs runs, page by page, against a real service."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.datasets import ROOT
from tests.harness import Server

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("clients/*/README.md")]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def demo():
    with Server("--demo", allow_private_destinations=True) as server:
        yield server


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=name)
def test_examples_run(page, demo, tmp_path):
    """A page's shell blocks share one shell, and its Python blocks one program."""
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "STEELYARD_URL": demo.url,
        "STEELYARD_KEY": demo.admin_key,
    }
    programs = {}
    for language, code in BLOCK.findall(page.read_text()):
        programs[language] = programs.get(language, "") + code
    for language, program in programs.items():
        command = {"sh": ["bash", "-eo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
        ran = subprocess.run(
            [*command[language], program],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert ran.returncode == 0, ran.stdout[-2000:] + ran.stderr[-4000:]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/[\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {name(page) for page in ROOT.glob("docs/*.md")}
