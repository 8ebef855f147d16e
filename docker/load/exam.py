"""A test with known truth, its examinees, and the checks of what the service made of them.

This uses the standard library alone, so that it runs in Locust's own image.
"""

import csv
import io
import json
import math
import random
import secrets
import urllib.request
from collections import Counter
from typing import Any, NamedTuple

ITEMS = 1_000
CAP = 0.1


class Request(NamedTuple):
    """Always a POST, and safe to send again."""

    kind: str
    path: str
    body: bytes
    headers: dict[str, str]


class Check(NamedTuple):
    passed: bool
    finding: str


class Exam:
    """Makes a bank and a test under a new name, and remembers every acknowledged answer."""

    def __init__(self, url: str, key: str, length: int = 30, trial_items: int = 0) -> None:
        self.url, self.key, self.name = url.rstrip("/"), key, f"load-{secrets.token_hex(4)}"
        self.length = length
        self.random = random.Random(1)
        self.acknowledged: dict[str, list[tuple[str, int]]] = {}
        self.finished: dict[str, tuple[float, float, float]] = {}
        self.difficulty = {f"q{n}": round(self.random.gauss(0, 1.3), 3) for n in range(ITEMS)}
        items: list[dict[str, Any]] = [{"id": id, "b": b} for id, b in self.difficulty.items()]
        self.trials = [f"trial{n}" for n in range(10 * trial_items)]
        items += [{"id": id, "status": "trial"} for id in self.trials]
        self.difficulty |= dict.fromkeys(self.trials, 0.0)
        self.call("PUT", f"/v1/banks/{self.name}", {"items": items})
        design = {"bank": self.name, "selection": {"max_exposure": CAP}}
        rules = {"stop": {"max_items": length}, "trial_items": trial_items}
        self.call("PUT", f"/v1/tests/{self.name}", design | rules)

    def call(self, method: str, path: str, document: object = None) -> Any:
        with self._open(method, path, document) as response:
            return json.loads(response.read() or b"null")

    def _open(self, method: str, path: str, document: object = None) -> Any:
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        body = None if document is None else json.dumps(document).encode()
        request = urllib.request.Request(self.url + path, body, headers, method=method)
        return urllib.request.urlopen(request, timeout=120)

    def exported(self) -> dict[str, list[tuple[str, int]]]:
        answers: dict[str, list[tuple[str, int]]] = {}
        with self._open("GET", f"/v1/tests/{self.name}/responses.csv") as response:
            for row in csv.DictReader(io.TextIOWrapper(response, "utf-8-sig", newline="")):
                answers.setdefault(row["session"], []).append((row["item"], int(row["score"])))
        return answers

    def verify(self) -> list[Check]:
        exported = self.exported()
        return [self._answers_kept(exported), self._abilities_recovered(), self._cap_held(exported)]

    def _answers_kept(self, exported: dict[str, list[tuple[str, int]]]) -> Check:
        """One more may be stored than was acknowledged: the answer in flight at the end."""
        lost = doubled = 0
        for session, sent in self.acknowledged.items():
            stored = exported.get(session, [])
            lost += len(sent) - sum(a == b for a, b in zip(sent, stored, strict=False))
            doubled += max(len(stored) - len(dict(stored)), len(stored) - len(sent) - 1)
        total = sum(map(len, self.acknowledged.values()))
        strangers = len(exported.keys() - self.acknowledged.keys())
        return Check(
            total > 0 and lost == doubled == strangers == 0,
            f"{total:,} answers acknowledged; in the export {lost} are missing, {doubled} doubled"
            f" and {strangers} sessions unknown",
        )

    def _abilities_recovered(self) -> Check:
        count = len(self.finished)
        if not count:
            return Check(False, "no test finished, so ability cannot be judged: run for longer")
        results = self.finished.values()
        rmse = math.sqrt(sum((theta - truth) ** 2 for truth, theta, _ in results) / count)
        promised = math.sqrt(sum(se**2 for _, _, se in results) / count)
        # Five standard errors of an RMSE.
        return Check(
            rmse < promised * (1 + 5 / math.sqrt(2 * count)),
            f"{count:,} tests finished; RMSE {rmse:.3f} for a stated SE of {promised:.3f}",
        )

    def _cap_held(self, exported: dict[str, list[tuple[str, int]]]) -> Check:
        exposure = self.call("GET", f"/v1/tests/{self.name}/exposure")
        starts, breaches = exposure["starts"], exposure["breaches"]
        shown = Counter(item for answers in exported.values() for item, _ in answers)
        most = max((n for item, n in shown.items() if item not in self.trials), default=0)
        return Check(
            most <= math.ceil(CAP * starts) and not breaches,
            f"the most used item reached {most:,} of {starts:,} sessions under a cap of {CAP},"
            f" with {breaches} breaches",
        )


class Examinee:
    """Takes one test after another, each as a new person with a standard normal ability."""

    __slots__ = ("ability", "answer", "exam", "request", "session")

    def __init__(self, exam: Exam) -> None:
        self.exam = exam
        self._begin()

    def _begin(self) -> None:
        self.ability = self.exam.random.gauss(0, 1)
        self.session = ""
        headers = {"Idempotency-Key": secrets.token_hex(12)}
        self.request = Request("start", f"/v1/tests/{self.exam.name}/sessions", b"{}", headers)

    def accept(self, session: dict[str, Any]) -> None:
        """Take the service's answer to `request`, and make the next one."""
        exam = self.exam
        if self.session:
            exam.acknowledged[self.session].append(self.answer)
        else:
            self.session = session["id"]
            exam.acknowledged[self.session] = []
        if session["status"] == "finished":
            estimate = session["ability"]
            exam.finished[self.session] = (self.ability, estimate["theta"], estimate["se"])
            self._begin()
            return
        item, position = session["next_item"]["id"], session["next_item"]["position"]
        score = int(exam.random.random() < 1 / (1 + math.exp(exam.difficulty[item] - self.ability)))
        self.answer: tuple[str, int] = (item, score)
        body = f'{{"item":"{item}","score":{score},"position":{position}}}'.encode()
        self.request = Request("answer", f"/v1/sessions/{self.session}/responses", body, {})
