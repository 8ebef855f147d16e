"""Real gunicorn workers and a real Redis, with requests in parallel."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.flows import (
    answer,
    exported,
    make_bank,
    make_test,
    ok,
    rasch_items,
    record,
    refused,
    send,
    start,
    take,
)
from tests.harness import RedisServer, Server, wait_until


def at_once(work, values, threads=20):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, values))


def test_one_answer_sent_twenty_times_counts_once(server):
    api = server.client
    make_bank(api, name="twenty")
    make_test(api, "twenty", "twenty", stop={"max_items": 2})
    session = start(api, "twenty")
    replies = at_once(lambda _: answer(api, session, score=1), range(20))
    assert all(reply == replies[0] for reply in replies)
    assert replies[0]["answered"] == 1
    statuses = at_once(lambda n: send(api, replies[0], score=n % 2).status_code, range(20))
    assert Counter(statuses) == {200: 10, 409: 10}
    assert sum(item["count"] for item in ok(api.get("/v1/tests/twenty/exposure"))["items"]) == 2
    path = f"/v1/banks/twenty/items/{session['next_item']['id']}"
    wait_until(lambda: "rating" in ok(api.get(path)))
    assert ok(api.get(path))["rating"]["answers"] == 1


def test_the_cap_holds_on_the_first_item_of_concurrent_starts(server):
    api = server.client
    make_bank(api, name="crowd")
    make_test(api, "crowd", "crowd", selection={"top": 1, "max_exposure": 0.2})
    firsts = Counter(at_once(lambda _: start(api, "crowd")["next_item"]["id"], range(2000)))
    assert max(firsts.values()) == 400


def test_concurrent_starts_of_one_examinee_or_one_key_give_one_session(server):
    api = server.client
    make_bank(api, name="once")
    make_test(api, "once", "once")
    assert len(set(at_once(lambda _: start(api, "once", examinee="e")["id"], range(20)))) == 1

    def keyed(_):
        return ok(api.post("/v1/tests/once/sessions", headers={"Idempotency-Key": "k"}), 201)["id"]

    assert len(set(at_once(keyed, range(20)))) == 1
    assert len(exported(api, "once")) == 2


def test_concurrent_edits_all_land(server):
    api = server.client
    make_bank(api, rasch_items(20), "edited")
    at_once(lambda n: ok(api.patch(f"/v1/banks/edited/items/q{n}", json={"a": 2})), range(20))
    assert ok(api.get("/v1/banks/edited"))["version"] == 21
    assert {item["a"] for item in ok(api.get("/v1/banks/edited/items"))["items"]} == {2}


def test_two_instances_serve_one_session(api, service):
    settings = {"redis_url": service.settings.redis_url, "admin_key": service.settings.admin_key}
    with Server(workers=1, **settings) as other:
        make_bank(api)
        make_test(api, selection={"max_exposure": 1}, stop={"max_items": 10})
        alone, shared = take(api, start(api, seed=7)), start(other.client, seed=7)
        for position in range(1, 11):
            shared = answer((api, other.client)[position % 2], shared, score=position % 2)
    assert shared["result"] == alone["result"]


def test_a_killed_service_resumes_at_the_same_item():
    with Server(workers=1) as server:
        make_bank(server.client)
        make_test(server.client)
        session = answer(
            server.client, answer(server.client, start(server.client), score=1), score=0
        )
        server.kill()
        server.start()
        api = server.client
        assert [ok(api.get(f"/v1/sessions/{session['id']}")) for _ in range(2)] == [session] * 2
        assert [item["count"] for item in ok(api.get("/v1/tests/test/exposure"))["items"]] == [
            1
        ] * 3
        assert len(exported(api)) == 1


def test_a_stopped_store_gives_503_and_the_same_request_later_counts_once():
    with (
        RedisServer("appendonly yes", "appendfsync always") as redis,
        Server(workers=1, redis_url=redis.url) as server,
    ):
        api = server.client
        make_bank(api)
        make_test(api)
        session = start(api)
        redis.kill()
        response = send(api, session, score=1)
        refused(response, 503)
        assert response.headers["Retry-After"] == "1"
        refused(api.get("/readyz"), 503)
        redis.start()
        wait_until(lambda: send(api, session, score=1).status_code == 200)
        assert len(record(api, answer(api, session, score=1))["steps"]) == 1
