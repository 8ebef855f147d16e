"""No sequence of unforced uploads loses content or calibration."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.flows import ok
from tests.inprocess import run_queued_jobs
from tests.uploading import (
    BANK,
    CAPITALS,
    DRILL_NOUNS,
    SCIENCE,
    SIMILAR_NOUNS,
    apply_estimates,
    build_drills,
    build_moodle_xml,
    build_sheet,
    get_keyed_text,
    read_items,
    rekey_item,
    send_upload,
    upload_file,
)

QUESTIONS = CAPITALS + SCIENCE
PARAMETERS = ("a", "b", "b_se", "b_sd", "answers")
# Each stem starts with "Wh", so this is one typo in each.
TYPO = ("Wh", "Whh")

question_lists = st.just(CAPITALS) | st.lists(st.sampled_from(QUESTIONS), min_size=1, unique=True)
columns = st.fixed_dictionaries(
    {},
    optional={
        "b": st.sampled_from([0.5, -0.5]),
        "status": st.just("trial"),
        "key": st.sampled_from("AC"),
        "feedback": st.just("Revise."),
    },
)
files = st.one_of(
    st.builds(
        lambda q, c, has_ids: build_sheet(q, has_ids, **c), question_lists, columns, st.booleans()
    ),
    st.builds(build_moodle_xml, question_lists),
    st.builds("id,b\nq0,{0}\nq1,{0}\n".format, st.sampled_from([0.5, 2.5])),
)
methods = st.sampled_from(["PUT", "POST"])
owner_actions = st.sampled_from(["calibrate", "promote", "retire", "withdraw", "rekey"])
steps = st.one_of(
    st.tuples(st.just("file"), st.tuples(files, st.booleans(), methods)),
    st.tuples(st.just("export"), st.tuples(st.integers(0, 20), methods)),
    st.tuples(owner_actions, st.integers(0, 3)),
)


def perform_action(api, service, action, item_id, b):
    """Return the aspects of the item that uploads must preserve from now on."""
    if action in ("calibrate", "promote"):
        name = "bank.calibrated" if action == "calibrate" else "bank.items_promoted"
        apply_estimates(service, [item_id], b, name)
        return {"parameters", "status"}
    if action == "rekey":
        rekey_item(api, item_id, 1)
        run_queued_jobs(service)
        return {"key"}
    if action == "retire":
        ok(api.patch(f"{BANK}/items/{item_id}", json={"status": "retired"}))
    else:
        ok(api.post(f"{BANK}/withdrawals", json={"item": item_id}))
    return {"status"}


def describe_item(item):
    content = item["content"]
    return {
        "question": (content["stem"].replace(*TYPO[::-1]), [o["text"] for o in content["options"]]),
        "feedback": content.get("feedback"),
        "parameters": [item.get(field) for field in PARAMETERS],
        "status": item.get("status", "active"),
        "key": get_keyed_text(item),
    }


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(columns, st.lists(steps, min_size=6, max_size=14))
def test_unforced_uploads_lose_nothing(api, service, first_columns, sequence):
    service.database.call("FLUSHALL")
    upload_file(api, build_sheet(**first_columns))
    protected = {f"q{index}": set() for index in range(4)}
    exports = []
    for number, (action, argument) in enumerate(sequence):
        before = read_items(api)
        exports.append({"items": list(before.values())})
        if action not in ("file", "export"):
            item_id = f"q{argument}"
            protected[item_id] |= perform_action(api, service, action, item_id, number / 7 - 3)
            if action == "rekey" and read_items(api)[item_id].get("b") != before[item_id].get("b"):
                protected[item_id] -= {"parameters", "status"}
            continue
        if action == "file":
            text, has_typo, method = argument
            body = text.replace(*TYPO) if has_typo else text
        else:
            body, method = exports[argument[0] % len(exports)], argument[1]
        response = send_upload(api, body, method)
        after = read_items(api)
        assert response.status_code in (200, 409), response.text
        if response.status_code == 409:
            assert after == before
            continue
        for item_id, item in before.items():
            old, new = describe_item(item), describe_item(after[item_id])
            aspects = {"question", *protected.get(item_id, ())}
            assert {name: new[name] for name in aspects} == {name: old[name] for name in aspects}
            assert old["feedback"] in (None, new["feedback"])
            assert "b" in after[item_id] or "b" not in item
        assert upload_file(api, body, method)["version"] == response.json()["version"]


DRILLS = build_drills(DRILL_NOUNS)
SIMILAR_DRILLS = build_drills(SIMILAR_NOUNS)
UNRELATED_DRILLS = build_drills(["Lehrer", "Zug", "Regen", "Abend"], "Wann kommt ___ {} heute?")


def draw_drills(pool):
    """Either the stored drills with some replaced in position, or any selection."""
    replaced = st.tuples(*(st.sampled_from(pool[index::4]) for index in range(4)))
    return replaced | st.lists(st.sampled_from(pool), min_size=1, unique=True)


# Under its own id, one similar drill is an edit. Only a whole file of them is another unit.
drill_files = st.one_of(
    st.builds(build_sheet, draw_drills(DRILLS + SIMILAR_DRILLS + UNRELATED_DRILLS), st.just(False)),
    st.builds(build_moodle_xml, draw_drills(DRILLS + SIMILAR_DRILLS + UNRELATED_DRILLS)),
    st.builds(build_sheet, st.permutations(UNRELATED_DRILLS) | st.just(SIMILAR_DRILLS)),
)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(2, 4), st.booleans(), st.lists(st.tuples(drill_files, methods), max_size=5))
def test_unforced_uploads_of_drills_lose_nothing(api, service, drill_count, has_ids, uploads):
    service.database.call("FLUSHALL")
    added = upload_file(api, build_sheet(DRILLS[:drill_count], has_ids))["added"]
    for index, item_id in enumerate(added):
        apply_estimates(service, [item_id], index / 7)
    for body, method in uploads:
        before = read_items(api)
        response = send_upload(api, body, method)
        after = read_items(api)
        assert response.status_code in (200, 409), response.text
        assert response.status_code == 200 or after == before
        for item_id, item in before.items():
            assert describe_item(after[item_id]) == describe_item(item)
