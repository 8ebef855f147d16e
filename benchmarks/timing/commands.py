"""Every command, each as a process of its own."""

import subprocess
import sys
import time

import orjson

from benchmarks.imports import bank_csv, log
from benchmarks.pages import LENGTH
from benchmarks.timing.endpoints import await_deliveries
from benchmarks.timing.inputs import table
from benchmarks.timing.stopwatch import Cost, ended_children_seconds
from tests.harness import Server


def on_files(watch, inputs):
    files = {
        "bank.csv": bank_csv(len(inputs.items)),
        "design.json": orjson.dumps({"stop": {"max_items": LENGTH}}),
        "responses.csv": inputs.responses(),
        "log.csv": log(LENGTH * inputs.examinees),
        "rows.csv": table(inputs.rows),
        "passages.csv": table(inputs.passages),
    }
    for name, data in files.items():
        (watch.folder / name).write_bytes(data)
    watch.command("--help")
    watch.command("bank read", "bank.csv", "--json")
    simulation = ("--design", "design.json", "--examinees", inputs.examinees, "--seed", 1)
    watch.command("simulate", "bank.csv", *simulation)
    watch.command("calibrate", "responses.csv", "--model", "2pl")
    watch.command("link", "bank.csv", "bank.csv", "--json")
    watch.command("health", "responses.csv")
    watch.command("conjoint", "responses.csv")
    watch.command("fit-practice", "log.csv")
    watch.command("train", "rows.csv", "--target", "b", "--out", "model.json")
    watch.command("predict", "model.json", "rows.csv")
    watch.command("text measure", "passages.csv", "--column", "text")
    watch.command("text fit", "passages.csv", "--target", "b", "--out", "scale.json")


def remote(watch, inputs):
    watch.command("bank push", "pushed", "bank.csv")
    watch.command("bank pull", "pushed", "pulled.json")
    watch.command("test define", "pushed", "--max-items", LENGTH)
    watch.command("take", "pushed", typed="1\n0\n" * (LENGTH // 2))
    watch.command("export", "test", "results.csv")
    for name in ("test show", "test sessions"):
        watch.command(name, "test")
    for name in ("test delete", "bank delete"):
        watch.command(name, "pushed", "--force")
    watch.command("key revoke", orjson.loads(watch.command("key create", "timed", "--json"))["id"])
    for name in ("job wait", "job cancel"):
        watch.command(name, watch.names["job"])
    watch.command("webhook define", "hook", inputs.receiver.url)
    watch.command("webhook ping", "hook")
    inputs.fail_deliveries("command")
    for group in ("bank", "test", "key", "job", "webhook", "delivery"):
        watch.command(f"{group} list")
    watch.command("delivery retry")
    await_deliveries(watch.api)
    watch.command("webhook delete", "hook")


def operating(watch, inputs):
    """`serve` and `worker` are timed from their start until ready, and then stopped."""
    watch.command("backup", "store.backup")
    watch.command("restore", "store.backup", "--data", "restored")
    before, began = ended_children_seconds(), time.perf_counter()
    with Server(data=watch.folder / "restored"):
        wall = time.perf_counter() - began
    watch.costs["steelyard serve", "start and stop"] = Cost(ended_children_seconds() - before, wall)
    line = [sys.executable, "-m", "steelyard", "worker"]
    before, began = ended_children_seconds(), time.perf_counter()
    with subprocess.Popen(line, env=watch.environment, stdout=subprocess.PIPE) as worker:
        announced = any(b"is running" in said for said in worker.stdout)
        wall = time.perf_counter() - began
        worker.terminate()
    assert announced
    cpu = ended_children_seconds() - before
    watch.costs["steelyard worker", "start and stop"] = Cost(cpu, wall)


STAGES = (on_files, remote, operating)
