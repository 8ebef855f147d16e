"""Prometheus metrics: what this machine's workers have counted, and what the store holds now."""

import math
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from steelyard.app import jobs
from steelyard.app.service import Service
from steelyard.errors import Unavailable
from steelyard.server.monitoring.counters import Counters
from steelyard.store import outbox
from steelyard.store.banks import bank_store, designs
from steelyard.store.connection.server_info import read_memory_usage
from steelyard.store.keys import BankKeys

# A row of requests holds a count for each of these bounds in seconds, and last their total time.
BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, math.inf)
ANSWERS = ("answers",)


def exposition(service: Service, counters: Counters) -> bytes:
    registry = CollectorRegistry()
    registry.register(_WorkerCollector(counters))
    registry.register(_StoreCollector(service))
    return generate_latest(registry)


class _WorkerCollector(Collector):
    def __init__(self, counters: Counters) -> None:
        self._counters = counters

    def collect(self) -> Iterator[Metric]:
        totals = self._counters.totals()
        answers = totals.pop(ANSWERS)[0]
        yield CounterMetricFamily("steelyard_answers", "Answers recorded, repeats apart.", answers)
        requests = HistogramMetricFamily(
            "steelyard_request_seconds",
            "Time from the start of work on a request to the start of its answer.",
            labels=["method", "route", "status"],
        )
        for labels, row in sorted(totals.items()):
            buckets = zip(map(floatToGoString, BOUNDS), accumulate(row), strict=False)
            requests.add_metric(labels, list(buckets), row[-1])
        yield requests


class _StoreCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._database = service.database

    def collect(self) -> list[Metric]:
        try:
            found = [*self._banks(), *self._jobs(), *self._memory()]
        except Unavailable:
            found = []
        up = GaugeMetricFamily("steelyard_store_up", "Whether Redis answered.", int(bool(found)))
        return [up, *found]

    def _banks(self) -> Iterator[Metric]:
        by_bank = ["tenant", "bank"]
        active = GaugeMetricFamily("steelyard_active_sessions", "Open sessions.", labels=by_bank)
        events = GaugeMetricFamily(
            "steelyard_outbox_events", "Events that await the worker.", labels=by_bank
        )
        breaches = CounterMetricFamily(
            "steelyard_exposure_breaches", "Items given past their cap.", labels=["tenant", "test"]
        )
        every_bank = bank_store.list_all_banks(self._database)
        for tenant, name, keys in every_bank:
            work = outbox.peek_pending_work(self._database, keys, 0.0, 0)
            active.add_metric([tenant, name], work.open_sessions)
            events.add_metric([tenant, name], work.events)
        for tenant in {bank.tenant for bank in every_bank}:
            for name, test in designs.read_test_index(self._database, tenant).items():
                used = map(BankKeys, test["tags"])
                forced = (
                    designs.read_test_totals(self._database, keys, test["uid"])[1] for keys in used
                )
                breaches.add_metric([tenant, name], sum(forced))
        yield from (active, events, breaches)

    def _jobs(self) -> Iterator[Metric]:
        depth = GaugeMetricFamily("steelyard_jobs", "Jobs that have not ended.", labels=["status"])
        statuses = [job.status for job in jobs.open_jobs(self._service)]
        for status in ("queued", "running"):
            depth.add_metric([status], statuses.count(status))
        yield depth

    def _memory(self) -> Iterator[Metric]:
        used = GaugeMetricFamily("steelyard_store_used_bytes", "Memory in use.", labels=["shard"])
        limit = GaugeMetricFamily("steelyard_store_limit_bytes", "maxmemory.", labels=["shard"])
        for node in self._database.primaries():
            for gauge, value in zip((used, limit), read_memory_usage(node), strict=True):
                gauge.add_metric([node.name], value)
        yield from (used, limit)
