import re

import pytest

from steelyard.api import declared_routes
from steelyard.app.auth.authentication import KEY_CHECK_SECONDS
from steelyard.app.service import Service
from steelyard.server.application import build_app
from tests.flows import choice_items, make_bank, make_test, new_key, ok, refused, start, take
from tests.inprocess import client_of

ROUTES = [route for route in declared_routes() if route.access != "public"]
BODIES = {
    "respond": {"item": "q1", "score": 1},
    "withdraw_item": {"item": "q1"},
    "correct_item": {"item": "q1", "action": "drop"},
    "score_responses": {"responses": []},
    "add_items": {"items": [{"id": "q1", "b": 9}]},
    "define_test": {"bank": "bank"},
}


@pytest.fixture
def owned(api):
    """One tenant's things, by the name of their path parameter."""
    make_bank(api, choice_items())
    make_test(api, stop={"max_items": 2})
    session = take(api, start(api, examinee="private-name"))
    job = ok(api.post("/v1/banks/bank/corrections", json={"item": "q0", "action": "drop"}), 202)
    return {
        "bank": "bank",
        "test": "test",
        "item": "q1",
        "examinee": "private-name",
        "session": session["id"],
        "job": job["id"],
        "key": new_key(api)["id"],
        "token": session["launch_url"].rpartition("/")[2],
    }


def call(client, route, owned):
    path = re.sub(r"\{(\w+)\}", lambda name: owned.get(name[1], "x"), route.path)
    return client.request(route.method, path, json=BODIES.get(route.handler.__name__, {}))


def test_only_status_and_reference_need_no_key():
    public = {route.path for route in declared_routes() if route.access == "public"}
    assert public == {"/healthz", "/readyz", "/openapi.yaml", "/docs"}


def test_every_route_refuses_no_key_a_wrong_key_and_an_examinees_token(app, owned):
    for key in (None, "sy_wrong", owned["token"], owned["token"].partition(".")[2]):
        client = client_of(app, key)
        for route in ROUTES:
            assert call(client, route, owned).status_code == 401, route.path


def test_a_deliver_key_can_only_run_sessions(app, api, owned):
    client = client_of(app, new_key(api, "deliver")["key"])
    responses = {route.handler.__name__: call(client, route, owned) for route in ROUTES}
    allowed = {name for name, response in responses.items() if response.status_code != 403}
    sessions = {"start_session", "get_session", "respond", "finish_session"}
    assert allowed == {*sessions, "get_learner", "measure_texts"}
    for name in allowed:
        assert not re.search(r'"(key|feedback|b|trial)":', responses[name].text)


def test_no_route_reaches_another_tenants_data(app, api, owned):
    paths = ["/v1/banks/bank/export", "/v1/tests/test", "/v1/tests/test/responses.csv", "/v1/jobs"]
    before = [api.get(path).text for path in paths]
    stranger = client_of(app, new_key(api, tenant="other")["key"])
    for route in ROUTES:
        response = call(stranger, route, owned)
        if re.search(r"\{(bank|test|session|job|key)\}", route.path):
            assert response.status_code in (404, 422), (route.method, route.path)
        elif response.is_success:
            assert not any(owned[name] in response.text for name in ("session", "job", "key"))
    assert [api.get(path).text for path in paths] == before
    assert make_bank(stranger)["version"] == 1


def test_only_the_admin_key_makes_another_tenants_key(app, api):
    manager = client_of(app, new_key(api, tenant="school")["key"])
    refused(manager.post("/v1/keys", json={"scope": "manage", "tenant": "default"}), 403)
    assert new_key(manager, "deliver")["tenant"] == "school"


def test_keys_are_stored_hashed_and_revoked_on_every_worker(api, service, clock):
    key = new_key(api)
    stored = b"".join(service.database.call("HGETALL", "{steelyard}:keys"))
    assert key["id"].encode() in stored
    assert key["key"].encode() not in stored
    assert "key" not in ok(api.get("/v1/keys"))["items"][0]
    other_worker = Service(service.settings, clock)
    client = client_of(build_app(other_worker), key["key"])
    ok(client.get("/v1/banks"))
    ok(api.delete(f"/v1/keys/{key['id']}"), 204)
    clock.advance(KEY_CHECK_SECONDS)
    refused(client.get("/v1/banks"), 401)
    other_worker.database.close()
