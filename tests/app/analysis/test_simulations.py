import numpy as np
import pytest

from steelyard.adaptive import Examinees, simulate
from tests.adaptive.driving import assign_tags, build_checked_engine, get_item_logs
from tests.flows import answer, make_bank, make_test, new_key, ok, pointers, refused, start
from tests.inprocess import run_queued_jobs
from tests.irt.samples import generate_item_bank

SIMULATIONS = "/v1/tests/test/simulations"
SHORT = {"max_items": 6}


@pytest.fixture
def test(api):
    make_bank(api, generate_item_bank(150), population={"mean": 1, "sd": 0.5})
    make_test(api, stop=SHORT)


def ended(api, service, response):
    job = ok(response, 202)
    run_queued_jobs(service)
    return ok(api.get(f"/v1/jobs/{job['id']}"))


@pytest.mark.usefixtures("test")
def test_a_job_compares_designs_on_the_banks_population_and_stores_no_session(api, service):
    asked = {"examinees": 200, "compare": [{"title": "Longer", "stop": {"max_items": 20}}]}
    job = ended(api, service, api.post(SIMULATIONS, json=asked))
    result, (other,) = job["result"], job["result"]["compared"]
    assert (job["status"], job["progress"], job["subject"]) == ("finished", 1, "test")
    assert (result["mean_items"], other["mean_items"], other["name"]) == (6, 20, "Longer")
    assert other["rmse"] < result["rmse"] < 0.5
    assert "Longer" in api.get(result["report_url"]).text
    assert ok(api.get("/v1/tests/test"))["sessions"] == 0


@pytest.mark.usefixtures("test")
def test_a_file_of_responses_is_replayed_or_fails_with_its_reason(api, service):
    upload = api.post(f"{SIMULATIONS}?seed=3", content="q1,q2,q3\n1,0,1\n0,0,1\n".encode("utf-16"))
    assert ended(api, service, upload)["result"]["examinees"] == 2
    job = ended(api, service, api.post(SIMULATIONS, json={"responses": "x,y\n1,0\n0,1\n"}))
    assert job["status"] == "failed"
    assert "none of these is an active item" in job["error"]["detail"]


@pytest.mark.usefixtures("test")
def test_bad_requests_are_refused_at_once(api):
    impossible = {"compare": [{"content": [{"tag": "topic", "value": "a", "min": 1}]}]}
    assert pointers(api.post(SIMULATIONS, json=impossible)) == ["/compare/0/content/0/tag"]
    assert pointers(api.post(SIMULATIONS, json={"examinees": 10**9})) == ["/examinees"]
    assert pointers(api.post(SIMULATIONS, json={"responses": "", "sd": 1})) == ["/sd"]
    refused(api.post("/v1/tests/absent/simulations"), 404)
    deliver = {"Authorization": f"Bearer {new_key(api, 'deliver')['key']}"}
    refused(api.post(SIMULATIONS, headers=deliver), 403)


def sit_in_turns(api, seeds, scores):
    """Start every session, then answer an item of each in turn. Gives the items of each."""
    sessions, given = [start(api, seed=seed) for seed in seeds.tolist()], [[] for _ in seeds]
    while active := [n for n, session in enumerate(sessions) if session["next_item"]]:
        for n in active:
            given[n].append(int(sessions[n]["next_item"]["id"][1:]))
            sessions[n] = answer(api, sessions[n], score=int(scores[n, len(given[n]) - 1]))
    return given, [session["ability"]["theta"] for session in sessions]


@pytest.mark.parametrize(
    ("design", "count", "together"),
    [
        ({"selection": {"max_exposure": 0.5}, "stop": {"max_items": 6, "se": 0.55}}, 50, 1),
        ({"selection": {"max_exposure": 0.5, "random_share": 0.2}, "stop": SHORT}, 50, 40),
        ({"selection": {"max_exposure": 0.05}, "stop": SHORT}, 24, 1),
        (
            {"selection": {"range_exposure": {"max": 0.1}, "opening_items": ["q9"]}, "stop": SHORT},
            30,
            5,
        ),
        ({"content": [{"tag": "topic", "value": "a", "min": 2}], "stop": SHORT}, 12, 3),
    ],
)
def test_the_service_and_the_simulator_choose_the_same_items(api, design, count, together):
    items = assign_tags(generate_item_bank(150, "3pl"), topic="a" + "b" * 49)
    make_bank(api, items)
    make_test(api, **design)
    people = Examinees.normal(count)
    outcome = simulate(
        build_checked_engine(items, **design), people, together=together, keep_logs=True
    )
    for first in range(0, count, together):
        group = np.s_[first : first + together]
        given, theta = sit_in_turns(api, people.seeds[group], outcome.scores[group])
        assert given == get_item_logs(outcome)[group]
        assert theta == pytest.approx(outcome.theta[group], abs=1e-6)
    assert ok(api.get("/v1/tests/test"))["exposure_breaches"] == outcome.exposure_breaches
