"""Arithmetic items from a seeded generator.

A difficulty here is illustrative: a made-up function of the item's features, plus noise.
"""

import math
import random
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

PER_TOPIC = 40


class Problem(NamedTuple):
    """`regroupings` counts carries, borrowings and changes of denominator."""

    stem: str
    answer: Fraction | int
    operands: tuple[int, ...]
    regroupings: int
    working: str


def _number(draws: random.Random, digits: int) -> int:
    return draws.randint(max(2, 10 ** (digits - 1)), 10**digits - 1)


def _digit_sum(number: int) -> int:
    return sum(map(int, str(number)))


def _carries(first: int, second: int) -> int:
    """Each carry takes 9 from the sum of the digits."""
    return (_digit_sum(first) + _digit_sum(second) - _digit_sum(first + second)) // 9


def _partial_carries(first: int, second: int) -> int:
    return sum(int(x) * int(y) >= 10 for x in str(first) for y in str(second))


def _plain(x: int, sign: str, y: int, answer: int, regroupings: int) -> Problem:
    question = f"{x} {sign} {y}"
    return Problem(f"What is {question}?", answer, (x, y), regroupings, f"{question} = {answer}")


def _addition(draws: random.Random) -> Problem:
    x, y = _number(draws, draws.randint(1, 3)), _number(draws, draws.randint(1, 3))
    return _plain(x, "+", y, x + y, _carries(x, y))


def _subtraction(draws: random.Random) -> Problem:
    left, y = _number(draws, draws.randint(1, 3)), _number(draws, draws.randint(1, 3))
    return _plain(left + y, "\N{MINUS SIGN}", y, left, _carries(left, y))


def _multiplication(draws: random.Random) -> Problem:
    x, y = _number(draws, draws.randint(1, 2)), _number(draws, draws.choice((1, 1, 2)))
    return _plain(x, "\N{MULTIPLICATION SIGN}", y, x * y, _partial_carries(x, y))


def _division(draws: random.Random) -> Problem:
    quotient, y = _number(draws, draws.randint(1, 2)), draws.randint(2, 16)
    return _plain(quotient * y, "\N{DIVISION SIGN}", y, quotient, _partial_carries(quotient, y))


def _tex(value: Fraction | int) -> str:
    whole = value.denominator == 1
    return str(value) if whole else rf"\dfrac{{{value.numerator}}}{{{value.denominator}}}"


def _fractions(draws: random.Random) -> Problem:
    x, y = (Fraction(draws.randrange(1, n), n) for n in draws.choices(range(2, 13), k=2))
    common = math.lcm(x.denominator, y.denominator)
    question = f"{_tex(x)} + {_tex(y)}"
    return Problem(
        rf"What is \({question}\)?",
        x + y,
        (x.denominator, y.denominator),
        (x.denominator != common) + (y.denominator != common) + ((x + y).denominator != common),
        rf"\({question} = {_tex(x + y)}\)",
    )


def _percentages(draws: random.Random) -> Problem:
    percent = draws.choice((5, 10, 15, 20, 25, 35, 40, 50, 60, 75, 85))
    whole = 20 * draws.randint(1, draws.choice((4, 45)))
    answer = percent * whole // 100
    question = f"{percent}% of {whole}"
    carries = _partial_carries(percent, whole)
    return Problem(
        f"What is {question}?", answer, (percent, whole), carries, f"{question} is {answer}"
    )


# Each topic's generator, and its difficulty before digits and regroupings are added.
_TOPICS: dict[str, tuple[Callable[[random.Random], Problem], float]] = {
    "addition": (_addition, -4.3),
    "subtraction": (_subtraction, -3.7),
    "multiplication": (_multiplication, -2.5),
    "division": (_division, -2.3),
    "fractions": (_fractions, -0.7),
    "percentages": (_percentages, -2.2),
}


def _content(problem: Problem, draws: random.Random) -> dict[str, Any]:
    shared = {"stem": problem.stem, "feedback": problem.working}
    if isinstance(problem.answer, int):
        return {"type": "numeric", "key": problem.answer, **shared}
    unit = Fraction(1, math.lcm(*problem.operands))
    near = [problem.answer + n * unit for n in range(-3, 4) if n and problem.answer + n * unit > 0]
    values = sorted([problem.answer, *draws.sample(near, 3)])
    options = [{"id": "abcd"[n], "text": rf"\({_tex(v)}\)"} for n, v in enumerate(values)]
    key = "abcd"[values.index(problem.answer)]
    return {"type": "choice", "options": options, "key": key, **shared}


def items(seed: int = 1) -> list[dict[str, Any]]:
    draws, made = random.Random(seed), []
    for topic, (generate, base) in _TOPICS.items():
        problems: dict[str, Problem] = {}
        while len(problems) < PER_TOPIC:
            problem = generate(draws)
            problems[problem.stem] = problem
        for number, problem in enumerate(problems.values(), 1):
            digits = sum(len(str(operand)) for operand in problem.operands)
            difficulty = base + 0.55 * digits + 0.5 * problem.regroupings + draws.gauss(0, 0.25)
            made.append(
                {
                    "id": f"{topic}-{number:02}",
                    "b": round(difficulty, 2),
                    "tags": {"topic": topic},
                    "features": {"digits": digits, "regroupings": problem.regroupings},
                    "content": _content(problem, draws),
                }
            )
    return made
