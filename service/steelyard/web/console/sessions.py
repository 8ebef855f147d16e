"""The overview, and sessions one by one."""

import secrets
from collections.abc import Collection
from functools import partial
from operator import itemgetter
from typing import Any

from flask import Blueprint, Response, abort, request

from steelyard.api.routing import Call
from steelyard.app.banks import bank_queries
from steelyard.app.designs import compiled_tests, definitions
from steelyard.app.results import records, reopening, session_controls
from steelyard.app.results.session_controls import Control
from steelyard.app.sessions import creation, lifecycle, session_views
from steelyard.app.sessions.timing import timers, windows
from steelyard.errors import InvalidInput
from steelyard.reports import live_plots
from steelyard.schemas.base import load
from steelyard.schemas.session_controls import CONTROL_SCHEMAS
from steelyard.schemas.sessions import StartSchema
from steelyard.store.sessions.timer import PLAYER
from steelyard.web.console.frame import paging, routes, show, signed_in
from steelyard.web.pages import link, see_other, templates

_ON_OVERVIEW = 10
_START = StartSchema()

templates.globals["create_request_id"] = partial(secrets.token_hex, 8)

front_door = Blueprint("front_door", __name__)


@front_door.get("/")
@front_door.get("/console/")
def to_console() -> Response:
    return see_other(link("console.overview"))


@routes.get("/console/<path:rest>")
def no_such_page(rest: str) -> Response:
    abort(404, "The console has no such page.")


@routes.get("/console")
def overview() -> Response:
    service, caller = signed_in()
    listed = definitions.page(service, caller.tenant, None, _ON_OVERVIEW)
    latest = [
        session
        for test in listed.items
        for session in records.page_of_test(
            service, caller.tenant, test["id"], None, _ON_OVERVIEW
        ).items
    ]
    return show(
        "overview.html",
        banks=bank_queries.page(service, caller.tenant, None, _ON_OVERVIEW),
        tests=listed,
        latest=sorted(latest, key=itemgetter("started_at"), reverse=True)[:_ON_OVERVIEW],
    )


@routes.post("/console/tests/<test>/sessions")
def start_session(test: str) -> Response:
    service, caller = signed_in()
    asked = load(_START, {"examinee": request.form.get("examinee", "").strip() or None})
    if definitions.current_plan(service, caller.tenant, test).bank.has_content:
        asked["delivery"] = PLAYER
    sitting, _ = creation.start(service, caller.tenant, test, creation.Start(**asked))
    return see_other(link(".session", session=sitting.session.id))


@routes.get("/console/sessions/<session>")
def session(session: str) -> Response:
    service, caller = signed_in()
    found = lifecycle.read(service, caller.tenant, session)
    plan, record, launch_url = (
        compiled_tests.of(service, found),
        records.record(service, found),
        None,
    )
    if found.ending is None and plan.bank.has_content:
        base_url = Call(service, caller, request.environ, 0).base_url
        launch_url = base_url + session_views.launch_path(found)
    path = live_plots.plot_trajectory(record, found.head["ability"]) if found.length else None
    return show(
        "session.html",
        session=record,
        path=path,
        launch_url=launch_url,
        closure=windows.find_closure(service, plan, found),
        clock=timers.read_clock(service, plan, found),
        is_reopenable=reopening.is_reopenable(found),
    )


@routes.post("/console/sessions/<session>/controls")
def control_session(session: str) -> Response:
    service, caller = signed_in()
    session_controls.control_session(service, caller, session, _parse_control(CONTROL_SCHEMAS))
    return see_other(link(".session", session=session))


@routes.post("/console/tests/<test>/controls")
def control_test(test: str) -> Response:
    service, caller = signed_in()
    control = _parse_control(session_controls.TIMER_ACTIONS)
    count = session_controls.control_running_sessions(service, caller, test, control)
    return show("controlled.html", action=control.action, session_count=count, test_name=test)


def _parse_control(actions: Collection[str]) -> Control:
    form = request.form
    action = form.get("action", "")
    if action not in actions:
        raise InvalidInput.at("/action", f"{action!r} is not one of: {', '.join(actions)}.")
    body: dict[str, Any] = {"reason": form.get("reason", "")}
    if action == "accept":
        body["position"] = form.get("position", type=int)
    elif action == "add_time" or (action == "reopen" and form.get("minutes")):
        minutes = form.get("minutes", 0.0, type=float)
        if not 0 < minutes < float("inf"):
            typed = form.get("minutes", "")
            raise InvalidInput.at("/minutes", f"Minutes must be a positive number, not {typed!r}.")
        body["seconds"] = 60 * minutes
    # The form's id makes a double click or a reload add time once.
    request_id = form.get("request_id", "")[:64]
    return Control(action, **load(CONTROL_SCHEMAS[action](), body), request_id=request_id)


@routes.get("/console/examinee")
def examinee() -> Response:
    service, caller = signed_in()
    name = request.args.get("id", "")
    found = records.page_of_examinee(service, caller.tenant, name, **paging())
    return show("examinee.html", name=name, sessions=found)
