"""Calibration of a response file, as a document that uploads as a bank."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from steelyard.app.analysis.response_files import build_answers
from steelyard.calibration import Answers, Calibration, Population, calibrate, compute_classical_fit
from steelyard.calibration.estimation.connectivity import find_connected_items
from steelyard.calibration.estimation.model_fitting import MIN_POPULATION_SD, add_population
from steelyard.calibration.types import POLYTOMOUS, Item, Progress, add_item_location
from steelyard.errors import InvalidInput
from steelyard.formats.responses.response_reader import Responses, read_responses
from steelyard.irt.arrays import Ints
from steelyard.irt.item_status import has_parameters
from steelyard.ratings import rate_log


def calibrate_file(
    data: bytes,
    reading: Mapping[str, Any],
    model: str | None,
    method: str,
    anchors: Sequence[Item],
    progress: Progress,
) -> dict[str, Any]:
    """The whole document can be uploaded as a bank, and names the settings that fix its scale."""
    responses = read_responses(data, **reading)
    answers = build_answers(responses, from_zero=model in (None, *POLYTOMOUS))
    if method == "elo":
        result = _fit_elo(responses, answers, model, anchors)
    else:
        result = calibrate(answers, model, method, anchors, progress)
    document = {
        "items": list(map(add_item_location, result.items)),
        "metric": 1,
        "log_likelihood": result.log_likelihood,
        "model": result.model,
        "model_comparison": result.model_comparison,
        "held_back": result.held_back,
        "method": method,
        "converged": None if method == "elo" else True,
        "iterations": result.iterations,
        "examinees": answers.persons,
        "answers": len(responses if method == "elo" else answers),
        **_serialize_population(result.population),
        "warnings": responses.notes + result.warnings,
    }
    if method in ("cml", "jmle"):
        estimated = answers.filter_items(np.array([has_parameters(item) for item in result.items]))
        fit = compute_classical_fit(estimated, list(filter(has_parameters, result.items)))
        rows = zip(estimated.items, *(values.tolist() for values in fit), strict=True)
        document["fit"] = [dict(zip(("id", *fit._fields), row, strict=True)) for row in rows]
    return document


def _serialize_population(population: Population | None) -> dict[str, Any]:
    if population is None or population.sd < MIN_POPULATION_SD:
        return {}
    return {
        "population": {"mean": population.mean, "sd": population.sd},
        "population_se": {"mean": population.mean_se, "sd": population.sd_se},
    }


def _fit_elo(
    responses: Responses, answers: Answers, model: str | None, anchors: Sequence[Item]
) -> Calibration:
    if model not in (None, "rasch") or anchors or responses.score.max() > 1:
        detail = "elo rates Rasch items scored 0 or 1, without anchors. Use mml."
        raise InvalidInput.at("method", detail)
    connected = find_connected_items(answers, np.zeros(len(answers.items), bool))
    order: Ints = np.arange(len(responses))
    if responses.layout == "matrix":
        # A table is often sorted by score, and Elo remembers its last rows best.
        rng = np.random.default_rng(0)
        turn = rng.permutation(len(responses.persons))[responses.person]
        order = np.lexsort((rng.random(len(responses)), turn))
    rated = rate_log(responses.person[order], responses.item[order], responses.score[order])
    items = [
        {"id": item, "b": b, "b_se": se, "b_sd": se} if tied else {"id": item, "status": "trial"}
        for item, b, se, tied in zip(
            responses.items, rated.b.tolist(), rated.b_se.tolist(), connected, strict=True
        )
    ]
    warning = "Elo depends on the order of the answers and spreads an adaptive log too widely."
    result = Calibration(items, rated.log_likelihood, 1, warnings=[warning], model="rasch")
    add_population(answers, result)
    return result
