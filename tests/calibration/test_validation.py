import pytest

from steelyard.calibration import (
    DifGroups,
    ItemModel,
    calibrate,
    check_health,
    compute_classical_fit,
    link,
    propose,
)
from steelyard.errors import InvalidInput
from tests.calibration.samples import make_items, simulate_fixed_form

BANK = make_items("rasch", 6)
ANSWERS = simulate_fixed_form(BANK, 100)
BANK_FUNCTIONS = {
    "calibrate": lambda bank: calibrate(ANSWERS, anchors=bank),
    "check_health": lambda bank: check_health(ANSWERS, bank),
    "classical_fit": lambda bank: compute_classical_fit(ANSWERS, bank),
    "link": lambda bank: link(bank, BANK),
    "propose": lambda bank: propose(ANSWERS, bank),
}


def test_steps_without_model_are_partial_credit():
    bank = make_items("pcm", 8)
    answers = simulate_fixed_form(bank, 200)
    without_model = [{"id": item["id"], "steps": item["steps"], "b": None} for item in bank]
    assert check_health(answers, without_model) == check_health(answers, bank)
    assert propose(answers, without_model) == propose(answers, bank)
    assert calibrate(answers, anchors=without_model[:3]) == calibrate(answers, anchors=bank[:3])


@pytest.mark.parametrize("function", BANK_FUNCTIONS)
@pytest.mark.parametrize(
    ("field", "value"), [("slope", 2), ("status", "Retired"), ("model", "2lp"), ("id", "q0")]
)
def test_invalid_item_field_is_rejected(function, field, value):
    with pytest.raises(InvalidInput) as error:
        BANK_FUNCTIONS[function]([*BANK[:5], BANK[5] | {field: value}])
    assert error.value.errors[0].pointer.endswith(f"/5/{field}")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check_health(ANSWERS, BANK, model="2PL"), "model='2PL'"),
        (lambda: check_health(ANSWERS, model="2PL"), "model='2PL'"),
        (lambda: propose(ANSWERS, BANK, model="rash"), "model='rash'"),
        (lambda: propose(ANSWERS, BANK, model="grm"), "applies to no item"),
        (lambda: propose(ANSWERS, BANK[::-1]), "in that order"),
        (lambda: compute_classical_fit(ANSWERS, BANK[::-1]), "in that order"),
        (lambda: calibrate(ANSWERS, method="MML"), "method='MML'"),
        (lambda: calibrate(ANSWERS, {i["id"]: ItemModel("2lp") for i in BANK}), "model='2lp'"),
        (lambda: calibrate(ANSWERS, {"q0": ItemModel("2pl")}), "'q1'"),
        (lambda: calibrate(ANSWERS, {"q00": ItemModel("2pl")}), "'q00'"),
        (lambda: check_health(ANSWERS, groups=DifGroups([0] * 100, ["a"], "A")), "reference='A'"),
    ],
)
def test_invalid_argument_is_rejected(call, message):
    with pytest.raises(InvalidInput, match=message):
        call()
