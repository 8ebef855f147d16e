"""State that requests share. Each test runs a second request at a point of preemption."""

from types import SimpleNamespace

import numpy as np

from steelyard.app import service_time
from steelyard.app.banks import bank_queries
from steelyard.app.item_ratings import live_ratings
from steelyard.formats.banks.questions import moodle
from steelyard.store.banks import ratings
from steelyard.store.connection import topology
from steelyard.store.connection.address import Address
from steelyard.store.service_time import ClockReading
from tests.flows import make_bank


def test_bank_size_is_computed_while_a_plan_is_added(api, service):
    make_bank(api)
    bank = bank_queries.get(service, "default", "bank")
    initial_size = bank.nbytes

    class PreemptedPlan:
        @property
        def nbytes(self):
            bank.plans["other"] = SimpleNamespace(nbytes=0)
            return 7

    bank.plans["preempted"] = PreemptedPlan()
    assert bank.nbytes == initial_size + 7


def test_delayed_refresh_does_not_overwrite_newer_ratings(api, service, monkeypatch):
    make_bank(api)
    rated = live_ratings.of(service, bank_queries.get(service, "default", "bank"))

    def build_changes(revision, answer_count):
        rows = np.zeros(1, ratings.SUMMARY)
        rows["edition"], rows["answers"] = rated.editions[0], answer_count
        return ratings.Changes(revision, {}, rows)

    def read_delayed_changes(*_):
        monkeypatch.setattr(ratings, "read_changes", lambda *_: build_changes(2, 20))
        rated.refresh(service, max_age=0)
        return build_changes(1, 10)

    monkeypatch.setattr(ratings, "read_changes", read_delayed_changes)
    assert rated.refresh(service, max_age=0).answers[0] == 20

    # After a failover, the store's revision can decrease.
    monkeypatch.setattr(ratings, "read_changes", lambda *_: build_changes(1, 5))
    assert rated.refresh(service, max_age=0).answers[0] == 5


def test_concurrent_lookups_of_an_endpoint_return_one_node(monkeypatch):
    """A second node for the same primary would be taken for a failover."""
    address = Address.parse("redis://127.0.0.1:1")
    single, node_class, nodes = topology.Single(address), topology.Node, []

    def create_preempted_node(address, endpoint):
        monkeypatch.setattr(topology, "Node", node_class)
        nodes.append(single.node(endpoint))
        return node_class(address, endpoint)

    monkeypatch.setattr(topology, "Node", create_preempted_node)
    assert [single.node(address.endpoints[0])] == nodes


def test_service_time_is_computed_from_the_validated_reading(service, monkeypatch):
    monkeypatch.setattr(service_time.store, "read_time", lambda _: ClockReading(1000, 0, 60, 1))
    expired = service_time._CachedReading(ClockReading(940, 0, 0, 1), -1e9, -1e9)

    class OverwrittenMemo(dict):
        def __setitem__(self, key, _):
            super().__setitem__(key, expired)

    service.memo = OverwrittenMemo()
    assert service_time.read_time(service).offset == 60


def test_markdown_rules_are_compiled_before_the_parser_is_shared(monkeypatch):
    """A request that saw half-compiled rules would import a question with missing text."""
    parser = moodle._get_markdown_parser.__wrapped__()
    monkeypatch.delattr("markdown_it.ruler.Ruler.__compile__")
    assert parser.render("> *a*") == "<blockquote>\n<p><em>a</em></p>\n</blockquote>\n"
