"""The largest legal input of each kind, and malformed and oversized input for every route."""

import base64
import re

import orjson

from steelyard.api import declared_routes
from steelyard.api.cat import operations
from steelyard.api.routing import LARGE_BODY, SMALL_BODY
from steelyard.app.service import Service
from steelyard.server.application import build_app
from steelyard.settings import Settings
from tests.adaptive.tight_blueprint import build_tight_blueprint
from tests.flows import choice_items, make_bank, make_test, ok, rasch_items, start

_JSON = {"Content-Type": "application/json"}
_MAX_TEXT = 8_000_000


def put_bank(probe, name, items, variant):
    body = orjson.dumps({"items": items})
    rule = "/v1/banks/{bank}"
    ok(probe.send("PUT", f"/v1/banks/{name}", variant, rule=rule, content=body, headers=_JSON))


def take_test(probe, name, variant, answer_count, **design):
    """Define a test on the bank `name`, start it in a cold worker, and answer."""
    path, body = f"/v1/tests/{name}", {"bank": name, **design}
    ok(probe.send("PUT", path, variant, rule="/v1/tests/{test}", json=body))
    rule = "/v1/tests/{test}/sessions"
    session = ok(probe.send("POST", f"{path}/sessions", variant, rule=rule, json={}), 201)
    for index in range(answer_count):
        body = {"item": session["next_item"]["id"], "score": index % 2}
        url, rule = f"/v1/sessions/{session['id']}/responses", "/v1/sessions/{session}/responses"
        session = ok(probe.send("POST", url, variant, rule=rule, json=body))
    return session


def sign_in(probe):
    """Sign in to the console, and return the token of its forms."""

    def read_token(url):
        return re.search(r'name="form_token" value="(\w+)"', probe.api.get(url).text)[1]

    form = {"key": probe.server.admin_key, "form_token": read_token("/console/sign-in")}
    probe.api.post("/console/sign-in", data=form)
    return read_token("/console/upload")


def iterate_routes(probe, **names):
    """Yield the method, rule and URL of every route, with `names` as its parameters."""
    app = build_app(Service(Settings(redis_url=probe.server.redis_url)))
    for rule in app.url_map.iter_rules():
        template = re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule)
        url = re.sub(r"\{(\w+)\}", lambda match: names.get(match[1], "1"), template)
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
            yield method, template, url


def send_tight_blueprint(probe, _):
    items, design = build_tight_blueprint()
    make_bank(probe.api, items, "tight")
    take_test(probe, "tight", "tight blueprint", 30, **design)


def send_large_bank(probe, item_count):
    variant = f"{item_count:,} items"
    items = [
        {**item, "a": 0.5 + index % 97 / 60, "tags": {"topic": f"t{index % 5}"}}
        for index, item in enumerate(rasch_items(item_count))
    ]
    put_bank(probe, "large", items, variant)
    session = take_test(probe, "large", variant, 3)
    sign_in(probe)
    names = {"bank": "large", "test": "large", "session": session["id"], "item": "q0"}
    for method, rule, url in iterate_routes(probe, **names, format="csv", kind="results"):
        if method == "GET":
            probe.send(method, url, variant, rule=rule)
    probe.send("PATCH", "/v1/banks/large/items/q0", variant, json={"b": 0})
    probe.send("POST", "/v1/tests/large/sessions", f"{variant}, after an edit")
    take_test(probe, "large", f"{variant}, practice", 0, mode="practice")
    probe.send("DELETE", "/v1/tests/large", variant, params={"force": True})
    probe.send("DELETE", "/v1/banks/large", variant, params={"force": True})


def send_large_content(probe, _):
    (item,) = choice_items(2)[:1]
    image = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(_MAX_TEXT * 3 // 4 - 100)).decode()
    stems = {
        "image": f"![Figure](data:image/png;base64,{image})",
        "prose": "A sentence of a long reading passage.\n\n" * (_MAX_TEXT // 40),
    }
    for name, stem in stems.items():
        variant, content = f"8 MB of {name}", {**item["content"], "stem": stem}
        items = [
            {**item, "id": f"q{n}", "content": {**content, "feedback": f"{n}"}} for n in range(15)
        ]
        put_bank(probe, name, items, f"15 items with {variant}")
        session = take_test(probe, name, variant, 0, stop={"max_items": 2})
        probe.send("GET", session["launch_url"], variant, rule="/play/{ticket}")
        probe.send("GET", f"/v1/banks/{name}/export", variant)


def send_large_jobs(probe, _):
    make_bank(probe.api, name="jobs")
    make_test(probe.api, "jobs", "jobs")
    header = ",".join(f"q{index}" for index in range(200)).encode() + b"\n"
    rows = b"0,1," * 99 + b"1,1\n" + b"1,0," * 99 + b"0,0\n"
    limits = {route.path: route.max_body for route in declared_routes() if route.method != "GET"}
    for rule, query in (
        ("/v1/tests/{test}/simulations", {}),
        ("/v1/conjoint-checks", {}),
        ("/v1/predictors/{predictor}", {"target": "q0"}),
    ):
        table = header + rows * (limits[rule] // len(rows) - 2)
        method = "PUT" if query else "POST"
        url = rule.format(test="jobs", predictor="jobs")
        response = probe.send(method, url, "largest table", rule=rule, content=table, params=query)
        if response.status_code == 202:
            probe.api.post(f"/v1/jobs/{response.json()['id']}/cancel")


def send_malformed_bodies(probe, _):
    """Every route gets as many JSON objects as fit its limit, and then one byte too many."""
    make_bank(probe.api, choice_items(), "small")
    make_test(probe.api, "small", "small")
    session, token = start(probe.api, "small"), sign_in(probe)
    limits = {(route.method, route.path): route.max_body for route in declared_routes()}
    for path, resource in operations.RESOURCES.items():
        rule = operations.BASE + path.replace("<", "{").replace(">", "}")
        limits["POST", rule] = resource.max_body
    limits["POST", "/console/upload"] = LARGE_BODY
    names = {"bank": "small", "test": "small", "session": session["id"], "item": "q0"}
    names |= {"ticket": session["launch_url"].rpartition("/")[2], "tenant": "default"}
    for method, rule, url in iterate_routes(probe, **names):
        if method in ("GET", "DELETE") or rule == "/console/sign-out":
            continue
        limit = limits.get((method, rule), SMALL_BODY)
        body = b'{"items":[' + b"{}," * (limit // 3 - 300) + b"{}]}"
        request = {"content": body, "headers": _JSON}
        if rule == "/console/upload":
            form = {"form_token": token, "bank": "small", "name": "small"}
            request = {"data": form, "files": {"file": ("items.json", body)}}
        elif rule.startswith(("/console", "/play", "/lti", "/oauth")):
            request = {"data": {"form_token": token, "answer": ["a"] * (limit // 9 - 20)}}
        probe.send(method, url, "most values", rule=rule, **request)
        probe.send(method, url, "oversized", rule=rule, content=bytes(limit + 1))


STAGES = (
    send_tight_blueprint,
    send_large_bank,
    send_large_content,
    send_large_jobs,
    send_malformed_bodies,
)
