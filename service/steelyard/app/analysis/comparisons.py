"""Several designs tried on one bank and the same examinees, for the command and the job."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard.adaptive import Design, Engine, Examinees, Pool, Recorded, Simulation, simulate
from steelyard.errors import FieldError, InvalidInput
from steelyard.formats.responses.response_reader import Responses
from steelyard.formats.tables.table_reader import format_name_list
from steelyard.schemas.analysis.simulations import DEFAULT_EXAMINEES


@dataclass(frozen=True)
class Comparison:
    runs: list[tuple[str, Simulation]]
    summaries: list[dict[str, Any]]
    population: str
    notes: list[str]

    def document(self) -> dict[str, Any]:
        """The first design's measures, with those of the others under `compared`."""
        first, *others = self.summaries
        return {**first, "compared": others, "warnings": self.notes}

    def html(self, title: str) -> str:
        from steelyard.reports.simulation import render_simulation_report

        runs = [run for _, run in self.runs]
        return render_simulation_report(title, self.population, self.notes, runs, self.summaries)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say which of several designs a refusal is about."""
    try:
        yield
    except InvalidInput as error:
        errors = [FieldError(place + pointer, detail) for pointer, detail in error.errors]
        raise InvalidInput(str(error), errors) from None


def checked_engine(
    pool: Pool, design: Mapping[str, Any], population: tuple[float, float]
) -> Engine:
    engine = Engine(pool, Design.from_dict(design, population=population))
    engine.check()
    return engine


def compare(
    engines: Sequence[tuple[str, Engine]],
    asked: Mapping[str, Any],
    responses: Responses | None,
    progress: Callable[[float], None],
) -> Comparison:
    """`asked` is as SimulationRequestSchema loads it, with `mean` and `sd` filled in."""
    notes: list[str] = []
    seed = asked.get("seed", 0)
    if responses is None:
        count, mean, sd = asked.get("examinees", DEFAULT_EXAMINEES), asked["mean"], asked["sd"]
        examinees = Examinees.normal(count, mean=mean, sd=sd, seed=seed)
        who = f"{count:,} generated examinees, with abilities of mean {mean:g} and SD {sd:g}"
    else:
        examinees = _recorded(engines[0][1], responses, seed, notes)
        who = f"{len(examinees):,} real examinees, against the score from all their answers"
    runs: list[tuple[str, Simulation]] = []

    def advance(share: float) -> None:
        progress((len(runs) + share) / len(engines))

    for name, engine in engines:
        run = simulate(engine, examinees, together=asked.get("together"), progress=advance)
        repeated = sum(other == name for other, _ in engines) > 1
        runs.append((f"{name} ({len(runs) + 1})" if repeated else name, run))
    summaries = [{"name": name, **run.summary()} for name, run in runs]
    return Comparison(runs, summaries, f"{who} (seed {seed})", notes)


def _recorded(engine: Engine, responses: Responses, seed: int, notes: list[str]) -> Recorded:
    pool = engine.pool
    places = np.array([pool.index.get(name, -1) for name in responses.items])
    usable = (places >= 0) & pool.active[places]
    if not usable.any():
        raise InvalidInput.at(
            "responses",
            f"The responses are to {format_name_list(responses.items, 5)}, and "
            "none of these is an active "
            f"item of the bank, which has {format_name_list(pool.ids, 5)}.",
        )
    notes += responses.notes
    if unknown := [name for name, ok in zip(responses.items, usable, strict=True) if not ok]:
        notes.append(
            f"These are no active items of the bank, and are left out: {format_name_list(unknown)}."
        )
    kept = usable[responses.item]
    return Recorded.from_answers(
        pool,
        responses.person[kept],
        places[responses.item[kept]],
        responses.score[kept],
        estimator=engine.design.final_estimator,
        seed=seed,
    )
