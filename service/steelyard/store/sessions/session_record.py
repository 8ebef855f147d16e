"""The stored session: its header, step log and termination record."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from steelyard.store.banks.bank_store import WITHDRAWAL
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions.timer import API, Timer

# One step: the item's serial, its score, flags, the bank's withdrawal count at that time, the
# interim estimate after the step, and the server's Unix time in seconds.
STEP = np.dtype(
    [
        ("item", "<i4"),
        ("score", "i1"),
        ("flags", "u1"),
        ("withdrawals", "<u4"),
        ("theta", "<f8"),
        ("se", "<f8"),
        ("time", "<f8"),
    ]
)
PACKED_STEP = struct.Struct("<ibBIddd")
UNSCORED = -1
PRETEST, SKIPPED, TIMED_OUT, WITHDRAWN = 1, 2, 4, 8
UNANSWERED = SKIPPED | TIMED_OUT | WITHDRAWN

Log = NDArray[np.void]


@dataclass(slots=True)
class Session:
    id: str
    keys: BankKeys
    head: Record
    log_bytes: bytes = b""
    answer_lines: bytes = b""
    pending: int | None = None
    ending: Record | None = None
    amendment_bytes: bytes = b""
    withdrawal_bytes: bytes = b""
    form: bytes = b""
    timer_bytes: bytes = b""
    history_bytes: bytes = b""
    _timer: Timer | None = None

    @property
    def timer(self) -> Timer:
        """An assigned timer is stored by the next write. `timer_bytes` stays as it was read."""
        if self._timer is None:
            self._timer = (
                Timer.decode(self.timer_bytes) if self.timer_bytes else self._infer_timer()
            )
        return self._timer

    @timer.setter
    def timer(self, timer: Timer) -> None:
        self._timer = timer

    def _infer_timer(self) -> Timer:
        """Derive the timer of a session that was stored with step times only."""
        times: list[float] = [self.head["started"], *self.log["time"].tolist()]
        durations = np.diff(times).clip(min=0.0)
        elapsed = float(durations.sum())
        since = times[-1] if self.ending is None else max(times[-1], self.ending["at"])
        return Timer(
            float(since),
            elapsed + (since - times[-1]),
            API,
            item_start=elapsed,
            durations=durations.round(3).tolist(),
        )

    @property
    def history(self) -> dict[str, list[Record]]:
        """The owner's `controls`, the `late_answers`, and the `endings` that were reopened."""
        stored = orjson.loads(self.history_bytes or b"{}")
        return {"controls": [], "late_answers": [], "endings": [], **stored}

    @property
    def late_answers(self) -> list[Record]:
        return self.history["late_answers"]

    @property
    def revision(self) -> int:
        """0 for the first result. Each amendment, reopening and later termination adds 1."""
        reopened_revisions = sum(
            len(termination["amendments"]) + 2 for termination in self.history["endings"]
        )
        return (
            reopened_revisions
            - (reopened_revisions > 0 and self.ending is None)
            + len(self.amendments)
        )

    @property
    def first_length(self) -> int:
        """The length of the log at the session's first termination."""
        terminations = [*self.history["endings"], self.ending or {}]
        return int(terminations[0].get("length", self.length))

    @property
    def unanswered(self) -> int | None:
        """The item pending at termination, unless a late answer to it has been accepted."""
        return None if self.ending is None else self.ending.get("unanswered")

    @property
    def unreached(self) -> list[int]:
        """The serials that the current result scores as 0 because the time limit expired."""
        unreached: list[int] = (self.ending or {}).get("unreached", [])
        for amendment in self.amendments:
            # Accepting a late answer issues a complete new result, which omits an empty list.
            is_reissued = amendment["action"] == "accept"
            unreached = amendment.get("unreached", [] if is_reissued else unreached)
        return unreached

    @property
    def is_unopened(self) -> bool:
        """Whether the session is waiting for its first response or page view."""
        return self.ending is None and self.timer.channel is None

    @property
    def is_expired_link(self) -> bool:
        is_abandoned = self.ending is not None and self.ending["reason"] == "abandoned"
        return is_abandoned and self.timer.channel is None

    @property
    def uses_attempt(self) -> bool:
        return not self.is_void and not self.is_expired_link

    @property
    def log(self) -> Log:
        return np.frombuffer(self.log_bytes, STEP)

    @property
    def length(self) -> int:
        return len(self.log_bytes) // STEP.itemsize

    @property
    def latest(self) -> tuple[float, float, float]:
        """The interim estimate, its standard error, and the time of the last step or the start."""
        if not self.log_bytes:
            theta, se = self.head["ability"]
            return theta, se, self.head["started"]
        return PACKED_STEP.unpack_from(self.log_bytes, -PACKED_STEP.size)[-3:]

    @property
    def answers(self) -> list[Any]:
        """The raw answer of each step, or None where the client submitted a score."""
        return [orjson.loads(line) if line else None for line in self.answer_lines.splitlines()]

    @property
    def amendments(self) -> list[Record]:
        """Corrections and voiding, oldest first. The original result is never changed."""
        amendments: list[Record] = orjson.loads(self.amendment_bytes or b"[]")
        return amendments

    @property
    def result(self) -> Record | None:
        """The current result, including amendments."""
        if self.amendment_bytes:
            latest: Record = self.amendments[-1]["result"]
            return latest
        return None if self.ending is None else self.ending["result"]

    @property
    def person_id(self) -> int:
        """A pseudonymous examinee id, derived from the id of their first session."""
        return int(self.id[-13:], 16)

    @property
    def is_void(self) -> bool:
        return bool(self.amendment_bytes) and self.amendments[-1]["action"] == "void"

    @property
    def withdrawal_count(self) -> int:
        return len(self.withdrawal_bytes) // WITHDRAWAL.size

    def withdrawn(self, count: int | None = None, first: int = 0) -> list[int]:
        """Return the serials in `withdrawals[first:count]` that postdate the bank version."""
        if not self.withdrawal_bytes:
            return []
        version = self.head["bank_version"]
        withdrawals = list(WITHDRAWAL.iter_unpack(self.withdrawal_bytes))[first:count]
        return [
            serial for serial, withdrawal_version in withdrawals if withdrawal_version > version
        ]

    def compute_scores(self, log: Log, withdrawal_count: int | None = None) -> NDArray[np.int8]:
        """Return the scores of `log` after the bank's first `withdrawal_count` withdrawals.

        A withdrawn item is UNSCORED, unless it was rekeyed before the session was reopened.
        """
        scores: NDArray[np.int8] = log["score"].copy()
        if not (withdrawn := self.withdrawn(withdrawal_count)):
            return scores
        scores[np.isin(log["item"], withdrawn)] = UNSCORED
        for termination in self.history["endings"]:
            if rescored := termination.get("rescored"):
                withdrawn_again = self.withdrawn(withdrawal_count, rescored["withdrawals"])
                for position, score in rescored["scores"]:
                    if log["item"][position - 1] not in withdrawn_again:
                        scores[position - 1] = score
        return scores

    def compute_corrected_scores(self) -> NDArray[np.int8]:
        """Return each step's score after corrections, or UNSCORED if the step is excluded."""
        withdrawal_count = None if self.ending is None else self.ending["withdrawals"]
        scores = self.compute_scores(self.log, withdrawal_count)
        for amendment in self.amendments:
            for position, score in amendment.get("scores", ()):
                scores[position - 1] = score
        return scores

    def compute_evidence_scores(self) -> NDArray[np.int8]:
        """Return the scores for calibration: unanswered steps are UNSCORED, even if penalized."""
        scores = self.compute_corrected_scores()
        scores[self.log["flags"] & UNANSWERED != 0] = UNSCORED
        return scores
