"""Load tests against a service started here, with default durability, or against `--url`.

Reports go to build/load/. The exit status is 1 if a check or a target is missed.
"""

import asyncio
import gc
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from time import monotonic

import click
import numpy as np
import psutil

from docker.load.driver import Driver, Tally
from docker.load.exam import Check, Exam, Examinee
from steelyard.reports import page
from steelyard.store.connection.database import Database
from steelyard.store.connection.server_info import read_memory_usage
from tests.harness import Server

REPORTS = Path("build/load")
CONNECTIONS = 128
P99_TARGET = 0.050
MEGABYTE = 2**20
HEADER = ["Phase", "Answers", "A second", "p50 ms", "p99 ms", "Max ms", "Errors"]


class Run:
    """Saturation first, which also leaves the examinees spread evenly through their tests."""

    def __init__(self, url: str, key: str, server: Server | None, sessions: int) -> None:
        self.exam = Exam(url, key)
        self.server = server
        self.examinees = [Examinee(self.exam) for _ in range(sessions)]
        self.driver = Driver(self.exam, CONNECTIONS)
        self.rows: list[list[object]] = []
        self.checks: list[Check] = []
        self.notes: list[str] = []
        self.timeline: list[float] = []

    async def measure(self, think: float, seconds: float, calibrate: bool) -> None:
        with closing(self.driver):
            await self.saturate()
            gc.freeze()  # The driver's own pauses would count as the service's.
            memory = asyncio.create_task(self.sample_memory(seconds))
            end = monotonic() + seconds
            await self.driver.paced(self.examinees, think, until=lambda: monotonic() > end)
            steady = self.end_phase(f"{len(self.examinees):,} sessions, every {think:g} s")
            self.judge(steady, await memory)
            if calibrate:
                await self.while_calibrating(think)
        self.checks += self.exam.verify()
        if self.server:
            with closing(Database(self.server.redis_url)) as database:
                used = read_memory_usage(database.primaries()[0])[0]
            each = used / len(self.exam.acknowledged)
            self.notes.append(f"Redis holds {used / MEGABYTE:.0f} MB, {each:,.0f} bytes a session.")

    async def saturate(self) -> None:
        waiting = iter(enumerate(self.examinees))

        async def hurry() -> None:
            for number, examinee in waiting:
                for _ in range(1 + number % self.exam.length):
                    await self.driver.step(examinee)

        before = self.cpu_seconds()
        await asyncio.gather(*(hurry() for _ in range(CONNECTIONS)))
        requests = len(self.end_phase("Saturation").answers) + len(self.examinees)
        for name, seconds in self.cpu_seconds().items():
            cost = (seconds - before[name]) / requests * 1e6
            self.notes.append(f"CPU a request at saturation, {name}: {cost:.0f} microseconds.")

    async def while_calibrating(self, think: float) -> None:
        async def call(method: str, path: str, body: object = None) -> dict[str, str]:
            return await asyncio.to_thread(self.exam.call, method, path, body)

        async def calibrate() -> dict[str, str]:
            job = await call("POST", f"/v1/banks/{self.exam.name}/calibrations", {"model": "2pl"})
            while job["status"] in ("queued", "running"):
                await asyncio.sleep(1)
                job = await call("GET", f"/v1/jobs/{job['id']}")
            return job

        began, task = monotonic(), asyncio.create_task(calibrate())
        await self.driver.paced(self.examinees, think, until=task.done)
        self.end_phase("The same, during a calibration")
        status = task.result()["status"]
        finding = f"the calibration {status} after {monotonic() - began:.0f} s"
        self.checks.append(Check(status == "finished", finding))

    def end_phase(self, name: str) -> Tally:
        tally, self.driver.tally = self.driver.tally, Tally()
        count, errors = len(tally.answers), tally.failures.total()
        times = [round(float(t) * 1e3, 1) for t in np.percentile(tally.answers, [50, 99, 100])]
        self.rows.append([name, count, round(count / (monotonic() - tally.began)), *times, errors])
        click.echo(dict(zip(HEADER, self.rows[-1], strict=True)))
        return tally

    def judge(self, steady: Tally, memory: list[int]) -> None:
        p99 = float(np.percentile(steady.answers, 99))
        parts = np.array_split(np.asarray(steady.answers), min(60, len(steady.answers)))
        self.timeline = [float(np.percentile(part, 99)) * 1e3 for part in parts]
        self.checks += [
            Check(p99 < P99_TARGET, f"p99 was {p99 * 1e3:.1f} ms"),
            Check(not steady.failures, f"{steady.failures.total()} requests failed"),
        ]
        if self.server:
            # The first half may go on filling the workers' bounded caches.
            flat = memory[-1] <= 1.05 * memory[len(memory) // 2]
            self.checks.append(Check(flat, f"the workers together held {memory} MB in turn"))

    def workers(self) -> list[psutil.Process]:
        return [psutil.Process(pid) for pid in self.server.api_workers()] if self.server else []

    async def sample_memory(self, seconds: float) -> list[int]:
        workers, samples = self.workers(), []
        for number in range(7):
            await asyncio.sleep(seconds / 6 if number else 0)
            samples.append(sum(worker.memory_info().rss for worker in workers) // MEGABYTE)
        return samples

    def cpu_seconds(self) -> dict[str, float]:
        groups = {"driver": [psutil.Process()]}
        if self.server:
            groups |= {
                "workers": self.workers(),
                "Redis": [psutil.Process(self.server.pid("redis"))],
            }
        return {name: sum(sum(p.cpu_times()[:2]) for p in group) for name, group in groups.items()}

    def html(self) -> str:
        with page.create_figure(height=3) as figure:
            axes = figure.subplots()
            axes.plot(np.linspace(0, 100, len(self.timeline)), self.timeline)
            axes.set(xlabel="Share of the steady phase, %", ylabel="p99, ms", ylim=(0, None))
        checks = [("passed" if passed else "FAILED", finding) for passed, finding in self.checks]
        return page.render_page(
            "Load test",
            page.render_table(
                HEADER, [[f"{v:g}" if isinstance(v, float) else v for v in r] for r in self.rows]
            ),
            page.render_section("Checks", page.render_table(["Outcome", "Finding"], checks)),
            page.render_section(
                "Latency", page.render_image(figure, "The 99th percentile through the run")
            ),
            *map(page.render_paragraph, self.notes),
        )


def run_locust(url: str, key: str, sessions: int, think: float, seconds: float) -> int:
    options = {"host": url, "users": sessions, "spawn-rate": 100, "run-time": round(seconds)}
    options |= {"think": think, "html": REPORTS / "locust.html"}
    command = [sys.executable, "-m", "locust", "-f", "docker/load/locustfile.py", "--headless"]
    flags = ["--only-summary", *(f"--{name}={value}" for name, value in options.items())]
    return subprocess.call([*command, *flags], env=os.environ | {"STEELYARD_ADMIN_KEY": key})


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--url", help="A running service, whose key is in STEELYARD_ADMIN_KEY.")
@click.option("--light", is_flag=True, help="Use the light driver in place of Locust.")
@click.option("--sessions", type=int, help="Open at once.  [default: 1,000; light: 20,000]")
@click.option("--think", type=float, help="Seconds over an item.  [default: 2; light: 20]")
@click.option("--seconds", type=float, help="How long to go on.  [default: 90; light: 300]")
@click.option("--workers", default=2)
@click.option("--calibrate/--no-calibrate", default=True, help="Light: end with a calibration.")
def main(
    url: str | None,
    light: bool,
    sessions: int | None,
    think: float | None,
    seconds: float | None,
    workers: int,
    calibrate: bool,
) -> None:
    REPORTS.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        server = None if url else stack.enter_context(Server(workers=workers))
        target = (
            (server.url, server.admin_key) if server else (url, os.environ["STEELYARD_ADMIN_KEY"])
        )
        if not light:
            status = run_locust(*target, sessions or 1_000, think or 2, seconds or 90)
            click.echo(f"The report is {REPORTS / 'locust.html'}")
            sys.exit(status)
        run = Run(*target, server, sessions or 20_000)
        asyncio.run(run.measure(think or 20, seconds or 300, calibrate))
    (REPORTS / "light.html").write_text(run.html())
    for passed, finding in run.checks:
        click.echo(f"{'passed' if passed else 'FAILED'}: {finding}")
    click.echo("\n".join([*run.notes, f"The report is {REPORTS / 'light.html'}"]))
    sys.exit(not all(check.passed for check in run.checks))


if __name__ == "__main__":
    main()
