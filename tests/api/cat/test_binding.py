import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cat_platforms import (
    BASE,
    Run,
    Strict,
    Tao,
    create_section,
    encoded,
    outcomes,
    prior_data,
)
from tests.flows import examinee, make_bank, make_test, new_key, ok, rasch_items, start, take
from tests.inprocess import client_of

ITEMS = rasch_items(60)
DESIGN = {"stop": {"max_items": 12}, "selection": {"max_exposure": 1}}
CODES = {400: "invaliddata", 403: "forbidden", 404: "unknownobject", 405: "invaliddata"}


def failure(response, status):
    info = ok(response, status)
    (minor,) = info["imsx_codeMinor"]["imsx_codeMinorField"]
    assert (info["imsx_severity"], minor["imsx_codeMinorFieldValue"]) == ("error", CODES[status])
    return info["imsx_description"]


def stored_section(api, items=ITEMS, **design):
    make_bank(api, items)
    make_test(api, **DESIGN | design)
    return create_section(api, Strict().section({"test": "test"}))


def usage_data(items):
    statistics = "".join(
        f'<ordinaryStatistic name="{name.upper()}-Parm" context="urn:x">'
        f'<targetObject identifier="{item["id"]}"/><value>{item[name]}</value></ordinaryStatistic>'
        for item in items
        for name in item.keys() - {"id"}
    )
    namespace = "http://www.imsglobal.org/xsd/imsqti_usagedata_v3p0"
    return encoded(f'<usageData xmlns="{namespace}">{statistics}</usageData>')


def names(api, kind):
    return [entry["id"] for entry in ok(api.get(f"/v1/{kind}"))["items"]]


@pytest.mark.parametrize("platform", [Strict, Tao])
@pytest.mark.parametrize("pool", ["stored test", "stored bank", "inline", "usage data"])
def test_a_platform_gets_the_native_items_and_score_though_it_sends_all_twice(api, platform, pool):
    make_bank(api, ITEMS)
    make_test(api, **DESIGN)
    native = take(api, start(api, seed=7), examinee(0.8, ITEMS))
    body = {
        "stored test": platform().section({"test": "test"}),
        "stored bank": platform().section({"bank": "bank", **DESIGN}),
        "inline": platform().section({"items": ITEMS, **DESIGN}),
        "usage data": platform().section(DESIGN) | {"qtiUsagedata": usage_data(ITEMS)},
    }[pool]
    run, respond = Run(api, create_section(api, body), platform(), seed=7), examinee(0.8, ITEMS)
    while run.item:
        report = run.report(respond({"id": run.item})["score"])
        assert run.submit(report) == run.submit(report)
    final = outcomes(run.answer)
    assert {"theta": float(final["THETA"]), "se": float(final["SE"])} == native["ability"]
    assert (final["STATUS"], final["STOP_REASON"], len(run.steps())) == (
        "complete",
        "max_items",
        12,
    )


def test_the_recorded_tao_requests_byte_for_byte(api):
    empty = b'{"qtiMetadata":"","qtiUsagedata":"","sectionConfiguration":"e30="}'
    assert "names no items" in failure(api.post(f"{BASE}/sections", content=empty), 400)
    section = stored_section(api, [{"id": "Q01", "b": 0.3}], stop={"max_items": 1})
    opening = b'{"priorData":[{"key":"initialEstimatedAbility","value":"0.0"}]}'
    session = ok(api.post(f"{section}/sessions", content=opening), 201)["sessionIdentifier"]
    results = (
        b'{"assessmentResult":{"context":{"sourcedId":null,"sessionIdentifiers":[]},"itemResult":'
        b'[{"identifier":"Q01","datestamp":"2027-01-02T14:47:14+0000","sessionStatus":"FINAL",'
        b'"outcomeVariables":[{"identifier":"SCORE","cardinality":0,"value":[{"baseType":"FLOAT",'
        b'"value":1}]}]}]},"sessionState":"s0"}'
    )
    answer = ok(api.post(f"{section}/sessions/{session}/results", content=results), 201)
    assert answer["nextItems"] == {"itemIdentifiers": [], "stageLength": 0}
    assert float(outcomes(answer)["THETA"]) == take(api, start(api))["ability"]["theta"]
    assert ok(api.get(f"/v1/sessions/{session}/record"))["start"] is None


def test_the_tao_option_leaves_only_lists_in_the_test_result(api):
    run = Run(api, create_section(api, Tao().section({"items": ITEMS, "tao": True})), Tao())
    assert list(run.submit(run.report(1))["assessmentResult"]["testResult"]) == ["outcomeVariables"]


def test_sections_made_alike_share_a_bank_and_end_apart(api, service):
    body = Strict().section({"items": ITEMS, **DESIGN})
    first, second = create_section(api, body), create_section(api, body)
    assert len(names(api, "banks")) == len(names(api, "tests")) == 1
    running = Run(api, first)
    ok(api.delete(first), 204)
    for response in (api.get(first), api.delete(first), api.post(f"{first}/sessions")):
        failure(response, 404)
    running.submit(running.report(1))
    ids = [item["id"] for item in ITEMS]
    assert ok(api.get(second)) == {"section": body, "items": {"itemIdentifiers": ids}}
    ok(api.delete(second), 204)
    assert list(service.database.scan("*cat-sections*")) == []


def test_usage_data_fills_in_only_what_listed_items_lack(api):
    measured = [{"id": name, "a": 1.5, "b": 0.5, "c": 0.2} for name in "wxyz"]
    listed = ["x", {"id": "y", "tags": {"t": "u"}}, {"id": "z", "b": -1}]
    body = Strict().section({"items": listed, "metric": 1.7, "stop": {"max_items": 2}})
    create_section(api, body | {"qtiUsagedata": usage_data(measured)})
    bank = ok(api.get(f"/v1/banks/{names(api, 'banks')[0]}/export"))
    assert bank == {"metric": 1.7, "items": [measured[1], measured[2] | listed[1], listed[2]]}


@pytest.mark.parametrize(
    ("configuration", "cause"),
    [
        ({"test": "absent"}, "no test named"),
        ({"test": "test", "stop": {}}, "Leave out stop"),
        ({"items": ["x"]}, "/items/0/b"),
        ({"items": "x"}, "list of items"),
        ({"items": []}, "no items"),
        ({"items": ITEMS, "bank": "bank"}, "not both"),
        ({"items": ITEMS, "stopp": {}}, "/stopp"),
        ({"items": ITEMS, "content": [{"tag": "t", "value": "v", "min": 1}]}, "/content"),
        ("<settings/>", "base64 of a JSON object"),
    ],
)
def test_a_bad_configuration_is_explained_and_leaves_nothing(api, configuration, cause):
    assert cause in failure(api.post(f"{BASE}/sections", json=Strict().section(configuration)), 400)
    assert names(api, "banks") == names(api, "tests") == []


def test_a_skip_counts_once_and_a_repeat_of_it_does_not_skip_the_next_item(api):
    run = Run(api, stored_section(api))
    untouched = [{"identifier": item["id"], "sessionStatus": "initial"} for item in ITEMS]
    body = {
        "assessmentResult": {"itemResult": untouched},
        "sessionState": run.answer["sessionState"],
    }
    assert run.submit(body) == run.submit(body)
    assert [step["outcome"] for step in run.steps()] == ["skipped"]


def test_an_earlier_item_reported_with_another_score_keeps_its_first(api):
    run = Run(api, stored_section(api), Tao())
    run.submit(run.report(1))
    run.platform.results[0]["outcomeVariables"][0]["value"][0]["value"] = 0
    run.submit(run.report(1))
    assert [step["score"] for step in run.steps()] == [1, 1]


def scored(score, **more):
    values = {"SCORE": score, **more}
    return {
        "outcomeVariables": [{"identifier": k, "value": [{"value": v}]} for k, v in values.items()]
    }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (scored("0.5"), "whole steps from 0 to 1"),
        (scored("2"), "whole steps"),
        (scored("-1"), "whole steps"),
        (scored("1", MAXSCORE="2"), "1 out of 2"),
        (scored("1e308", MAXSCORE="1e-308"), "whole steps"),
        (scored("NaN"), "must be a number"),
        ({"outcomeVariables": None}, "no SCORE"),
        ({"sessionStatus": "pendingResponseProcessing"}, "not been scored yet"),
        ({"sessionStatus": "pendingSubmission"}, "not been scored yet"),
        ({"identifier": "q0"}, "has not been given"),
    ],
)
def test_a_result_that_cannot_be_scored_is_refused_and_not_recorded(api, change, cause):
    run = Run(api, stored_section(api))
    body = run.report(1)
    body["assessmentResult"]["itemResult"][0] |= change
    assert cause in failure(run.post(body), 400)
    assert run.steps() == []


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("datestamp", ["2001-01-01T10:00:00+0000", None])
def test_of_two_states_of_an_item_the_later_counts(api, order, datestamp):
    run = Run(api, stored_section(api))
    body = run.report(1)
    (final,) = body["assessmentResult"]["itemResult"]
    shown = {**final, **scored("0"), "sessionStatus": "initial", "datestamp": datestamp}
    body["assessmentResult"]["itemResult"] = [final, shown][::order]
    run.submit(body)
    assert [step["score"] for step in run.steps()] == [1]


def test_points_on_the_platforms_scale_become_categories(api):
    items = [{"id": f"p{n}", "model": "pcm", "steps": [-1, 1]} for n in range(20)]
    run = Run(api, stored_section(api, items))
    for change in (scored("2"), scored("0.5", MAXSCORE="1"), scored("10", MAXSCORE="10")):
        body = run.report(0)
        body["assessmentResult"]["itemResult"][0] |= change
        run.submit(body)
    assert [step["score"] for step in run.steps()] == [2, 1, 2]


def test_practice_tells_an_items_return_from_a_repeated_report(api):
    run = Run(
        api,
        stored_section(api, rasch_items(2), mode="practice", stop={"max_items": 6}),
        Tao(),
        examinee="a",
    )
    while run.item:
        body = run.report((len(run.platform.results) % 3 == 0 and 1) or 0)
        assert run.submit(body) == run.submit(body)
    assert [step["score"] for step in run.steps()] == [1, 0, 0, 1, 0, 0]


def test_a_late_result_moves_the_platform_on(api, clock):
    run = Run(api, stored_section(api, timing={"item_seconds": 10}))
    late = run.item
    clock.advance(20)
    run.submit(run.report(1))
    assert run.item not in (late, None)
    assert [step["outcome"] for step in run.steps()] == ["timed_out"]


def test_the_last_answer_carries_the_band_and_the_decision(api):
    report = {"bands": [{"name": "Low"}, {"name": "High", "from": 0}], "cut": 0}
    run = Run(api, stored_section(api, report=report))
    while run.item:
        run.submit(run.report(1))
    assert outcomes(run.answer).items() >= {"BAND": "High", "PASSED": "true"}.items()


def test_ending_a_session_leaves_an_incomplete_result(api):
    run = Run(api, stored_section(api))
    run.submit(run.report(1))
    ok(api.delete(run.path), 204)
    failure(run.post(run.report(1)), 404)
    assert ok(api.get(f"/v1/sessions/{run.id}"))["result"]["status"] == "incomplete"


def test_prior_data_names_the_examinee_who_resumes_and_is_held_to_the_attempts(api):
    section = stored_section(api, max_attempts=1)
    begun = start(api, examinee="007")
    run = Run(api, section, examinee="007", unknown="x")
    assert run.id == begun["id"]
    run.submit(run.report(1))
    ok(api.delete(run.path), 204)
    again = api.post(f"{section}/sessions", json=prior_data(examinee="007"))
    assert "attempts" in failure(again, 403)
    guessed = Run(api, section, examinee="b", initialEstimatedAbility="2.5")
    assert int(guessed.item[1:]) > 45


def test_personal_data_is_not_stored(api, service):
    section = stored_section(api)
    body = {
        "demographics": "cHJpdmF0ZQ",
        "personalNeedsAndPreferences": "cHJpdmF0ZQ",
        "priorData": None,
    }
    session = ok(api.post(f"{section}/sessions", json=body), 201)["sessionIdentifier"]
    (key,) = service.database.scan(f"*:s:{session[12:]}")
    assert b"cHJpdmF0ZQ" not in b"".join(service.database.call("HGETALL", key))


def test_sections_and_sessions_are_found_only_where_they_belong(api, app):
    section = stored_section(api)
    run, unrelated = Run(api, section), create_section(api, Strict().section({"items": ITEMS}))
    failure(api.delete(f"{unrelated}/sessions/{run.id}"), 404)
    with client_of(app, new_key(api, tenant="other")["key"]) as other:
        failure(other.get(section), 404)
        failure(other.post(f"{section}/sessions"), 404)
        failure(other.delete(run.path), 404)
    failure(api.get(f"{BASE}/nothing"), 404)
    failure(api.get(f"{BASE}/sections/definition"), 404)
    wrong_method = api.put(section)
    failure(wrong_method, 405)
    assert wrong_method.headers["allow"] == "GET, DELETE"


KEYS = st.sampled_from(["identifier", "value", "key", "outcomeVariables", "sessionStatus"])
LEAVES = st.sampled_from([None, True, 1, -1.5, "", "SCORE", "seed", "²", "1e999", "9" * 5000])
VALUES = st.recursive(
    LEAVES, lambda v: st.lists(v, max_size=2) | st.dictionaries(KEYS, v), max_leaves=8
)


def test_no_shape_of_body_is_a_server_error(api):
    section = stored_section(api)

    @settings(
        derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
    )
    @given(VALUES)
    def check(value):
        run = Run(api, section)
        score = [{"identifier": "SCORE", "value": value}]
        results = (value, [{"identifier": run.item, "outcomeVariables": score}])
        responses = [
            *(
                run.post({"assessmentResult": {"itemResult": r}, "sessionState": value})
                for r in results
            ),
            run.post(value),
            api.post(f"{section}/sessions", json={"priorData": [{"key": "seed", "value": value}]}),
            api.post(f"{section}/sessions", json={"priorData": value}),
            api.post(f"{BASE}/sections", json=Strict().section({"items": value})),
        ]
        assert {response.status_code for response in responses} <= {201, 400}

    check()
