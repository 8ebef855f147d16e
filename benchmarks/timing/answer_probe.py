"""Another tenant's examinee, who answers continuously while a request is served."""

import multiprocessing
from contextlib import closing
from typing import NamedTuple

from benchmarks.timing.stopwatch import cpu_seconds
from tests.flows import make_bank, make_test, new_key, start, take
from tests.harness.server import Server

PAUSE_SECONDS = 0.005


class Hold(NamedTuple):
    """The CPU time of the HTTP worker and of Redis during the slowest concurrent answer."""

    name: str
    status: int
    worker_ms: int
    redis_ms: int
    total_ms: int


def answer_continuously(server: Server, key, pids, connection):
    """Send the worst (total, worker, Redis) seconds whenever `connection` asks for them."""
    started_at, worst = [], [(0, 0, 0)]

    def start_timing(_):
        if connection.poll(PAUSE_SECONDS):
            connection.recv()
            connection.send(worst[0])
            worst[0] = (0, 0, 0)
        started_at[:] = map(cpu_seconds, pids)

    def stop_timing(_):
        used = [cpu_seconds(pid) - before for pid, before in zip(pids, started_at, strict=True)]
        worst[0] = max(worst[0], (sum(used), *used))

    with closing(server.client_for(key)) as client:
        make_bank(client)
        make_test(client, stop={"max_items": 30})
        take(client, start(client))  # untimed, to load its own bank
        client.event_hooks = {"request": [start_timing], "response": [stop_timing]}
        while True:
            take(client, start(client))


class AnswerProbe:
    """The examinee is a process, so that building a large request here does not delay it."""

    def __init__(self, server):
        self.server, self.api, self.holds = server, server.client, []
        pids = [*server.api_workers(), server.pid("redis")]
        key = new_key(self.api, tenant="examinee")["key"]
        context = multiprocessing.get_context("fork")
        self._connection, remote = context.Pipe()
        self._process = context.Process(
            target=answer_continuously, args=(server, key, pids, remote)
        )

    def __enter__(self):
        self._process.start()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()

    def send(self, method, url, variant="", *, rule=None, **request):
        """Send a request and record its hold. `rule` names it in place of `url`."""
        self._collect_worst()
        response = self.api.request(method, url, **request)
        total, worker, redis = (round(1000 * seconds) for seconds in self._collect_worst())
        name = ", ".join(filter(None, [f"{method} {rule or url}", variant]))
        self.holds.append(Hold(name, response.status_code, worker, redis, total))
        return response

    def _collect_worst(self):
        self._connection.send(None)
        if not self._connection.poll(300):
            raise TimeoutError("The examinee's process has failed, or waited 300 s for an answer.")
        return self._connection.recv()
