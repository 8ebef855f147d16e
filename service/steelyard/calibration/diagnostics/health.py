"""A bank's health report as one JSON document: item flags and scale coverage."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from steelyard.calibration.answers import Answers
from steelyard.calibration.diagnostics.coverage import compute_coverage
from steelyard.calibration.diagnostics.diagnosis import (
    Diagnosis,
    get_item_models,
    select_significant_tests,
)
from steelyard.calibration.diagnostics.dif import compute_mantel_haenszel
from steelyard.calibration.diagnostics.distractors import Choices, analyze_distractors
from steelyard.calibration.diagnostics.fit import compute_posterior_fit
from steelyard.calibration.diagnostics.model_selection import get_unit_slope_model
from steelyard.calibration.estimation.model_fitting import MIN_ITEM_RESPONSES
from steelyard.calibration.types import (
    STANDARD_NORMAL,
    Item,
    Population,
    Progress,
    format_ids,
    get_item_location,
    ignore_progress,
)
from steelyard.calibration.validation import normalize_items, validate_model
from steelyard.errors import InvalidInput
from steelyard.irt import Items
from steelyard.irt.arrays import Floats, Ints
from steelyard.irt.item_status import has_parameters

Row = dict[str, Any]

MAX_INFIT, MAX_OUTFIT = 1.2, 1.5
CURVE_POINTS = 8
STRATA_PER_SD = 5
MAX_GROUPS = 20
DEFAULT_TEST_LENGTH = 30
_STATISTICS = ("infit", "outfit", "infit_z", "outfit_z", "drift", "discrimination")


class DifGroups(NamedTuple):
    """`member` indexes `labels` for each person, with -1 for none.

    Every group is compared with `reference`, by default the first in alphabetical order.
    """

    member: Ints
    labels: Sequence[str]
    reference: str | None = None


def check_health(
    answers: Answers,
    bank: Sequence[Item] | None = None,
    *,
    model: str | None = None,
    population: Population = STANDARD_NORMAL,
    groups: DifGroups | None = None,
    choices: Choices | None = None,
    progress: Progress = ignore_progress,
) -> dict[str, Any]:
    """Check `bank` against `answers`; without one, check the items as `model` calibrates them.

    `population` is used if there are too few responses to estimate it.
    """
    if model is not None:
        validate_model(model)
    if groups and groups.reference not in (None, *groups.labels):
        raise InvalidInput.at(
            "reference",
            f"reference={groups.reference!r} is not a group: {format_ids(groups.labels)}.",
        )
    bank = bank and normalize_items(bank, "bank")
    items_by_id = {item["id"]: item for item in bank or ({"id": item} for item in answers.items)}
    if unknown := [item for item in answers.items if item not in items_by_id]:
        raise InvalidInput(f"These items are not in the bank: {format_ids(unknown)}.")
    rows = _build_item_rows(answers, items_by_id)
    warnings: list[str] = []
    diagnosis = None
    item_models = get_item_models(bank, model) if bank else model or get_unit_slope_model(answers)
    try:
        if answers.persons < MIN_ITEM_RESPONSES:
            raise InvalidInput(
                f"Statistics need the responses of at least {MIN_ITEM_RESPONSES} examinees; "
                f"there are {answers.persons}."
            )
        diagnosis = Diagnosis(
            answers, [items_by_id[item] for item in answers.items], item_models, progress
        )
    except InvalidInput as error:
        if bank is None:
            raise
        warnings.append(f"No item was tested. {error}")
    if diagnosis:
        population = diagnosis.population
        if diagnosis.spread_assumed:
            warnings.append("The responses show no spread of ability, so an SD of 1 is assumed.")
        _add_fit_statistics(rows, diagnosis)
        warnings += _add_dif_statistics(rows, diagnosis, groups) if groups else []
    if choices:
        _add_option_statistics(rows, answers, diagnosis, choices)
    for row in rows.values():
        row["verdict"] = "flagged" if row["flags"] else row["verdict"]

    scored = [
        item
        for item in items_by_id.values()
        if has_parameters(item) and rows[item["id"]]["status"] == "active"
    ]
    return {
        "examinees": answers.persons,
        "answers": len(answers),
        "population": population._asdict(),
        **_summarize_scale(
            scored if bank or not diagnosis else diagnosis.items, population, diagnosis
        ),
        "exposure": _summarize_exposure(list(rows.values()), answers),
        "verdicts": dict(Counter(row["verdict"] for row in rows.values())),
        "items": list(rows.values()),
        "warnings": warnings,
    }


def _build_item_rows(answers: Answers, bank: dict[str, Item]) -> dict[str, Row]:
    response_counts = dict(zip(answers.items, answers.counts.sum(axis=1).tolist(), strict=True))
    totals = answers.counts @ np.arange(answers.counts.shape[1])
    score_totals = dict(zip(answers.items, totals.tolist(), strict=True))
    rows = {}
    for item_id, item in bank.items():
        count, status = response_counts.get(item_id, 0), item.get("status", "active")
        verdict = "too little data" if count < MIN_ITEM_RESPONSES else "not tested"
        rows[item_id] = {
            "id": item_id,
            "status": status,
            "verdict": "not tested" if status == "retired" else verdict,
            "flags": [],
            "answers": count,
            "exposure": count / max(answers.persons, 1),
            "mean_score": score_totals[item_id] / count if count else None,
            "b": get_item_location(item) if has_parameters(item) else None,
            "max_score": len(item.get("steps", [0])),
            **dict.fromkeys(_STATISTICS),
            "curve": [],
            "dif": [],
            "options": [],
        }
    return rows


def _add_fit_statistics(rows: dict[str, Row], diagnosis: Diagnosis) -> None:
    refit, posterior = diagnosis.refit, diagnosis.posterior
    fit = compute_posterior_fit(posterior.probabilities, posterior.counts)
    underfitting = np.zeros(len(diagnosis.items), bool)
    for size, z, limit in zip(fit[:2], fit[2:], (MAX_INFIT, MAX_OUTFIT), strict=True):
        underfitting |= (size > limit) & select_significant_tests(
            np.where(diagnosis.tested, ndtr(-z), np.nan)
        )
    drift_p, slope_p = diagnosis.drift_p, diagnosis.slope_p
    flags = {"reversed": diagnosis.reversed, "weak": diagnosis.weak}
    flags["drift"] = diagnosis.drifted & ~diagnosis.reversed
    flags["misfit"] = underfitting & ~np.any(list(flags.values()), axis=0)
    curves = _compute_empirical_curves(refit.counts, posterior.probabilities, posterior.grid)
    for index, (item, curve) in enumerate(zip(diagnosis.items, curves, strict=True)):
        row = rows[item["id"]]
        if not diagnosis.tested[index]:
            row["b"] = get_item_location(item) if row["b"] is None else row["b"]
            continue
        row |= {"verdict": "ok", "b": get_item_location(item), "curve": curve}
        row["max_score"] = len(item.get("steps", [0]))
        row |= {
            name: _convert_to_json_number(values[index]) for name, values in fit._asdict().items()
        }
        row["flags"] = [flag for flag, mask in flags.items() if mask[index]]
        row["discrimination"] = _select_json_numbers(
            index, ratio=refit.ratio, se=refit.ratio_se, p=slope_p
        )
        if diagnosis.calibrated[index]:
            row["drift"] = _select_json_numbers(
                index, shift=refit.shift, se=refit.shift_se, p=drift_p
            )
    for item_id in diagnosis.negative_slope_ids:
        if rows[item_id]["answers"] >= MIN_ITEM_RESPONSES:
            rows[item_id]["flags"] = ["reversed"]


def _compute_empirical_curves(
    counts: Floats, probabilities: Floats, grid: Floats
) -> Iterator[list[Row]]:
    """Yield observed and expected mean scores, in ability bands of about equal frequency."""
    scores, examinee_counts = np.arange(counts.shape[2]), counts.sum(axis=2)
    cumulative_proportion = (
        np.cumsum(examinee_counts, axis=1) - examinee_counts / 2
    ) / examinee_counts.sum(axis=1, keepdims=True)
    band = np.minimum(cumulative_proportion * CURVE_POINTS, CURVE_POINTS - 1).astype(int)
    band += CURVE_POINTS * np.arange(len(band))[:, None]
    parts = (
        examinee_counts,
        examinee_counts * grid,
        counts @ scores,
        examinee_counts * (probabilities @ scores),
    )
    sums = np.array([np.bincount(band.ravel(), p.ravel(), CURVE_POINTS * len(band)) for p in parts])
    sums = np.vstack([sums[0], sums[1:] / np.maximum(sums[0], 1e-9)])
    names = ("answers", "theta", "observed", "expected")
    for points in sums.T.reshape(len(band), CURVE_POINTS, -1).round(4):
        yield [dict(zip(names, point, strict=True)) for point in points.tolist() if point[0] >= 1]


def _add_dif_statistics(rows: dict[str, Row], diagnosis: Diagnosis, groups: DifGroups) -> list[str]:
    sample = diagnosis.answers
    persons = sample.person[sample.bounds[:-1]]
    member = groups.member[persons]
    sizes = np.bincount(member[member >= 0], minlength=len(groups.labels))
    largest = [
        g for g in np.argsort(-sizes, kind="stable")[:MAX_GROUPS] if sizes[g] >= MIN_ITEM_RESPONSES
    ]
    compared = dict(sorted((groups.labels[int(group)], group) for group in largest))
    if len(compared) < 2 or groups.reference not in (None, *compared):
        needed = "two groups" if groups.reference is None else f"{groups.reference!r} and another"
        return [
            f"DIF was not tested: it needs {needed} of at least "
            f"{MIN_ITEM_RESPONSES} examinees each."
        ]
    reference = groups.reference or next(iter(compared))
    upper_half = 2 * sample.score >= diagnosis.curves.max_score[sample.item]
    dichotomized = Answers(diagnosis.posterior.row, sample.item, upper_half, sample.items)
    strata = _assign_strata(dichotomized, diagnosis)
    tests = {
        label: compute_mantel_haenszel(
            dichotomized,
            np.select([member == group, member == compared[reference]], [1, 0], -1),
            strata,
        )
        for label, group in compared.items()
        if label != reference
    }
    has_enough_responses = [
        np.minimum(t.reference_answers, t.focal_answers) >= MIN_ITEM_RESPONSES
        for t in tests.values()
    ]
    significant = select_significant_tests(
        np.where(has_enough_responses, [test.p for test in tests.values()], np.nan)
    )
    for (label, test), tested, mask in zip(
        tests.items(), has_enough_responses, significant, strict=True
    ):
        categories = test.classify_items()
        for index in np.flatnonzero(tested):
            row, flagged = (
                rows[sample.items[index]],
                bool(mask[index] and categories[index] != "A"),
            )
            entry = {"group": label, "reference": reference, "category": categories[index]}
            row["dif"].append(
                entry | {"flagged": flagged} | _select_json_numbers(index, **test._asdict())
            )
            if flagged and "dif" not in row["flags"]:
                row["flags"].append("dif")
    excluded_count = np.count_nonzero(sizes) - len(compared)
    return [f"DIF excludes the {excluded_count:,} smallest groups."] if excluded_count else []


def _assign_strata(dichotomized: Answers, diagnosis: Diagnosis) -> Ints:
    """Stratify by total score on complete data, and otherwise by ability (Zwick et al. 1994)."""
    if len(dichotomized) == dichotomized.persons * len(dichotomized.items):
        return np.add.reduceat(dichotomized.score, dichotomized.bounds[:-1], dtype=int)
    means = diagnosis.posterior.means
    bands: Ints = ((means - means.min()) / diagnosis.population.sd * STRATA_PER_SD).astype(int)
    return bands


def _add_option_statistics(
    rows: dict[str, Row], answers: Answers, diagnosis: Diagnosis | None, choices: Choices
) -> None:
    ability = diagnosis.compute_abilities(answers) if diagnosis else np.full(len(answers), np.nan)
    for item_id, options in analyze_distractors(answers, choices, ability).items():
        rows[item_id]["options"] = options
        if any(option["abler_than_key"] for option in options):
            rows[item_id]["flags"].append("distractor")


def _summarize_scale(
    scored: Sequence[Item], population: Population, diagnosis: Diagnosis | None
) -> Row:
    length = DEFAULT_TEST_LENGTH
    abilities: Floats = np.empty(0)
    scale: Row = {"reliability": None, "mean_se": None, "abilities": [], "coverage": []}
    if diagnosis:
        abilities, sample = diagnosis.posterior.means, diagnosis.answers
        counted = diagnosis.calibrated[sample.item] | ~diagnosis.calibrated.any()
        length = max(1, int(np.median(np.add.reduceat(counted, sample.bounds[:-1], dtype=int))))
        counts, edges = np.histogram(abilities, 24)
        bins = zip(edges[:-1].tolist(), edges[1:].tolist(), counts.tolist(), strict=True)
        scale["abilities"] = [{"from": low, "to": high, "examinees": n} for low, high, n in bins]
        scale["reliability"] = diagnosis.posterior.reliability
        scale["mean_se"] = float(diagnosis.posterior.sds.mean())
    if scored:
        scale["coverage"] = compute_coverage(
            Items.from_dicts(scored), population, length, abilities
        )
    return scale | {"test_length": length}


def _summarize_exposure(rows: Sequence[Row], answers: Answers) -> Row:
    """`overlap` is the mean proportion of items common to two examinees (Chen et al. 2003)."""
    response_counts = np.array([row["answers"] for row in rows], float)
    pairs = len(answers) * (answers.persons - 1)
    return {
        "highest": max((row["exposure"] for row in rows), default=0.0),
        "unused": sum(row["status"] == "active" and not row["answers"] for row in rows),
        "overlap": float(response_counts @ (response_counts - 1) / pairs) if pairs > 0 else None,
    }


def _select_json_numbers(index: int | np.intp, **arrays: Floats) -> Row:
    return {name: _convert_to_json_number(values[index]) for name, values in arrays.items()}


def _convert_to_json_number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
