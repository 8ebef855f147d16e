from steelyard.app.runtime import maintenance
from tests.flows import drain, make_bank, make_test, start, take


def test_a_failing_consumer_loses_nothing_and_holds_up_no_other(api, service, monkeypatch, caplog):
    seen = {"steady": [], "flaky": []}

    def consumer(name):
        return lambda _, batch: seen[name].extend(event.session.id for event in batch.events)

    def broken(*_):
        raise RuntimeError("out of order")

    monkeypatch.setattr(maintenance, "CONSUMERS", {"flaky": broken, "steady": consumer("steady")})
    make_bank(api)
    make_test(api, stop={"max_items": 1})
    ids = [take(api, start(api))["id"] for _ in range(3)]
    drain(service)
    assert seen == {"steady": ids, "flaky": []}
    assert "out of order" in caplog.text

    maintenance.CONSUMERS["flaky"] = consumer("flaky")
    service.memo.clear()
    drain(service)
    assert seen == {"steady": ids, "flaky": ids}
    assert service.database.call("XLEN", f"{{{ids[0][:12]}}}:outbox") == 0
