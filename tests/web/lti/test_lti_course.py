"""A timed pass/fail test in a course whose activities, test and bank change during the term."""

import re
import time
from types import SimpleNamespace

import pytest

from steelyard.app.integrations.lti import tool
from steelyard.app.timestamps import rfc3339
from tests.flows import choice_items, drain, make_bank, make_test, ok, record
from tests.inprocess import run_queued_jobs
from tests.web.lms import PLATFORM_WARNING_FILTER, TEACHER
from tests.web.lti.test_lti import lms, marks, send_all, session_at, visitor

__all__ = ["lms", "visitor"]

pytestmark = pytest.mark.filterwarnings(PLATFORM_WARNING_FILTER)

DAY = 86_400
RETRY_BUTTON = "Start another attempt"
ALL_FLAVOURS = ["moodle", "canvas", "openedx"]


class Course:
    def __init__(self, api, service, clock, browser):
        self.api, self.service, self.clock, self.browser = api, service, clock, browser
        self.lms, self.launch = browser.lms, browser.launch
        self.define_test()

    def define_test(self, name="test", **design):
        defaults = {
            "selection": {"opening_items": ["q20"]},
            "stop": {"max_items": 3},
            "timing": {"test_seconds": 60},
            "report": {"cut": 0},
        }
        make_test(self.api, name, **defaults | design)

    def answer_items(self, path, answers):
        """Leave the start page and submit one option id per item."""
        self.browser.tool.post(path, data={"action": "start"})
        for answer in answers:
            self.submit_answer(path, answer)
        return session_at(self.api, path)

    def submit_answer(self, path, answer, position=None):
        if position is None:
            page = self.browser.tool.get(path).text
            position = re.search(r'name="position" value="(\d+)"', page)[1]
        self.browser.tool.post(path, data={"position": position, "answer": "abc".index(answer) + 1})

    def take_test(self, answers="aaa", user="4", **launch):
        path = self.launch(user, **launch)
        if "/visit/" in path:
            path = self.start_attempt(path)
        session = self.answer_items(path, answers)
        self.clock.advance(1)
        send_all(self.service)
        return session

    def start_attempt(self, visit_path):
        response = self.browser.tool.post(visit_path)
        assert response.status_code == 303, response.text
        return response.headers["Location"]

    def read_page(self, user="4", **launch):
        page = self.browser.tool.get(self.launch(user, **launch), follow_redirects=True).text
        return " ".join(re.sub(r"<[^>]+>", " ", page).split())

    def control_session(self, session, action, **body):
        changed = ok(self.api.post(f"/v1/sessions/{session['id']}/{action}", json=body))
        send_all(self.service)
        return changed

    def rekey_item(self, bank="bank"):
        correction = {"item": "q20", "action": "rekey", "key": "b"}
        ok(self.api.post(f"/v1/banks/{bank}/corrections", json=correction), 202)
        run_queued_jobs(self.service)
        send_all(self.service)

    def get_grade(self, session):
        return marks(ok(self.api.get(f"/v1/sessions/{session['id']}")))


@pytest.fixture
def course(api, service, clock, visitor):
    yield Course(api, service, clock, visitor)
    send_all(service)
    for status in ("pending", "failed"):
        assert ok(api.get(f"/v1/deliveries?status={status}"))["items"] == []


@pytest.fixture(autouse=True)
def sign_with_real_time(monkeypatch):
    """The platform validates the tool's tokens against its real clock."""
    sign = tool.sign

    def sign_now(service, tenant, claims):
        return sign(SimpleNamespace(database=service.database, clock=time.time), tenant, claims)

    monkeypatch.setattr(tool, "sign", sign_now)


@pytest.mark.parametrize("lms", ALL_FLAVOURS, indirect=True)
def test_timeout_accept_rekey_and_void_each_send_one_score(course, service, clock, lms):
    course.define_test(max_attempts=1)
    path = course.launch()
    clock.advance(DAY)
    course.answer_items(path, "a")
    clock.advance(65)
    course.submit_answer(path, "a", position=2)
    send_all(service)
    session = session_at(course.api, path)
    expected = [marks(session)]
    course.control_session(session, "accept", position=2)
    expected.append(course.get_grade(session))
    course.rekey_item()
    expected.append(course.get_grade(session))
    assert RETRY_BUTTON not in course.read_page()
    course.control_session(session, "void")
    expected.append(0 if lms.flavour == "openedx" else None)
    expected.append(marks(course.take_test()))
    assert lms.grades() == expected
    assert len(lms.submissions) == 2 * (lms.flavour == "canvas")


def test_reopened_session_resumes_from_a_launch(course, service, clock, lms):
    course.define_test(max_attempts=1)
    path = course.launch()
    session = course.answer_items(path, "a")
    clock.advance(65)
    send_all(service)
    timeout_grade = course.get_grade(session)
    course.control_session(session, "reopen", seconds=60)
    assert course.launch() == path
    finished = course.take_test("aa")
    assert lms.grades() == [timeout_grade, None, marks(finished)]


def test_expired_unopened_launch_does_not_block_the_only_attempt(course, service, clock, lms):
    course.define_test(max_attempts=1)
    course.launch()
    clock.advance(31 * DAY)
    drain(service)
    assert course.launch().startswith("/play/")
    session = course.take_test()
    assert lms.grades() == [marks(session)]


def test_extended_window_admits_a_learner_whose_launch_expired(course, service, clock, lms):
    course.define_test(max_attempts=1, window={"closes_at": rfc3339(clock() + 600)})
    course.launch()
    clock.advance(700)
    drain(service)
    response = course.browser.post(course.browser.authorize())
    assert (response.status_code, "closed" in response.text) == (409, True)
    course.define_test(max_attempts=1, window={"closes_at": rfc3339(clock() + 600)})
    session = course.take_test()
    assert lms.grades() == [marks(session)]


def test_closed_window_shows_the_graded_result_and_no_button(course, service, clock):
    course.define_test(window={"closes_at": rfc3339(clock() + 600)})
    course.take_test()
    course.start_attempt(course.launch())
    clock.advance(700)
    for _ in range(2):
        page = course.read_page()
        assert ("Result Passed" in page, RETRY_BUTTON in page) == (True, False)
        send_all(service)


def test_retry_button_is_shown_only_while_an_attempt_is_left(course):
    course.define_test(max_attempts=2)
    course.take_test()
    assert RETRY_BUTTON in course.read_page()
    course.take_test()
    assert RETRY_BUTTON not in course.read_page()


def test_last_attempt_resumes_from_the_result_page_of_another_activity(course):
    course.define_test(max_attempts=2)
    course.take_test()
    path = course.launch(link="8")
    course.answer_items(path, "a")
    assert RETRY_BUTTON in course.read_page()
    assert course.start_attempt(course.launch()) == path


@pytest.mark.parametrize("launch", [{"link": "8"}, {"link": "8", "course": "3"}])
def test_unopened_launch_does_not_take_the_grade_of_another_activity(course, lms, launch):
    first = course.take_test("bbb")
    course.start_attempt(course.launch())
    second = course.take_test("aaa", **launch)
    assert [lms.grades(link=link) for link in "78"] == [[marks(first)], [marks(second)]]


@pytest.mark.parametrize("change", ["design", "bank"])
def test_unopened_launch_is_replaced_after_the_test_changes(course, change):
    course.define_test(max_attempts=1)
    path = course.launch()
    assert course.launch() == path
    if change == "design":
        course.define_test(max_attempts=1, timing={"test_seconds": 600})
    else:
        make_bank(course.api, choice_items(41))
    session = course.take_test()
    stored = record(course.api, session)
    assert (stored["test_version"], stored["bank_version"]) == (
        (4, 1) if change == "design" else (3, 2)
    )


def test_unopened_launch_keeps_time_that_the_owner_added(course):
    path = course.launch()
    course.control_session(session_at(course.api, path), "add-time", seconds=600)
    course.define_test(title="Renamed")
    assert course.launch() == path


@pytest.mark.parametrize("lms", ["canvas"], indirect=True)
@pytest.mark.parametrize("new_test", ["test", "replacement"])
def test_grade_follows_the_latest_attempt_across_banks_and_tests(course, lms, new_test):
    first = course.take_test("aab")
    make_bank(course.api, choice_items(), "new")
    course.define_test(new_test, bank="new")
    second = course.take_test("aaa", test=new_test)
    course.rekey_item()
    assert lms.grades() == [marks(first), marks(second)]
    course.control_session(second, "void")
    assert lms.grades() == [marks(first), marks(second), course.get_grade(first)]
    course.control_session(first, "void")
    assert lms.grades()[3:] == [None]
    assert len(lms.submissions) == 2


def test_replaced_line_item_gets_grades_from_the_previous_test_of_its_link(course, service, lms):
    session = course.take_test()
    course.define_test("replacement")
    lms.line_items["7"] = "70"
    course.launch("9", role=TEACHER, test="replacement")
    send_all(service)
    assert lms.grades(link="70") == [marks(session)]


def test_teacher_previews_use_no_attempt(course, lms):
    course.define_test(max_attempts=1)
    for answers in ("bbb", "b"):
        course.take_test(answers, role=TEACHER)
    session = course.take_test("aaa")
    assert session["result"]["passed"]
    assert lms.grades() == [marks(session)]


def test_teacher_preview_does_not_resume_a_graded_session(course):
    path = course.launch()
    course.answer_items(path, "a")
    assert course.start_attempt(course.launch(role=TEACHER, course="3")) != path


def test_teacher_sees_the_decision_and_unopened_launches(course, service, clock):
    course.launch("3", name="Expired")
    clock.advance(31 * DAY)
    drain(service)
    session = course.take_test("aaa", "4", name="Ada")
    course.take_test("bbb", "5", name="Bob")
    course.launch("6", name="Cy")
    page = course.read_page("9", role=TEACHER)
    assert re.search(r"Cy [-\d: ]+ not started .*Bob .* Not passed .*Ada .* Passed", page)
    assert f"{100 * session['result']['cut_grade']:.2f}" in page
    assert "Expired" not in page
    assert "Bob" not in course.read_page("4")


def test_attempts_on_a_previous_bank_do_not_hide_the_retry_button(course):
    course.define_test(max_attempts=1)
    course.take_test()
    make_bank(course.api, choice_items(), "new")
    course.define_test(max_attempts=1, bank="new")
    assert RETRY_BUTTON in course.read_page()
    course.take_test()
    assert RETRY_BUTTON not in course.read_page()
    assert course.browser.tool.post(course.launch()).status_code == 409


@pytest.mark.parametrize(("field", "offset"), [("opens_at", DAY), ("closes_at", -DAY)])
def test_teacher_previews_outside_the_window(course, service, clock, lms, field, offset):
    window = {field: rfc3339(clock() + offset)}
    course.define_test(window=window)
    assert "Try it yourself" in course.read_page("9", role=TEACHER)
    path = course.start_attempt(course.launch("9", role=TEACHER))
    course.define_test(window=window, title="Renamed")
    clock.advance(600)
    drain(service)
    assert course.answer_items(path, "aaa")["result"]["status"] == "complete"
    assert course.browser.post(course.browser.authorize()).status_code == 409
    assert lms.gradebook == {}


def test_launch_resumes_a_reopened_session_that_precedes_a_void_one(course, service, clock):
    path = course.launch()
    first = course.answer_items(path, "a")
    clock.advance(65)
    send_all(service)
    course.control_session(course.take_test(), "void")
    course.control_session(first, "reopen", seconds=60)
    assert course.launch() == path
