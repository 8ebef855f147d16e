"""How long files take to read: banks as library call, command and upload, and response tables.

Each library call runs in a process of its own, so that its peak memory is its own.
"""

import csv
import io
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import orjson

from steelyard.app.banks.file_validation import load_bank
from steelyard.cli.output import print_table
from steelyard.formats.responses.response_reader import read_responses
from tests.formats import samples
from tests.harness import Server


def parameter_rows(count):
    rng = np.random.default_rng(1)
    values = np.c_[rng.lognormal(0, 0.3, count), rng.normal(0, 1.2, count)].tolist()
    rows = [
        [f"q{n}", round(a, 6), round(b, 6), 0.2, f"t{n % 9}"] for n, (a, b) in enumerate(values)
    ]
    return [["id", "a", "b", "c", "topic"], *rows]


def bank_csv(count):
    return "".join(",".join(map(str, row)) + "\n" for row in parameter_rows(count)).encode()


def bank_json(count):
    rows = parameter_rows(count)[1:]
    items = [{"id": n, "a": a, "b": b, "c": c, "tags": {"topic": t}} for n, a, b, c, t in rows]
    return orjson.dumps({"items": items})


def moodle_xml(count):
    """HTML as Moodle's editor leaves it: four options, each with feedback."""

    def html(text):
        return f'<text><![CDATA[<p dir="ltr" style="text-align: left;">{text}</p>]]></text>'

    def question(n):
        answers = "".join(
            f'<answer fraction="{100 * (k == n % 4)}" format="html">{html(f"Option {k} of {n}")}'
            f'<feedback format="html">{html(f"Because of rule {n + k}.")}</feedback></answer>'
            for k in range(4)
        )
        stem = f"<p>Solve \\(x + {n} = 2x\\). {'Show that you have <b>read</b> this. ' * 4}</p>"
        return samples.build_moodle_question(f"q{n}", stem, body=answers)

    return samples.build_moodle_quiz(*map(question, range(count))).encode()


def gift(count):
    questions = (f"::q{n}::What is {n} + 1?{{={n + 1} ~{n} ~{n + 2} ~none}}" for n in range(count))
    return "\n\n".join(questions).encode()


def qti_package(count):
    return samples.build_qti_package(
        {f"{n}.xml": samples.build_qti_item(f"q{n}") for n in range(count)}
    )


def log(rows):
    rng = np.random.default_rng(2)
    answers = zip(*(rng.integers(0, top, rows).tolist() for top in (1000, 2)), strict=True)
    lines = (f"p{n // 30},q{item},{score}\n" for n, (item, score) in enumerate(answers))
    return ("person,item,score\n" + "".join(lines)).encode()


def matrix(people, items):
    cells = np.random.default_rng(3).choice(["0", "1", ""], (people, items), p=[0.4, 0.5, 0.1])
    header = ",".join(f"q{item}" for item in range(items))
    return "\n".join([header, *map(",".join, cells.tolist())]).encode()


BANKS = {
    "CSV, 300 rows": lambda: bank_csv(300),
    "CSV, 40,000 rows": lambda: bank_csv(40_000),
    "CSV, 400,000 rows": lambda: bank_csv(400_000),
    "xlsx, 40,000 rows": lambda: samples.build_workbook(Items=parameter_rows(40_000)),
    "JSON, 40,000 items": lambda: bank_json(40_000),
    "Moodle XML, 5,000 questions": lambda: moodle_xml(5000),
    "Moodle XML, 50,000 questions": lambda: moodle_xml(50_000),
    "GIFT, 5,000 questions": lambda: gift(5000),
    "QTI package, 5,000 questions": lambda: qti_package(5000),
}
RESPONSES = {
    "Log, 600,000 rows": lambda: log(600_000),
    "Log, 6,000,000 rows": lambda: log(6_000_000),
    "Matrix, 5,000 x 1,000": lambda: matrix(5000, 1000),
}


def split_only(data):
    """The least that reading can cost with the standard library: rows of text, nothing checked."""
    return list(csv.reader(io.StringIO(data.decode())))


def measure(read, path):
    data = path.read_bytes()
    start = time.process_time()
    read(data)
    seconds = time.process_time() - start
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return seconds, int(peak) // 1024


def in_library(read, path):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measure, (read, path))


def by_command(path):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "steelyard", "bank", "read", "--json", path]
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def tree_seconds(pid):
    """CPU time of a process and all below it: here the workers and Redis."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for path in lists for child in path.read_text().split()]
    own = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(tree_seconds, children))


def by_upload(server, name, data):
    before, start = tree_seconds(server.process.pid), time.perf_counter()
    reply = server.client.put(f"/v1/banks/{name}", content=data, timeout=600)
    if reply.status_code == 413:
        return "too large", None
    reply.raise_for_status()
    return tree_seconds(server.process.pid) - before, time.perf_counter() - start


def main():
    banks, responses = [], []
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        path = Path(folder, "file")
        for number, (name, make) in enumerate(BANKS.items()):
            size = path.write_bytes(data := make()) / 1e6
            others = by_command(path), *by_upload(server, f"bank{number}", data)
            banks.append([name, size, *in_library(load_bank, path), *others])
        for name, make in RESPONSES.items():
            size = path.write_bytes(make()) / 1e6
            ours, plain = in_library(read_responses, path), in_library(split_only, path)
            responses.append([name, size, *ours, *plain])
    print_table(
        ["Bank", "MB", "CPU s", "peak MiB", "command CPU s", "upload CPU s", "wall s"], banks
    )
    print()
    header = ["Responses", "MB", "CPU s", "peak MiB", "csv.reader CPU s", "its peak MiB"]
    print_table(header, responses)


if __name__ == "__main__":
    main()
