import json
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from steelyard.app.auth import rate_limits
from steelyard.app.service import Service
from steelyard.errors import RateLimited
from steelyard.server.application import build_app
from steelyard.settings import Settings
from tests.harness import free_port, wait_until


def metric(text, name, **labels):
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_metrics_add_up_across_workers_and_logs_keep_no_secrets(server):
    name = f"watched-{secrets.token_hex(3)}"
    items = [{"id": f"private-item-{n}", "b": n / 10} for n in range(9)]
    server.client.put(f"/v1/banks/{name}", json={"items": items}).raise_for_status()
    server.client.put(f"/v1/tests/{name}", json={"bank": name}).raise_for_status()
    before = server.client.get("/metrics").text

    def answer_twice(number):
        with server.client_for(server.admin_key) as client:
            session = client.post(f"/v1/tests/{name}/sessions").json()
            for _ in range(2):
                response = client.post(
                    f"/v1/sessions/{session['id']}/responses",
                    json={"item": session["next_item"]["id"], "score": 1},
                    headers={"X-Request-Id": f"{name}-{number}"},
                )
            assert response.headers["X-Request-Id"] == f"{name}-{number}"
            return session["id"]

    with ThreadPoolExecutor(8) as threads:
        ids = list(threads.map(answer_twice, range(24)))
    after = server.client.get("/metrics").text

    def growth(name, **labels):
        return metric(after, name, **labels) - metric(before, name, **labels)

    route = "/v1/sessions/{session}/responses"
    assert growth("steelyard_answers_total") == 24
    assert growth("steelyard_request_seconds_count", route=route, status="200") == 48
    assert metric(after, "steelyard_active_sessions", bank=name) == 24
    assert f'steelyard_exposure_breaches_total{{tenant="default",test="{name}"}} 0' in after
    assert 'steelyard_jobs{status="queued"}' in after

    wait_until(lambda: server.log.count(f'"request_id":"{name}-') == 48)
    own = [json.loads(line) for line in server.log.splitlines() if f'"{name}-0"' in line]
    assert [(entry["route"], entry["status"]) for entry in own] == [(route, 200)] * 2
    assert not any(secret in server.log for secret in (server.admin_key, "private-item", *ids))


def test_metrics_need_an_operators_key_and_outlive_the_store(redis_url):
    def client_of(url):
        settings = Settings(url, admin_key="admin", metrics_key="scraper", log_requests=False)
        return build_app(Service(settings)).test_client()

    def bearing(key):
        return {"Authorization": f"Bearer {key}"}

    client = client_of(redis_url)
    manager = client.post("/v1/keys", json={"scope": "manage"}, headers=bearing("admin")).json[
        "key"
    ]
    keys = ("", "wrong", manager, "scraper", "admin")
    statuses = [client.get("/metrics", headers=bearing(key)).status_code for key in keys]
    assert statuses == [401, 401, 403, 200, 200]
    assert client.get("/v1/banks", headers=bearing("scraper")).status_code == 401
    cut_off = client_of(f"redis://127.0.0.1:{free_port()}")
    assert "steelyard_store_up 0" in cut_off.get("/metrics", headers=bearing("scraper")).text


def test_a_rate_limit_is_per_key_shared_by_workers_and_renewed(redis_url):
    now = 600.0
    workers = [Service(Settings(redis_url, rate_limit=10), lambda: now) for _ in range(2)]
    for worker in workers * 5:
        rate_limits.check(worker, "busy")
    for worker in workers:
        with pytest.raises(RateLimited, match="10 requests"):
            rate_limits.check(worker, "busy")
    rate_limits.check(workers[0], "quiet")
    now += 60
    rate_limits.check(workers[0], "busy")


def test_past_its_rate_a_key_gets_429(redis_url):
    service = Service(Settings(redis_url, admin_key="admin", rate_limit=2), lambda: 0.0)
    client, headers = build_app(service).test_client(), {"Authorization": "Bearer admin"}
    responses = [client.get("/v1/banks", headers=headers) for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert "Retry-After" in responses[-1].headers
