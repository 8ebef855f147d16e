"""What a platform does, through any httpx client."""

import csv
import io
import math
import random

from steelyard.app.runtime import maintenance


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status):
    assert response.headers["content-type"] == "application/problem+json"
    problem = ok(response, status)
    assert problem["status"] == status
    return problem


def pointers(response):
    return [error["pointer"] for error in refused(response, 422)["errors"]]


def rasch_items(count=200, spread=3.0):
    return [{"id": f"q{i}", "b": spread * (2 * i / (count - 1) - 1)} for i in range(count)]


def choice_items(count=40):
    """Items whose right answer is `a`."""
    options = [{"id": o, "text": f"Option {o}", "feedback": "secret"} for o in "abc"]
    content = {"type": "choice", "options": options, "key": "a", "feedback": "secret"}
    return [{**i, "content": {**content, "stem": f"Stem {i['id']}"}} for i in rasch_items(count)]


def make_bank(api, items=None, name="bank", **settings):
    body = {"items": items or rasch_items(), **settings}
    return ok(api.put(f"/v1/banks/{name}?force=true", json=body))


def make_test(api, name="test", bank="bank", **design):
    return ok(api.put(f"/v1/tests/{name}", json={"bank": bank, **design}))


def start(api, test="test", **body):
    return ok(api.post(f"/v1/tests/{test}/sessions", json=body), 201)


def send(api, session, **response):
    pending = session["next_item"]
    body = {"item": pending["id"], "position": pending["position"], **response}
    return api.post(f"/v1/sessions/{session['id']}/responses", json=body)


def answer(api, session, **response):
    return ok(send(api, session, **response))


def take(api, session, respond=lambda item: {"score": item["position"] % 2}):
    """Answer to the end. `respond` maps the pending item to a response's fields."""
    while session["status"] == "active":
        session = answer(api, session, **respond(session["next_item"]))
    return session


def examinee(theta, items, seed=0):
    """A `respond` that follows the Rasch model."""
    difficulty, draws = {item["id"]: item["b"] for item in items}, random.Random(seed)
    return lambda item: {
        "score": int(draws.random() < 1 / (1 + math.exp(difficulty[item["id"]] - theta)))
    }


def record(api, session):
    return ok(api.get(f"/v1/sessions/{session['id']}/record"))


def exported(api, test="test", kind="results"):
    response = api.get(f"/v1/tests/{test}/{kind}.csv")
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def drain(service):
    """Do the background worker's rounds until nothing is left."""
    while maintenance.run_once(service, survey=True):
        pass


def new_key(api, scope="manage", tenant=None):
    body = {"scope": scope, **({"tenant": tenant} if tenant else {})}
    return ok(api.post("/v1/keys", json=body), 201)
