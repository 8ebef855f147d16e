"""Times calls, jobs and commands on a running service. Reads Linux's clocks of other processes."""

import resource
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import orjson
import psutil

from tests.flows import ok
from tests.harness import wait_until

REPEATS, ENOUGH_SECONDS = 5, 1.0


class Cost(NamedTuple):
    """Seconds."""

    cpu: float
    wall: float


def cpu_seconds(pid):
    """To the nanosecond, where /proc counts hundredths. The id is clock_getcpuclockid's."""
    return time.clock_gettime(~pid << 3 | 2)


def ended_children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def value_for(number, value):
    return value(number) if callable(value) else value


class Stopwatch:
    """`costs` maps (route or command, variant) to a Cost. `names` fills in paths.

    A body or a part of a path may be a function of the repeat's number. It runs untimed.
    """

    def __init__(self, server, folder):
        self.server, self.api, self.folder = server, server.client, folder
        (self.worker,), self.redis = server.api_workers(), server.pid("redis")
        self.companion = psutil.Process(self.worker).children(recursive=True)[-1].pid
        self.runner = psutil.Process(server.pid("jobs-1"))
        self._idle_children = self.runner.children()
        self.costs, self.names = {}, {}
        self.environment = server.environment | {
            "STEELYARD_URL": server.url,
            "STEELYARD_KEY": server.admin_key,
            "STEELYARD_DATA": str(server.data),
        }

    def call(self, route, body=None, *, variant="", times=REPEATS, **names):
        """Keeps the medians. Returns the last response."""
        request = {name: names.pop(name) for name in ("params", "data", "auth") if name in names}
        method, path = route.split()
        costs = []
        while len(costs) < times and (len(costs) < 3 or sum(c.cpu for c in costs) < ENOUGH_SECONDS):
            parts = {name: value_for(len(costs), value) for name, value in names.items()}
            content = value_for(len(costs), body)
            if not isinstance(content, bytes | None):
                content = orjson.dumps(content)
            url = path.format(**self.names | parts)
            response, cost = self._send(method, url, content=content, **request)
            assert response.is_success, f"{route}: {response.text[:500]}"
            costs.append(cost)
        self.costs[route, variant] = Cost(*map(statistics.median, zip(*costs, strict=True)))
        return response

    def job(self, route, body, **options):
        """Times the call, then its job to the end. Returns the job's id."""
        before, began = self._job_seconds(), time.perf_counter()
        job = self.finished(self.call(route, body, times=1, **options).json()["id"])
        wall = time.perf_counter() - began
        self.costs[route, "the job"] = Cost(self._job_seconds() - before, wall)
        return job

    def finished(self, job):
        def ended():
            found = ok(self.api.get(f"/v1/jobs/{job}"))
            return found["status"] not in ("queued", "running") and found

        found = wait_until(ended, timeout=600)
        assert found["status"] == "finished", found
        return job

    def command(self, name, *arguments, variant="", typed=None):
        """One run: the command's own CPU time, and that of the worker and Redis on its behalf."""
        line = [sys.executable, "-m", "steelyard", *name.split(), *map(str, arguments)]
        before, began = ended_children_seconds() + self._service_seconds(), time.perf_counter()
        done = subprocess.run(
            line, cwd=self.folder, env=self.environment, input=typed, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{name}: {done.stderr}"
        cpu = ended_children_seconds() + self._service_seconds() - before
        self.costs[f"steelyard {name}", variant] = Cost(cpu, time.perf_counter() - began)
        return done.stdout

    def _service_seconds(self):
        return sum(map(cpu_seconds, (self.worker, self.companion, self.redis)))

    def _job_seconds(self):
        """Each job runs in a child, whose CPU time counts once it has ended."""
        wait_until(lambda: self.runner.children() == self._idle_children)
        return sum(self.runner.cpu_times()[:4])

    def _send(self, method, url, **request):
        before, began = self._service_seconds(), time.perf_counter()
        response = self.api.request(method, url, **request)
        return response, Cost(self._service_seconds() - before, time.perf_counter() - began)
