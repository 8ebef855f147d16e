"""Every HTTP operation, in an order in which each finds what it needs."""

from benchmarks.pages import LENGTH
from benchmarks.timing.inputs import RECORDS, platform, table
from benchmarks.timing.stopwatch import REPEATS
from tests.cat_platforms import BASE, Run, Strict, create_section
from tests.flows import answer, make_bank, make_test, new_key, ok, refused, send, start, take
from tests.harness import wait_until

BANK, TEST, SESSION = "/v1/banks/{bank}", "/v1/tests/{test}", "/v1/sessions/{session}"


def reading(watch, inputs):
    for path in (
        *("/healthz", "/readyz", "/metrics", "/openapi.yaml", "/docs", "/v1/keys", "/v1/audit"),
        *("/v1/banks", BANK, f"{BANK}/items", f"{BANK}/items/{{item}}", f"{BANK}/trials"),
        *("/v1/tests", TEST, f"{TEST}/exposure", f"{TEST}/sessions", "/v1/examinees/{examinee}"),
        *(f"{TEST}/results.csv", f"{TEST}/responses.csv"),
        *(SESSION, f"{SESSION}/record", f"{SESSION}/replay"),
    ):
        watch.call(f"GET {path}")
    for form in ("json", "csv"):
        watch.call(f"GET {BANK}/export", params={"format": form}, variant=form.upper())
    responses = [{"item": f"q{n}", "score": n % 2} for n in range(LENGTH * inputs.scale)]
    watch.call(f"POST {BANK}/scores", {"responses": responses})


def sessions(watch, inputs):
    api = watch.api
    watch.call(f"POST {TEST}/sessions", {})
    running = [answer(api, start(api, examinee=f"p{n}"), score=1) for n in range(REPEATS)]
    own = {"session": lambda n: running[n]["id"]}
    pending = [{"item": session["next_item"]["id"], "score": 1} for session in running]
    watch.call(f"POST {SESSION}/responses", pending.__getitem__, **own)
    watch.call(f"POST {SESSION}/finish", **own)
    watch.call(f"POST {SESSION}/void", {"reason": "Timing"}, **own)
    watch.call(f"DELETE {SESSION}", **own)
    watch.call("DELETE /v1/examinees/{examinee}", examinee=lambda n: f"e{n + 1}")


def controls(watch, inputs):
    api = watch.api
    make_test(api, "timed", stop={"max_items": LENGTH}, timing={"test_seconds": 3_600})
    names = {"test": "timed", "session": start(api, "timed")["id"], "times": 1}
    for path in (SESSION, TEST):
        watch.call(f"POST {path}/pause", {}, **names)
        watch.call(f"POST {path}/resume", {}, **names)
        watch.call(f"POST {path}/add-time", {"seconds": 60}, **names)
    ok(api.post(f"/v1/sessions/{names['session']}/finish"))
    watch.call(f"POST {SESSION}/reopen", {}, **names)

    make_test(api, "late", stop={"max_items": LENGTH}, timing={"item_seconds": 1})
    late = start(api, "late")
    wait_until(lambda: ok(api.get(f"/v1/sessions/{late['id']}"))["answered"])
    refused(send(api, late, score=1), 409)
    watch.call(f"POST {SESSION}/accept", {"position": 1}, session=late["id"], times=1)


def versions(watch, inputs):
    make_bank(watch.api, inputs.items, "versioned")
    for number in range(3):
        ok(watch.api.patch("/v1/banks/versioned/items/q0", json={"b": number / 10}))
    watch.call(f"GET {BANK}/versions", bank="versioned")
    watch.call(f"POST {BANK}/restore", {"version": 1}, bank="versioned", times=1)
    watch.call(f"DELETE {BANK}/versions", bank="versioned", times=1)
    watch.command("bank versions", "versioned")
    watch.command(
        "bank restore", "versioned", ok(watch.api.get("/v1/banks/versioned"))["version"] - 1
    )


def practice(watch, inputs):
    # Practice may not share keyed items with a scored test.
    make_bank(watch.api, [{"id": item["id"], "b": item["b"]} for item in inputs.items], "practice")
    stop = {"max_items": LENGTH * inputs.scale}
    make_test(watch.api, "practice", "practice", mode="practice", stop=stop)
    take(watch.api, start(watch.api, "practice", examinee="learner"))
    for path in ("learners", "history"):
        watch.call(f"GET {TEST}/{path}/{{examinee}}", test="practice", examinee="learner")


def cat_binding(watch, inputs):
    api, definition = watch.api, Strict().section({"test": "test"})
    grant = {"grant_type": "client_credentials"}
    watch.call("POST /oauth/token", data=grant, auth=("admin", watch.server.admin_key))
    sections = f"{BASE}/sections"
    watch.call(f"POST {sections}", definition)
    made = [create_section(api, definition) for _ in range(REPEATS)]
    ids, section = [path.rpartition("/")[2] for path in made], f"{sections}/{{section}}"
    watch.names["section"] = ids[0]
    watch.call(f"GET {section}")
    watch.call(f"POST {section}/sessions", Strict().session())
    runs = [Run(api, made[0]) for _ in range(REPEATS)]
    session, own = f"{section}/sessions/{{session}}", {"session": lambda n: runs[n].id}
    watch.call(f"POST {session}/results", lambda n: runs[n].report(1), **own)
    watch.call(f"DELETE {session}", **own)
    watch.call(f"DELETE {section}", section=ids.__getitem__)


def jobs(watch, inputs):
    watch.job(f"POST {TEST}/simulations", {"examinees": inputs.examinees, "seed": 1})
    watch.job("POST /v1/conjoint-checks", inputs.responses())
    watch.names["job"] = watch.job(f"POST {BANK}/health", {})
    for route in ("GET /v1/jobs", "GET /v1/jobs/{job}", "GET /v1/jobs/{job}/report"):
        watch.call(route)
    # Before the calibration, which may leave no item on trial.
    trials = ok(watch.api.get("/v1/banks/bank/trials"))["items"]
    promoted = {"items": [trial["id"] for trial in trials if trial["answers"]], "force": True}
    watch.call(f"POST {BANK}/promotions", promoted, times=1)
    proposal = watch.job(f"POST {BANK}/calibrations", {})
    watch.call(f"POST {BANK}/calibrations/{{job}}/apply", {}, job=proposal, times=1)
    first = ok(watch.api.get(f"/v1/sessions/{watch.names['session']}/record"))["steps"][0]
    watch.job(f"POST {BANK}/corrections", {"item": first["item"], "action": "drop"})
    started = ok(watch.api.post("/v1/tests/test/simulations", json={}), 202)
    watch.call("POST /v1/jobs/{job}/cancel", job=started["id"], times=1)


def prediction(watch, inputs):
    predictor, scale = "/v1/predictors/{predictor}", f"{BANK}/text-scale"
    watch.job(f"PUT {predictor}", table(inputs.rows), params={"target": "b"})
    for path in ("/v1/predictors", predictor, f"{predictor}/model"):
        watch.call(f"GET {path}")
    watch.call(f"POST {predictor}/predictions", {"items": [{"features": r} for r in inputs.rows]})
    watch.call(f"DELETE {predictor}", times=1)
    watch.call("POST /v1/texts/measure", {"texts": [row["text"] for row in inputs.passages]})
    texts = [{"text": row["text"], "difficulty": row["b"]} for row in inputs.passages]
    watch.call(f"PUT {scale}", {"texts": texts})
    watch.call(f"GET {scale}")
    watch.call(f"DELETE {scale}", times=1)


def editing(watch, inputs):
    api, item = watch.api, f"{BANK}/items/{{item}}"
    watch.call(f"PUT {BANK}", {"items": inputs.items}, bank=lambda n: f"copy{n}", times=3)
    watch.call(f"DELETE {BANK}", bank=lambda n: f"copy{n}", times=3)
    watch.call(f"PATCH {BANK}", lambda n: {"population": {"mean": n / 100, "sd": 1}})
    watch.call(f"PATCH {item}", lambda n: {"b": n / 100})
    watch.call(f"POST {BANK}/items", lambda n: {"items": [{"id": f"added{n}", "b": 0}]})
    watch.call(f"POST {BANK}/withdrawals", lambda n: {"item": f"added{n}"})

    def after_an_edit(n):
        ok(api.patch("/v1/banks/bank/items/q0", json={"b": 1 + n / 100}))
        return {}

    watch.call(f"POST {TEST}/sessions", after_an_edit, variant="first after an edit")
    watch.call(
        f"PUT {TEST}", lambda n: {"bank": "bank", "stop": {"max_items": LENGTH + n}}, test="other"
    )


def access(watch, inputs):
    watch.call("POST /v1/keys", {"scope": "deliver"})
    watch.call("DELETE /v1/keys/{key}", key=lambda n: new_key(watch.api)["id"])
    own, path = {"platform": lambda n: f"timed{n}"}, "/v1/lti/platforms/{platform}"
    first = RECORDS * inputs.scale
    watch.call(f"PUT {path}", lambda n: platform(inputs.receiver, first + n), **own)
    watch.call(f"GET {path}", **own)
    watch.call(f"DELETE {path}", **own)
    for route in ("GET /v1/lti/platforms", "GET /v1/lti/tool"):
        watch.call(route)
    watch.call("POST /v1/lti/tool/rotate", times=1)
    watch.call("POST /v1/lti/invitations", {"platform": "invited"})


def webhooks(watch, inputs):
    path = "/v1/webhooks/{webhook}"
    watch.call(f"PUT {path}", lambda n: {"url": f"{inputs.receiver.url}/{n}"})
    for route in ("GET /v1/webhooks", f"GET {path}", f"POST {path}/ping"):
        watch.call(route)
    failed = inputs.fail_deliveries("http")
    watch.call("GET /v1/deliveries", params={"status": "failed"})
    watch.call("DELETE /v1/deliveries/{delivery}", delivery=lambda n: failed.pop())
    watch.call("POST /v1/deliveries/{delivery}/retry", delivery=lambda n: failed.pop())
    watch.call("POST /v1/deliveries/retry", times=1)
    await_deliveries(watch.api)
    watch.call(f"DELETE {path}", times=1)


def await_deliveries(api):
    wait_until(lambda: not ok(api.get("/v1/deliveries?status=pending&limit=1"))["items"])


def deleting(watch, inputs):
    watch.call(f"DELETE {TEST}", params={"force": True}, times=1, variant="with its sessions")


STAGES = (
    *(reading, sessions, controls, versions, practice, cat_binding),
    *(jobs, prediction, editing, access, webhooks),
)
