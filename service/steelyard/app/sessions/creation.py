"""Starting a session, or finding the one that the request already stands for."""

import hmac
import secrets
from functools import partial
from typing import Any, NamedTuple

import orjson

from steelyard.app import service_time
from steelyard.app.designs import definitions
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.predictors import inference
from steelyard.app.service import Service
from steelyard.app.sessions import attempts, lifecycle, step_commits
from steelyard.app.sessions.lifecycle import Sitting
from steelyard.app.sessions.modes import adaptive_mode
from steelyard.app.sessions.timing import timers, windows
from steelyard.app.sessions.timing.windows import Window
from steelyard.errors import Conflict, InvalidInput, Unavailable
from steelyard.store.banks.bank_store import VersionRemoved
from steelyard.store.keys import BankKeys, compute_digest
from steelyard.store.records import Record
from steelyard.store.sessions import session_store as store
from steelyard.store.sessions.session_record import Session
from steelyard.store.sessions.timer import API, PLAYER, Timer

_ATTEMPTS = 100


class Start(NamedTuple):
    """`origin` is kept with the session for the protocol that started it, such as an LTI launch.

    `delivery` is API or PLAYER. Without it, the first response or page view decides.
    """

    examinee: str | None = None
    start: float | None = None
    seed: int | None = None
    group: str | None = None
    time_factor: float | None = None
    background: dict[str, Any] | None = None
    origin: dict[str, Any] | None = None
    delivery: str | None = None


def start(
    service: Service, tenant: str, name: str, asked: Start, idempotency_key: str | None = None
) -> tuple[Sitting, bool]:
    """The session, and whether it is the examinee's unfinished one rather than a new one."""
    database = service.database
    for _ in range(_ATTEMPTS):
        test = definitions.entry(service, tenant, name)
        if idempotency_key and (earlier := _started_before(service, test, asked, idempotency_key)):
            return lifecycle.resume(service, tenant, earlier), False
        keys = BankKeys(test["tag"])
        manifest, cohort, withdrawals = store.read_start_state(database, keys, test["uid"])
        try:
            plan = definitions.plan_for(service, test, manifest)
        except VersionRemoved:
            continue  # edits removed the version between the two readings
        on_bank = store.list_attempts(database, keys, asked.examinee) if asked.examinee else None
        own = attempts.select_ids(test, on_bank or [])
        if latest := _unfinished(service, tenant, test, asked.examinee, own):
            if idempotency_key:
                stands_for = {"session": latest.session.id, "request": _fingerprint(asked)}
                store.save_alias(database, keys, _id_suffix(test, idempotency_key), stands_for)
            database.confirm(latest.session.keys.prefix)
            return latest, True
        _admit(service, plan, asked, own)
        head: Record = _head(service, tenant, plan, test, asked) | {"cohort": cohort}
        if idempotency_key:
            head["request"] = _fingerprint(asked)
        if on_bank and plan.design.get("avoid_seen"):
            head["seen"] = _seen(service, keys, [session_id for _, session_id in on_bank])
        if "seen" in head or plan.design.get("max_attempts"):
            _refuse_too_few_items(plan, head.get("seen", []), withdrawals)
        session_id = keys.tag + _id_suffix(test, idempotency_key)
        session = Session(session_id, keys, head, withdrawal_bytes=withdrawals)
        if _commit(service, plan, session, None if on_bank is None else len(on_bank)):
            return Sitting(plan, session), False
    raise Unavailable("The test or its bank is being changed or deleted.")


def _unfinished(
    service: Service, tenant: str, test: Record, examinee: str | None, own: list[str]
) -> Sitting | None:
    """`own` are on the test's present bank. One begun on an earlier bank may be running too."""
    database = service.database
    # A reopened session may precede void sessions and expired links.
    open_ids = store.select_open_ids(database, BankKeys(test["tag"]), own)
    for keys in map(BankKeys, test["tags"]):
        if examinee and keys.tag != test["tag"]:
            ids = attempts.select_ids(test, store.list_attempts(database, keys, examinee))
            open_ids += store.select_open_ids(database, keys, ids)
    sittings = (lifecycle.resume(service, tenant, session_id) for session_id in open_ids)
    return next((sitting for sitting in sittings if sitting.session.ending is None), None)


def _id_suffix(test: Record, idempotency_key: str | None) -> str:
    """128 unguessable bits. A key always gives the same ones, so no record of it is needed."""
    if not idempotency_key:
        return secrets.token_hex(16)
    return hmac.new(test["secret"].encode(), idempotency_key.encode(), "sha256").hexdigest()[:32]


def _fingerprint(asked: Start) -> str:
    # Stored fingerprints have no element for `delivery`.
    values = asked[:-1] if asked.delivery is None else tuple(asked)
    return compute_digest(orjson.dumps(values, option=orjson.OPT_SORT_KEYS))


def _started_before(service: Service, test: Record, asked: Start, key: str) -> str | None:
    suffix = _id_suffix(test, key)
    for tag in test["tags"]:
        resumed = store.read_alias(service.database, BankKeys(tag), suffix) or {}
        if session := lifecycle.find(service, resumed.get("session", tag + suffix)):
            if (resumed or session.head)["request"] != _fingerprint(asked):
                raise InvalidInput.at("Idempotency-Key", "This key was used with another body.")
            service.database.confirm(session.keys.prefix)
            return session.id
    return None


def _admit(service: Service, plan: Plan, asked: Start, own: list[str]) -> None:
    design, now = plan.design, service.clock()
    if asked.delivery == PLAYER and not plan.bank.has_content:
        raise InvalidInput.at(
            "/delivery", "The player needs items with content; this bank has none."
        )
    closure = Window.from_design(design).find_closure(now)
    if closure and not windows.is_exempt(asked.origin):
        # A link can be handed out early. An LTI launch is the examinee's own attempt to begin.
        is_link = asked.delivery == PLAYER and asked.origin is None
        if closure.reason == "closed" or not is_link:
            raise closure.build_error()
    if design.get("max_attempts"):
        if asked.examinee is None:
            raise InvalidInput.at("/examinee", "This test limits attempts, so name the examinee.")
        attempts.check_limit(plan, store.read_sessions(service.database, plan.bank.keys, own))
    if service.database.near_memory_limit(plan.bank.keys.prefix):
        message = "The store is nearly full. Running sessions go on; new ones must wait."
        raise Unavailable(message, retry_after=30)


def _refuse_too_few_items(plan: Plan, seen: list[int], withdrawals: bytes) -> None:
    """Such a session could only end incomplete, at the cost of an attempt or of unseen items."""
    active = plan.bank.pool.active
    left = int(active.sum() - active[[serial for serial in seen if serial < len(active)]].sum())
    stop, least = plan.engine.design.stop, plan.design["stop"].get("min_items") or 0
    if stop.has_default_minimum:
        least = stop.get_required_length(plan.bank.pool.size)
    elif least:
        least = adaptive_mode.get_required_length(plan, withdrawals)
    if left < least:
        raise Conflict(f"This test needs {least} items, and its bank has {left} for this examinee.")


def _head(service: Service, tenant: str, plan: Plan, test: Record, asked: Start) -> Record:
    head: Record = {
        "tenant": tenant,
        "uid": test["uid"],
        "design": test["digest"],
        "bank": plan.bank.digest,
        "bank_version": plan.bank.version,
        "started": service.clock(),
        "seed": secrets.randbits(53),
        "token": secrets.token_urlsafe(16),
    }
    if asked.background is not None:
        start_from = plan.design.get("start_from")
        if not start_from:
            raise InvalidInput.at("/background", "This test names no predictor in start_from.")
        mean, sd = inference.predict_start(
            service, tenant, start_from["predictor"], asked.background
        )
        head["start"] = mean
        if start_from["as_prior"]:
            head["prior"] = [mean, sd]
    given = asked._replace(background=None)._asdict()
    return head | {field: value for field, value in given.items() if value is not None}


def _seen(service: Service, keys: BankKeys, ids: list[str]) -> list[int]:
    seen: set[int] = set()
    for session in store.read_sessions(service.database, keys, ids):
        seen.update(session.log["item"].tolist())
        # An item that was on show when its session ended has been seen too.
        left = session.pending if session.ending is None else session.unanswered
        if left is not None and not session.is_expired_link:
            seen.add(left)
    return sorted(seen)


def _create_timer(service: Service, plan: Plan, head: Record) -> Timer:
    """Until its channel is known, a timer runs for the API's sake but enforces no limit."""
    now, delivery = service_time.read_time(service).now, head.get("delivery")
    if delivery == API or not plan.bank.has_content:
        return Timer(now, channel=API)
    return Timer(now, waiting=delivery == PLAYER and timers.is_timed(plan))


def _commit(service: Service, plan: Plan, session: Session, known_attempts: int | None) -> bool:
    now, timer = session.head["started"], _create_timer(service, plan, session.head)
    session.timer_bytes = timer.encode_next()
    turn = adaptive_mode.next_turn(service, plan, session, session.log, now)
    if turn.stop is not None:
        raise Conflict("This test has no item to give this examinee.")
    session.head["ability"] = [turn.theta, turn.se]
    send = partial(
        store.start_session,
        service.database,
        session,
        due=timers.get_due_time(service, plan, session, timer, Window.from_design(plan.design)),
        bank_size=len(plan.bank.entries),
        cohort_size=plan.engine.cohort_size,
        known_attempts=known_attempts,
    )
    status = step_commits.commit(plan, session, turn, b"", now, send)
    if status == b"exists" and "request" not in session.head:
        # The script ran twice over a broken connection; the first run's session is this one.
        stored = lifecycle.read(service, session.head["tenant"], session.id)
        session.pending, session.ending = stored.pending, stored.ending
        return True
    return status == b"done"
