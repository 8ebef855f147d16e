import html
import re
import time
from urllib.parse import urlsplit

import jwt
import pytest

from steelyard.app.events import deliveries
from steelyard.app.integrations.lti import links
from steelyard.app.integrations.lti.tool import OLD_KEY_SECONDS
from steelyard.app.sessions import lifecycle
from steelyard.schemas.integrations.lti import CLAIM, GRADE_SERVICE, SCORE_SCOPE
from steelyard.store import lti as lti_store
from steelyard.store import records
from steelyard.store.keys import get_tenant_key
from tests.flows import (
    answer,
    choice_items,
    drain,
    make_bank,
    make_test,
    new_key,
    ok,
    refused,
    take,
)
from tests.inprocess import client_of, run_queued_jobs
from tests.web.lms import LEARNER, PLATFORM_WARNING_FILTER, TEACHER, Lms, key_pair

pytestmark = pytest.mark.filterwarnings(PLATFORM_WARNING_FILTER)

ASSISTANT = "http://purl.imsglobal.org/vocab/lis/v2/membership/Instructor#TeachingAssistant"


def fields(page):
    found = re.findall(r'name="(\w+)" value="([^"]*)"', page)
    return {name: html.unescape(value) for name, value in found}


class Browser:
    """Carries a launch between the two sides, with the state cookie, and runs no script."""

    def __init__(self, app, lms):
        self.tool, self.lms = client_of(app, key=None), lms

    def authorize(self, user="4", **launch):
        login = self.tool.get(self.lms.login_url(user, **launch))
        assert login.status_code == 303, login.text
        self.cookie = {"Cookie": login.headers["Set-Cookie"].partition(";")[0]}
        return fields(self.lms.app.test_client().get(login.headers["Location"]).text)

    def post(self, form, **headers):
        return self.tool.post(
            self.lms.tool["launch_url"], data=form, headers=headers or self.cookie
        )

    def launch(self, user="4", **launch):
        response = self.post(self.authorize(user, **launch))
        assert response.status_code == 303, response.text
        return response.headers["Location"]


@pytest.fixture
def lms(api, request):
    tool = ok(api.get("/v1/lti/tool"))
    with Lms(
        tool, lambda: ok(api.get(tool["keys_url"])), getattr(request, "param", "moodle")
    ) as lms:
        make_bank(api, choice_items())
        make_test(
            api, selection={"opening_items": ["q20"]}, stop={"max_items": 3}, title="A <test>"
        )
        ok(api.put("/v1/lti/platforms/school", json=lms.registration))
        yield lms


@pytest.fixture
def visitor(app, lms):
    return Browser(app, lms)


def session_at(api, path):
    return ok(api.get("/v1/sessions/" + re.fullmatch(r"/play/(\w+)\..+", path)[1]))


def sit(api, path, answer="a"):
    return take(api, session_at(api, path), lambda item: {"answer": answer})


def send_all(service):
    drain(service)
    # A link's delivery queues those of its learners.
    for _ in range(2):
        deliveries.send_due(service)


def again(visitor):
    return visitor.tool.post(visitor.launch()).headers["Location"]


def marks(session):
    return round(100 * session["result"]["grade"], 2)


@pytest.mark.parametrize("lms", ["moodle", "canvas", "openedx"], indirect=True)
def test_a_grade_survives_outages_and_is_stored_once(api, service, lms, visitor):
    path = visitor.launch()
    assert visitor.launch() == path
    session = sit(api, path, "b")
    lms.outages = ["before", "after"]
    for _ in range(4):
        send_all(service)
        for waiting in ok(api.get("/v1/deliveries?status=pending"))["items"]:
            ok(api.post(f"/v1/deliveries/{waiting['id']}/retry"))
    assert session["ability"]["theta"] < 0
    assert lms.grades() == [marks(session)]
    assert len(lms.submissions) == (lms.flavour == "canvas")
    assert [ok(api.get(f"/v1/deliveries?status={s}"))["items"] for s in ("pending", "failed")] == [
        [],
        [],
    ]


@pytest.mark.parametrize("lms", ["moodle", "canvas", "openedx"], indirect=True)
def test_a_correction_sends_the_grade_again_within_the_same_second(api, service, lms, visitor):
    session = sit(api, visitor.launch())
    send_all(service)
    ok(
        api.post("/v1/banks/bank/corrections", json={"item": "q20", "action": "rekey", "key": "b"}),
        202,
    )
    run_queued_jobs(service)
    send_all(service)
    corrected = ok(api.get(f"/v1/sessions/{session['id']}"))
    assert lms.grades() == [marks(session), marks(corrected)]
    assert marks(corrected) < marks(session)
    finished_at = session["finished_at"].replace("Z", "+00:00")
    assert lms.submissions == ([finished_at] if lms.flavour == "canvas" else [])


def test_the_latest_complete_attempt_is_the_one_graded(api, service, clock, lms, visitor):
    first = sit(api, visitor.launch())
    send_all(service)
    assert "Start another attempt" in visitor.tool.get(visitor.launch()).text
    clock.advance(1)
    quitting = session_at(api, again(visitor))
    ok(api.post(f"/v1/sessions/{quitting['id']}/responses", json={"item": "q20", "answer": "a"}))
    ok(api.post(f"/v1/sessions/{quitting['id']}/finish"))
    send_all(service)
    assert lms.grades() == [marks(first)]
    clock.advance(1)
    third = sit(api, again(visitor), "b")
    send_all(service)
    ok(api.post(f"/v1/sessions/{third['id']}/void"))
    send_all(service)
    assert lms.grades() == [marks(first), marks(third), marks(first)]


def test_an_incomplete_result_and_a_teachers_try_send_no_grade(api, service, lms, visitor):
    session = session_at(api, visitor.launch())
    ok(api.post(f"/v1/sessions/{session['id']}/responses", json={"item": "q20", "answer": "a"}))
    ok(api.post(f"/v1/sessions/{session['id']}/finish"))
    sit(api, visitor.tool.post(visitor.launch("9", role=TEACHER)).headers["Location"])
    send_all(service)
    assert lms.gradebook == {}
    assert ok(api.get("/v1/deliveries?status=failed"))["items"] == []


def test_a_refused_grade_is_given_up_visibly(api, service, lms, visitor):
    sit(api, visitor.launch())
    lms.students.clear()
    send_all(service)
    (failed,) = ok(api.get("/v1/deliveries?status=failed"))["items"]
    assert "student" in failed["error"]


@pytest.mark.parametrize("lms", ["moodle", "canvas", "openedx"], indirect=True)
def test_voiding_the_only_attempt_clears_its_grade(api, service, lms, visitor):
    session = sit(api, visitor.launch())
    send_all(service)
    ok(api.post(f"/v1/sessions/{session['id']}/void"))
    send_all(service)
    assert lms.grades() == [marks(session), 0 if lms.flavour == "openedx" else None]
    assert len(lms.submissions) == (lms.flavour == "canvas")


@pytest.mark.parametrize("lms", ["canvas"], indirect=True)
def test_reopened_session_replaces_its_grade_in_the_same_submission(
    api, service, clock, lms, visitor
):
    clock.advance(-120)  # The platform checks the time of each token against its real clock.
    make_test(api, stop={"max_items": 3}, timing={"test_seconds": 60})
    session = answer(api, session_at(api, visitor.launch()), answer="a")
    clock.advance(120)
    timed_out = ok(api.get(f"/v1/sessions/{session['id']}"))
    send_all(service)
    reopened = ok(api.post(f"/v1/sessions/{session['id']}/reopen", json={"seconds": 60}))
    send_all(service)
    finished = take(api, reopened, lambda item: {"answer": "a"})
    send_all(service)
    assert lms.grades() == [marks(timed_out), None, marks(finished)]
    assert len(lms.submissions) == 1


def test_grade_of_a_deleted_session_is_not_cleared(api, service, clock, lms, visitor):
    session = sit(api, visitor.launch())
    send_all(service)
    ok(api.delete(f"/v1/sessions/{session['id']}"), 204)
    ok(api.post(f"/v1/sessions/{session_at(api, visitor.launch())['id']}/finish"))
    send_all(service)
    assert lms.grades() == [marks(session)]


def launch_without_grading(visitor, user="4", **launch):
    """As Moodle launches an activity whose grading is off."""
    endpoint = {"scope": [SCORE_SCOPE], "lineitem": "", "lineitems": f"{visitor.lms.url}/lineitems"}
    form = resigned(visitor.authorize(user, **launch), **{GRADE_SERVICE: endpoint})
    response = visitor.post(form)
    assert response.status_code == 303, response.text
    return response.headers["Location"]


def test_grades_arrive_once_grading_is_switched_on(api, service, lms, visitor):
    finished = sit(api, launch_without_grading(visitor, "4"))
    running_path = launch_without_grading(visitor, "5")
    sit(
        api,
        visitor.tool.post(launch_without_grading(visitor, "9", role=TEACHER)).headers["Location"],
    )
    send_all(service)
    assert lms.gradebook == {}
    visitor.launch("9", role=TEACHER)
    running = sit(api, running_path, "b")
    send_all(service)
    assert [lms.grades(user) for user in "459"] == [[marks(finished)], [marks(running)], []]
    assert ok(api.get("/v1/deliveries?status=failed"))["items"] == []


def test_grades_are_resent_to_a_replaced_line_item(api, service, clock, lms, visitor):
    sent = sit(api, visitor.launch("4"))
    send_all(service)
    path = visitor.launch("5")
    lms.line_items["7"] = "70"
    unsent = sit(api, path, "b")
    send_all(service)
    (pending,) = ok(api.get("/v1/deliveries?status=pending"))["items"]
    assert "line item" in pending["error"]
    for _ in range(2):
        visitor.launch("4")
        clock.advance(10)
        send_all(service)
    assert [lms.grades(user, "70") for user in "45"] == [[marks(sent)], [marks(unsent)]]
    assert ok(api.get("/v1/deliveries?status=pending"))["items"] == []


@pytest.mark.parametrize("is_deleted", [True, False])
def test_unfinished_session_continues_from_a_duplicate_activity(
    api, service, lms, visitor, is_deleted
):
    path = visitor.launch()
    visitor.tool.get(path)
    if is_deleted:
        lms.line_items["7"] = None
    assert visitor.launch(link="8") == path
    session = sit(api, path)
    send_all(service)
    assert lms.grades(link="8") == [marks(session)]
    assert lms.grades(link="7") == ([] if is_deleted else [marks(session)])
    assert ok(api.get("/v1/deliveries?status=pending"))["items"] == []
    assert "Start another attempt" in visitor.tool.get(visitor.launch(link="8")).text


def test_last_attempt_counts_for_a_duplicate_activity_of_its_course(api, service, lms, visitor):
    make_test(api, stop={"max_items": 3}, max_attempts=1)
    session = sit(api, visitor.launch())
    send_all(service)
    assert "/visit/" in visitor.launch(link="8")
    assert visitor.post(visitor.authorize(link="9", course="3")).status_code == 409
    send_all(service)
    assert [lms.grades(link=link) for link in "789"] == [[marks(session)], [marks(session)], []]


def downgrade_to_first_format(service, session):
    """Keep the line item in the session's origin, and not in a link or the grade record."""
    stored = lifecycle.find(service, session["id"])
    key, database = lti_store.get_grades_key(stored.keys, stored.head["uid"]), service.database
    ((field, record),) = records.read_all_records(database, key).items()
    assert records.swap_record(
        database, key, field, record, {k: record[k] for k in ("news", "at", "sent")}
    )
    stored.head["origin"]["lti"]["lineitem"] = record["lineitem"]
    database.call(
        "HSET", stored.keys.session(stored.id), "head", records.encode_record(stored.head)
    )
    database.call("DEL", get_tenant_key("default", "lti:links"))


def test_session_and_grade_record_of_the_first_format_are_upgraded(api, service, lms, visitor):
    session = sit(api, visitor.launch())
    send_all(service)
    downgrade_to_first_format(service, session)
    visitor.launch()
    send_all(service)
    ok(api.post(f"/v1/sessions/{session['id']}/void"))
    send_all(service)
    assert lms.grades() == [marks(session), None]


def test_first_format_grade_is_not_resent_for_an_incomplete_attempt(
    api, service, clock, lms, visitor
):
    session = sit(api, visitor.launch())
    send_all(service)
    downgrade_to_first_format(service, session)
    clock.advance(1)
    ok(api.post(f"/v1/sessions/{session_at(api, again(visitor))['id']}/finish"))
    send_all(service)
    assert lms.grades() == [marks(session)]


@pytest.mark.parametrize("max_attempts", [1, 2])
def test_first_format_preview_counts_only_if_it_used_the_last_attempt(
    api, service, lms, visitor, monkeypatch, max_attempts
):
    make_test(api, stop={"max_items": 3}, max_attempts=max_attempts)
    with monkeypatch.context() as patch:
        # A preview of the first format is the user's own session, listed in no course.
        patch.setattr(links, "attach_session", lambda *_: None)
        preview = sit(api, visitor.launch())
    send_all(service)
    path = visitor.launch(role=f"{LEARNER} {ASSISTANT}")
    send_all(service)
    expected = (False, [marks(preview)]) if max_attempts == 1 else (True, [])
    assert (path.startswith("/play/"), lms.grades()) == expected


@pytest.mark.parametrize(
    ("roles", "is_teacher"),
    [([LEARNER, ASSISTANT], False), ([ASSISTANT], True), ([TEACHER, ASSISTANT], True)],
)
def test_teaching_assistant_who_is_a_learner_is_no_teacher(visitor, roles, is_teacher):
    assert visitor.launch(role=" ".join(roles)).startswith("/play/") != is_teacher


def test_a_teacher_sees_that_course_only(api, visitor):
    sit(api, visitor.launch("4", name="<b>Here</b>"))
    visitor.launch("5", name="Elsewhere", course="3")
    page = visitor.tool.get(visitor.launch("9", role=TEACHER)).text
    assert "&lt;b&gt;Here" in page
    assert "Elsewhere" not in page
    assert "Here" not in visitor.tool.get(visitor.launch("4")).text
    elsewhere = "http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor"
    assert visitor.launch("6", role=elsewhere).startswith("/play/")


def test_deep_linking_offers_the_allowed_tests_to_teachers_only(api, lms, visitor):
    make_test(api, "private")
    ok(api.put("/v1/lti/platforms/school", json={**lms.registration, "tests": ["test"]}))
    assert visitor.post(visitor.authorize(deep_linking=True)).status_code == 403
    path = visitor.launch("9", role=TEACHER, deep_linking=True)
    assert re.findall(r'name="test" value="(\w+)"', visitor.tool.get(path).text) == ["test"]
    assert visitor.tool.post(path, data={"test": "private"}).status_code == 404
    assert visitor.post(visitor.authorize(test="private")).status_code == 404
    form = fields(visitor.tool.post(path, data={"test": "test"}).text)
    assert lms.app.test_client().post("/chosen", data=form).text == "Added"
    (item,) = lms.chosen
    assert (item["title"], item["custom"]) == ("A <test>", {"test": "test"})
    assert item["lineItem"]["scoreMaximum"] == 100


def resigned(form, key=0, **changes):
    claims = jwt.decode(form["id_token"], options={"verify_signature": False})
    claims = {name: value for name, value in (claims | changes).items() if value is not None}
    kid = {"kid": jwt.get_unverified_header(form["id_token"])["kid"]}
    algorithm = "none" if key is None else "RS256"
    secret = None if key is None else jwt.Key.load(key_pair(key)[0], algorithm)
    return {**form, "id_token": jwt.encode(claims, secret, algorithm, kid)}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"exp": 1_700_000_000}, "expired"),
        ({"exp": None}, "exp"),
        ({"iat": 4_000_000_000}, "not yet valid"),
        ({"aud": "another-client"}, "Audience"),
        ({"aud": ["client-1", "another"], "azp": "another"}, "another tool"),
        ({"iss": "https://elsewhere.example"}, "issuer"),
        ({"nonce": "another"}, "another login"),
        ({"key": 1}, "Signature"),
        ({"key": None}, "alg"),
        ({CLAIM + "deployment_id": "2"}, "deployment"),
    ],
)
def test_a_faulty_launch_is_refused(api, lms, visitor, changes, cause):
    ok(api.put("/v1/lti/platforms/school", json={**lms.registration, "deployment_ids": ["1"]}))
    response = visitor.post(resigned(visitor.authorize(), **changes))
    assert (response.status_code, cause in response.text) == (403, True), response.text
    assert ok(api.get("/v1/tests/test"))["sessions"] == 0


def test_a_platform_whose_clock_is_ahead_is_accepted(visitor):
    assert visitor.post(resigned(visitor.authorize(), iat=int(time.time()) + 20)).status_code == 303


def test_a_launch_is_good_once_and_in_its_own_browser(visitor):
    form = visitor.authorize()
    proof = visitor.cookie["Cookie"].partition("=")[2]
    foreign = visitor.post({**form, "proof": proof}, Origin="https://elsewhere.example")
    assert (foreign.status_code, "new window" in foreign.text) == (403, True)
    assert [visitor.post(form).status_code for _ in range(2)] == [303, 403]
    assert visitor.post({**visitor.authorize(), "id_token": form["id_token"]}).status_code == 403


def test_registrations_that_share_an_issuer_stay_apart(app, api, service, lms, visitor):
    with Lms(lms.tool, lms.tool_keys, client_id="client-2") as other:
        other.issuer, other.key = lms.issuer, 1
        refused(api.put("/v1/lti/platforms/school", json=other.registration), 409)
        ok(api.put("/v1/lti/platforms/other", json=other.registration))
        here, there = sit(api, visitor.launch()), sit(api, Browser(app, other).launch(), "b")
        send_all(service)
        assert here["examinee"] != there["examinee"]
        assert (lms.grades(), other.grades()) == ([marks(here)], [marks(there)])


def test_another_tenant_has_its_own_keys_and_none_of_the_platforms(app, api, lms, visitor):
    stranger = client_of(app, new_key(api, tenant="other")["key"])
    assert ok(stranger.get("/v1/lti/tool"))["public_key"] != lms.tool["public_key"]
    assert visitor.tool.get(lms.login_url().replace("/default/", "/other/")).status_code == 403


def test_keys_rotate_on_both_sides(api, service, clock, lms, visitor):
    path = visitor.launch()
    lms.key = 1
    assert (visitor.launch(), visitor.launch(), lms.key_fetches) == (path, path, 2)
    (old,) = lms.tool_keys()["keys"]
    ok(api.post("/v1/lti/tool/rotate"))
    new, kept = lms.tool_keys()["keys"]
    assert kept == old
    session = sit(api, path)
    send_all(service)
    assert lms.grades() == [marks(session)]
    clock.advance(OLD_KEY_SECONDS + 1)
    assert lms.tool_keys()["keys"] == [new]


def test_a_platform_registers_itself_once_by_invitation(api, lms, visitor):
    ok(api.delete("/v1/lti/platforms/school"), 204)
    assert visitor.tool.get(lms.login_url()).status_code == 403
    url = ok(api.post("/v1/lti/invitations", json={"platform": "school"}), 201)["url"]
    asked = {
        "openid_configuration": f"{lms.url}/configuration",
        "registration_token": "registration-token",
    }
    assert visitor.tool.get(url + "x", params=asked).status_code == 403
    lms.issuer = "https://elsewhere.example"
    assert "issuer" in visitor.tool.get(url, params=asked).text
    lms.issuer = lms.url
    assert [visitor.tool.get(url, params=asked).status_code for _ in range(2)] == [200, 403]
    (described,) = lms.described
    assert urlsplit(described["redirect_uris"][0]).path == "/lti/default/launch"
    assert visitor.launch().startswith("/play/")
