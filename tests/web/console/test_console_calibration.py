import re

import pytest

from tests.flows import examinee, make_bank, make_test, ok, rasch_items, start, take
from tests.inprocess import run_queued_jobs
from tests.web.examples import words


def test_held_back_item_and_population_change_only_when_checked(service, api, console):
    items = rasch_items(8, spread=1)
    items[6]["id"] = "<i>"
    truth = [item | {"b": item["b"] - 2.5 * (item["id"] == "<i>")} for item in items]
    make_bank(api, items)
    make_test(api, stop={"max_items": 8})
    for seed in range(120):
        take(api, start(api, seed=seed), examinee(seed / 25 - 3, truth, seed))
    queued = console.post("/console/banks/bank/calibrations")
    run_queued_jobs(service)
    page = console.get(queued.url)
    assert "it may have leaked" in words(page)
    assert "Model comparison" in words(page)
    assert 'name="accept" value="&lt;i&gt;">' in page.text
    assert 'name="population">' in page.text
    action = re.search(r'action="([^"]*calibrations/[^"]*)"', page.text)[1]
    console.post(action)
    assert ok(api.get("/v1/banks/bank"))["version"] == 1
    console.post(action, {"accept": "<i>", "population": "on"})
    bank = ok(api.get("/v1/banks/bank/export"))
    assert bank["items"][6]["b"] == pytest.approx(truth[6]["b"], abs=0.7)
    assert bank["population"]["mean"] == pytest.approx(-0.6, abs=0.3)


def test_training_replaces_a_predictor_only_after_confirmation(service, api, console):
    make_bank(api, [item | {"features": {"size": n}} for n, item in enumerate(rasch_items(30))])
    path, form = "/console/banks/bank/predictors", {"predictor": "p"}
    console.post(path, form)
    duplicate = console.post(path, form)
    run_queued_jobs(service)
    assert "exists already" in words(console.get(duplicate.url))
    ok(api.patch("/v1/banks/bank", json={"predictor": "p"}))

    confirmation = console.post(path, form)
    run_queued_jobs(service)
    assert confirmation.status_code == 409
    assert "for the bank 'bank'" in words(confirmation)
    assert ok(api.get("/v1/predictors/p"))["versions"] == [1]
    console.post(path, form | {"replace": "true"})
    run_queued_jobs(service)
    assert ok(api.get("/v1/predictors/p"))["versions"] == [2, 1]
