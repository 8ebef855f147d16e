import re

import pytest

from steelyard.app.banks import key_sharing
from steelyard.app.player import player_audio, player_state
from tests.flows import choice_items, make_bank, make_test, ok, record, start
from tests.web.examples import KINDS, SOUND, launch, options, reply, scores, silence, words
from tests.web.player_pages import control_session

RIGHT = [["2"], ["1", "3"], ["3/4"], ["Silence"]]
BANDS = {"bands": [{"name": "Low"}, {"name": "High", "from": -1}], "cut": -1}


def finish(visitor, url):
    return [reply(visitor, url, n, given) for n, given in enumerate(RIGHT, 1)][-1]


def test_every_kind_of_item_is_marked_with_no_script_or_cookie(api, visitor):
    session, url = launch(api)
    assert "Question 1 of 4" in words(visitor.get(url))
    assert "Test finished" in words(finish(visitor, url))
    assert scores(api, session) == [1, 1, 1, 1]
    assert not visitor.cookies


def test_shuffled_options_are_marked_by_the_place_shown(api, visitor):
    texts = [f"Choice {n}" for n in range(9)]
    content = {"type": "choice", "stem": "?", "options": options(*texts), "key": "option-4"}
    session, url = launch(api, contents={n: content | {"shuffle": True} for n in range(5)})
    places = []
    for position in range(1, 6):
        places.append(re.findall(r"Choice \d", visitor.get(url).text).index("Choice 4") + 1)
        reply(visitor, url, position, [places[-1]])
    assert scores(api, session) == [1] * 5
    assert places != [5] * 5


def test_an_answer_sent_twice_counts_once_and_cannot_change(api, visitor):
    session, url = launch(api)
    reply(visitor, url, 1, ["1"])
    assert "answered already" not in words(reply(visitor, url, 1, ["1"]))
    assert "The first answer stands" in words(reply(visitor, url, 1, ["2"]))
    for position in (0, 3, -1, "x", 10**30):
        assert "Question 2 of 4" in words(reply(visitor, url, position, ["1"]))
    assert scores(api, session) == [0]


@pytest.mark.parametrize(
    ("done", "given", "message"),
    [
        (0, [], "Choose an answer"),
        (0, ["option-1"], "Choose an answer"),
        (0, ["1", "2"], "Choose one option"),
        (2, ["three quarters"], "Answer with a number"),
        (2, ["1,500"], "can be read two ways"),
        (3, ["  "], "Type an answer"),
        (3, ["x" * 1001], "at most 1000 characters"),
    ],
)
def test_an_unusable_answer_is_explained_and_not_marked(api, visitor, done, given, message):
    session, url = launch(api)
    for position in range(done):
        reply(visitor, url, position + 1, RIGHT[position])
    page = reply(visitor, url, done + 1, given)
    assert page.status_code == 422
    assert message in words(page)
    assert done < 2 or f'value="{given[0]}"' in page.text
    assert len(scores(api, session)) == done


def test_the_token_opens_one_session_and_nothing_else(api, visitor):
    session, url = launch(api)
    other, token = start(api), url.rpartition(".")[2]
    for wrong in (f"{other['id']}.{token}", session["id"], f"{session['id']}.é", "x.y"):
        assert visitor.get(f"/play/{wrong}").status_code == 404
    for secret in (token, url.rpartition("/")[2]):
        headers = {"Authorization": f"Bearer {secret}"}
        assert visitor.get(f"/v1/sessions/{session['id']}", headers=headers).status_code == 401
    reply(visitor, url, 1, ["1"], score=1)
    assert scores(api, session) == [0]


def test_a_page_gives_away_no_key_id_parameter_or_coming_item(api, visitor):
    _, url = launch(api)
    page = visitor.get(url)
    for secret in ("id-choice", "option-1", "0.125", "Pears grow", "Which are true"):
        assert secret not in page.text
    assert page.headers["referrer-policy"] == "no-referrer"
    assert page.headers["cache-control"] == "no-store"
    assert "unsafe" not in page.headers["content-security-policy"]
    reply(visitor, url, 1, ["1"])
    assert "Right answer" not in visitor.get(url, params={"feedback": 1}).text


def test_right_and_wrong_answers_lead_to_the_same_page(api, visitor):
    first, url = launch(api)
    second = start(api)
    pages = [
        reply(visitor, link, 1, [place]).text.replace(link[-67:], "").replace(session["id"], "")
        for session, link, place in ((first, url, 1), (second, second["launch_url"], 2))
    ]
    assert pages[0] == pages[1]


def test_trial_items_look_like_the_rest(api, visitor):
    items = choice_items(30)
    make_bank(api, [*items[:20], *({**item, "status": "trial"} for item in items[20:])])
    make_test(api, stop={"max_items": 4}, trial_items=2)
    session = start(api)
    for position in range(1, 7):
        page = visitor.get(session["launch_url"])
        assert f"Question {position} of at most 6" in words(page)
        assert "trial" not in page.text
        reply(visitor, session["launch_url"], position, ["1"])
    assert sum(step["trial"] for step in record(api, session)["steps"]) == 2


def test_the_link_expires_an_hour_after_the_end(api, visitor, clock):
    _, url = launch(api)
    finish(visitor, url)
    clock.advance(player_state.RESULT_SECONDS - 1)
    assert visitor.get(url).status_code == 200
    clock.advance(2)
    assert "expired" in words(visitor.get(url))


def test_the_link_of_an_abandoned_session_expires_with_no_worker(api, visitor, service, clock):
    session, url = launch(api)
    clock.advance(service.settings.abandon_after + player_state.RESULT_SECONDS + 1)
    assert reply(visitor, url, 1, ["2"]).status_code == 403
    assert scores(api, session) == []


@pytest.mark.parametrize(
    ("show_result", "shown"),
    [("nothing", []), ("band", ["High", "Passed"]), ("score", ["High", "Passed", "Score"])],
)
def test_the_end_shows_what_the_design_allows(api, visitor, show_result, shown):
    session, url = launch(api, show_result=show_result, report=BANDS)
    text = words(finish(visitor, url))
    assert [word for word in ("High", "Passed", "Score") if word in text] == shown
    score = record(api, session)["result"]["scaled_score"]
    assert (f"{score:g}" in text) == ("Score" in shown)


def test_an_early_end_or_a_void_result_shows_no_score(api, visitor):
    _, url = launch(api, report=BANDS)
    reply(visitor, url, 1, ["2"])
    assert "there is no result" in words(visitor.post(url, data={"action": "finish"}))
    assert "was not counted" in words(reply(visitor, url, 2, ["1"]))
    session = start(api)
    finish(visitor, session["launch_url"])
    ok(api.post(f"/v1/sessions/{session['id']}/void"))
    text = words(visitor.get(session["launch_url"]))
    assert "cancelled" in text
    assert "High" not in text


def test_a_withdrawn_item_is_passed_over_with_a_word(api, visitor):
    make_bank(api, choice_items())
    make_test(api, stop={"max_items": 3})
    session = start(api)
    visitor.get(session["launch_url"])  # an unopened link gets no withdrawn step
    ok(api.post("/v1/banks/bank/withdrawals", json={"item": session["next_item"]["id"]}))
    assert "Question 2 of 4 The last question was withdrawn" in words(
        visitor.get(session["launch_url"])
    )


def test_item_without_content_is_replaced(api, visitor):
    make_bank(api, [{"id": "bare", "b": 0}, *choice_items(5)])
    make_test(api, stop={"max_items": 2}, selection={"opening_items": ["bare"]})
    session = start(api)
    assert "Option a" in words(visitor.get(session["launch_url"]))
    reply(visitor, session["launch_url"], 1, ["1"])
    assert scores(api, session) == [1]


def test_practice_gives_feedback_on_the_last_item_only(api, visitor):
    make_bank(api, choice_items())
    make_test(api, mode="practice", stop={"max_items": 3})
    url = start(api)["launch_url"]
    assert "Right answer" not in visitor.get(url, params={"feedback": 1}).text
    wrong = words(reply(visitor, url, 1, ["2"]))
    assert "Question 1: not right" in wrong
    assert "Option a Right answer Option b secret Your answer" in wrong
    assert "Right answer" not in visitor.get(url, params={"feedback": 2}).text
    assert "Question 2: skipped" in words(reply(visitor, url, 2, action="skip"))
    assert "Question 3: right" in words(reply(visitor, url, 3, ["1"]))
    assert "Right answers 1 of 3" in words(visitor.get(url))


@pytest.mark.parametrize(("shared_count", "expected"), [(1, "Right answers 2 of 2 "), (3, "")])
def test_practice_count_omits_withheld_keys(api, visitor, monkeypatch, shared_count, expected):
    monkeypatch.setattr(key_sharing, "check_definition", lambda *_: None)
    items = choice_items(3)
    make_bank(api, items[:shared_count], "exam")
    make_test(api, "exam", "exam")
    make_bank(api, items)
    make_test(api, mode="practice", stop={"max_items": 3})
    shared_ids = {item["id"] for item in items[:shared_count]}
    for shared_answer in ("1", "2"):
        session = start(api)
        for position in (1, 2, 3):
            item_id = ok(api.get(f"/v1/sessions/{session['id']}"))["next_item"]["id"]
            answer = shared_answer if item_id in shared_ids else "1"
            reply(visitor, session["launch_url"], position, [answer])
        assert words(visitor.get(session["launch_url"])).endswith(
            f"Your answers are saved. {expected}Questions that are not counted, "
            f"because their right answers are not shown: {shared_count}"
        )


@pytest.mark.parametrize("answer_count", [1, 2])
def test_test_of_only_trial_items_gives_no_score(api, visitor, answer_count):
    make_bank(api, [item | {"status": "trial"} for item in choice_items(5)])
    make_test(api, trial_items=2)
    url = start(api)["launch_url"]
    for position in range(1, answer_count + 1):
        reply(visitor, url, position, ["1"])
    text = words(visitor.post(url, data={"action": "finish"}))
    assert text.endswith("Your answers are saved. This test gives no score.")


def test_skipping_every_scored_item_gives_no_result(api, visitor):
    _, url = launch(api, contents={1: KINDS["choice"]}, missed="ignored")
    assert "before enough questions were answered" in words(reply(visitor, url, 1, action="skip"))


@pytest.mark.parametrize("actions", [("pause", "resume"), ("finish", "reopen")])
@pytest.mark.parametrize(("elapsed_seconds", "expected_count"), [(5, 1), (25, 0)])
def test_interrupted_play_is_refunded(
    api, visitor, clock, actions, elapsed_seconds, expected_count
):
    session, url = launch(api, contents={1: KINDS["text"]})

    def count_play(play_id):
        return visitor.post(f"{url}/plays/1", data={"play": play_id, "seconds": 20})

    def interrupt_session():
        for action in actions:
            control_session(api, session, action)

    interrupt_session()
    assert [count_play(play_id).json()["plays_left"] for play_id in "ab"] == [1, 0]
    clock.advance(elapsed_seconds)
    for _ in range(2):
        interrupt_session()
        assert f"Plays left: {expected_count}" in words(visitor.get(url))
    assert visitor.post(f"{url}/audio/1").is_success == bool(expected_count)
    assert [count_play(play_id).is_success for play_id in "cd"] == [bool(expected_count), False]


@pytest.mark.parametrize("seconds", ["", "NaN", "Infinity", "-1"])
def test_play_of_unknown_duration_is_refunded(api, visitor, clock, seconds):
    session, url = launch(api, contents={1: KINDS["text"]})
    ok(visitor.post(f"{url}/plays/1", data={"play": "a", "seconds": seconds}))
    clock.advance(100)
    for action in ("pause", "resume"):
        control_session(api, session, action)
    assert "Plays left: 2" in words(visitor.get(url))


def test_plays_are_counted_by_the_service(api, visitor, clock):
    _, url = launch(api, contents={"first": KINDS["text"], "second": KINDS["text"]})

    def play(position, play_id):
        return visitor.post(f"{url}/plays/{position}", data={"play": play_id})

    assert "base64" not in visitor.get(url).text
    assert visitor.get(f"{url}/audio/1").status_code == 403
    assert visitor.post(f"{url}/audio/1").content == silence()
    assert [play(2, "a").status_code, visitor.post(f"{url}/audio/2").status_code] == [404, 404]
    assert [play(1, play_id).json()["plays_left"] for play_id in "aab"] == [1, 1, 0]
    assert [play(1, "c").status_code, visitor.post(f"{url}/audio/1").status_code] == [403, 403]
    clock.advance(player_audio.PLAY_RETRY_SECONDS + 1)
    assert play(1, "a").status_code == 403
    assert "Plays left: 0" in words(visitor.get(url))
    assert "Plays left: 2" in words(reply(visitor, url, 1, ["x"]))
    assert play(1, "d").status_code == 404


def test_an_unlimited_sound_is_served_in_ranges(api, visitor):
    _, url = launch(api, contents={"free": KINDS["text"] | {"audio": {"source": SOUND}}})
    assert "<audio controls" in visitor.get(url).text
    part = visitor.get(f"{url}/audio/1", headers={"Range": "bytes=0-3"})
    assert (part.status_code, part.content) == (206, b"RIFF")


def test_an_oversized_form_is_refused(api, visitor):
    _, url = launch(api)
    assert reply(visitor, url, 1, ["x" * 300_000]).status_code == 413
