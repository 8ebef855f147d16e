"""The console's session page: its controls, and the parts of a result."""

from tests.flows import answer, choice_items, make_bank, make_test, record, send, start, take
from tests.timed_flows import get_session, read_clock
from tests.web.examples import MARKUP, words


def test_the_owner_controls_a_session(api, service, clock, console):
    make_bank(api, choice_items())
    make_test(api, timing={"test_seconds": 60}, stop={"max_items": 4})
    session = answer(api, start(api), answer="a")
    path = f"/console/sessions/{session['id']}/controls"
    page = console.post(path, {"action": "pause", "reason": MARKUP})
    assert "Time left for the test 1:00" in words(page)
    assert 'value="resume"' in page.text
    assert MARKUP not in page.text
    for _ in range(2):
        console.post(path, {"action": "add_time", "minutes": "1.5", "request_id": "1"})
    console.post(path, {"action": "resume"})
    for action in ("pause", "resume"):
        page = console.post("/console/tests/test/controls", {"action": action})
        assert "1 running session changed" in words(page)
    assert read_clock(service, session).test_seconds == 150
    clock.advance(155)
    send(api, session, answer="a")
    page = console.get(f"/console/sessions/{session['id']}")
    assert "Unreached items, scored as wrong: 3" in words(page)
    assert "Late answers" in words(page)
    console.post(path, {"action": "accept", "position": "2"})
    assert record(api, session)["result"]["points"] == 2
    assert "Reopened (2:00)" in words(console.post(path, {"action": "reopen", "minutes": "2"}))
    assert get_session(api, session)["next_item"]["position"] == 3


def test_bad_control_forms_name_the_cause(api, console):
    make_bank(api)
    make_test(api, timing={"test_seconds": 60})
    path = f"/console/sessions/{start(api)['id']}/controls"
    for minutes in ("", "abc", "-1", "nan", "inf"):
        page = console.post(path, {"action": "add_time", "minutes": minutes})
        assert (page.status_code, "Minutes must be" in words(page)) == (422, True)
    assert console.post(path, {"action": "accept"}).status_code == 422
    assert console.post("/console/tests/test/controls", {"action": "reopen"}).status_code == 422


def test_the_page_shows_subscores_pass_probability_and_person_fit(api, console):
    items = [{**item, "tags": {"topic": "algebra"}} for item in choice_items()]
    items[0]["tags"] = {"topic": "rare"}
    make_bank(api, items)
    design = {"report": {"cut": 0, "subscores": ["topic"]}, "selection": {"opening_items": ["q0"]}}
    make_test(api, stop={"max_items": 12}, **design)
    session = take(api, start(api))
    result, text = session["result"], words(console.get(f"/console/sessions/{session['id']}"))
    low, high = next(s for s in result["subscores"] if s["value"] == "algebra")["scaled_interval"]
    assert f"{low:g} to {high:g}" in text
    assert "rare 1 1 of 1 Too few items" in text
    assert f"above the cut {result['pass_probability']:.0%}" in text
    assert f"{abs(result['person_fit']['lz']):.2f}" in text.partition("Person fit")[2][:15]


def test_the_console_issues_a_link_before_the_window_opens(api, console):
    make_bank(api, choice_items())
    make_test(api, window={"opens_at": "2999-01-01T00:00:00+00:00"})
    page = console.post("/console/tests/test/sessions", {"examinee": "e"})
    assert "/play/" in page.text
    assert "The test opens at 2999-01-01" in words(page)
