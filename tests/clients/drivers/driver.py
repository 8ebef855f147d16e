"""Uses the Python client as test_clients.py asks. driver.mjs and driver.php do the same."""

import io

import steelyard_client
from steelyard_client import Client, path, verify_webhook


def journey(client, task):
    name = task["name"]
    dry = client.upload_bank(name, task["csv"].encode(), dry_run=True, tags=["topic", "level"])
    client.put_bank(name, [{"id": "replaced", "b": 0}], force=True)
    client.upload_bank(name, task["gift"].encode(), parameters=task["csv"].encode(), force=True)
    client.upload_bank(name, "id,b,status\nspäre/1,0,retired".encode(), add=True)
    client.define_test(name, {"bank": name, "stop": {"max_items": 6}})
    session = client.start_session(name, seed=5)
    while item := session["next_item"]:
        text = "right" if item["position"] % 3 else "wrong"
        given = {1: {"score": 0}, 2: {"skip": True}}.get(item["position"], {"answer": text})
        session = client.respond(session["id"], item, **given)
    left = client.finish_session(client.start_session(name, "élève")["id"])
    client.export(name, csv := io.BytesIO(), "responses")
    return {
        "tags": dry["items"][0]["tags"],
        "session": session["id"],
        "theta": client.get_session(session["id"])["ability"]["theta"],
        "left": left["stop_reason"],
        "examinees": [entry["examinee"] for entry in client.sessions(name, limit=1)],
        "items": len(list(client.items(name, limit=8))),
        "spare": client.request("GET", path("banks", name, "items", "späre/1"))["status"],
        "versions": [client.get_bank(name)["version"], client.get_test(name)["version"]],
        "csv": csv.getvalue().decode(),
    }


def request(client, task):
    return client.request(
        task["method"], task["path"], task.get("json"), headers=task.get("headers")
    )


def wait(client, task):
    shares = []
    job = client.wait_for_job(task["job"], timeout=task["patience"], progress=shares.append)
    return {"result": job["result"], "last_share": shares[-1]}


def verify(client, task):
    return verify_webhook(task["secret"], task["headers"], task["body"].encode())


def perform(task):
    sleeps = []
    options = {"timeout": task["timeout"], "retries": 3, "backoff": 1, "sleep": sleeps.append}
    with Client(task["url"], task["key"], trust_env=False, **options) as client:
        try:
            outcome = {"value": globals()[task["do"]](client, task)}
        except steelyard_client.SteelyardError as error:
            pointers = [field.pointer for field in getattr(error, "errors", ())]
            outcome = {"error": type(error).__name__, "message": str(error), "pointers": pointers}
    return {**outcome, "sleeps": sleeps}
