"""The examinee's page. The address holds the only credential, so it needs no cookie."""

from typing import Any

from flask import Response, abort, request

from steelyard.api.routing import SMALL_BODY, json_response
from steelyard.app.auth import rate_limits
from steelyard.app.player import player_audio, player_clock, player_state
from steelyard.app.runtime import demo
from steelyard.app.sessions import lifecycle, session_views
from steelyard.app.sessions.lifecycle import Sitting
from steelyard.app.sessions.timing import timers, windows
from steelyard.errors import Conflict, InvalidInput
from steelyard.web import answer_text, pages, player_errors, translations
from steelyard.web.answer_form import AnswerForm
from steelyard.web.pages import current_service, link, see_other

# With less time left, asking to confirm a number could cost the answer.
_MIN_CONFIRMATION_SECONDS = 10

routes = pages.blueprint("player", player_errors.render_error, "player/error.html")
demo_routes = pages.blueprint("demo")


@demo_routes.get("/demo", strict_slashes=False)
def take_demo() -> Response:
    service = current_service()
    rate_limits.check(service, demo.NAME)
    return see_other(pages.prefix() + session_views.launch_path(demo.start(service).session))


@routes.before_request
def prepare_request() -> None:
    request.max_content_length = SMALL_BODY
    translations.select_language()


@routes.after_request
def allow_sandboxed_frames(response: Response) -> Response:
    # A sandboxed frame has no origin of its own, so its calls to its own address count as foreign.
    response.headers["Access-Control-Allow-Origin"] = "*"
    response.headers.update(pages.PRIVATE)
    return response


@routes.get("/play/<ticket>", strict_slashes=False)
def show(ticket: str) -> Response:
    service, sitting = current_service(), _load_sitting(ticket)
    # Reading feedback again must not open or close an item that the learner has not seen.
    if feedback := player_state.feedback(
        service, sitting, request.args.get("feedback", 0, type=int)
    ):
        reading = None
        if feedback.content["type"] == "numeric" and feedback.answer is not None:
            locale = sitting.plan.design.get("locale")
            reading = answer_text.describe_reading(feedback.content, feedback.answer, locale)
        return _render_page("feedback", ticket, sitting, feedback=feedback, reading=reading)
    return _render_current(ticket, player_state.resume(service, sitting.session))


@routes.post("/play/<ticket>", strict_slashes=False)
def submit_form(ticket: str) -> Response:
    service, sitting = current_service(), _load_sitting(ticket)
    session, action = sitting.session, request.form.get("action")
    if action not in ("start", "finish"):
        return _submit_answer(ticket, sitting, AnswerForm.parse_body(request.form))
    if player_state.get_view(service, sitting) not in ("closed", "paused"):
        if action == "finish":
            lifecycle.finish(service, session.head["tenant"], session.id)
        elif player_clock.needs_start_page(sitting):
            player_clock.open_item(service, sitting)
    return see_other(link(".show", ticket=ticket))


@routes.get("/play/<ticket>/resend")
def resend_answer(ticket: str) -> Response:
    """An error page without JavaScript can retry only by GET. Repeating an answer is harmless."""
    return _submit_answer(ticket, _load_sitting(ticket), AnswerForm.parse_query(request.args))


@routes.get("/play/<ticket>/clock")
def get_clock(ticket: str) -> Response:
    """Polled by open pages. It changes nothing, so a forgotten tab cannot open or close an item."""
    return json_response(_describe_clock(_load_sitting(ticket, is_background=True)))


@routes.post("/play/<ticket>/loaded/<int:position>")
def finish_download(ticket: str, position: int) -> Response:
    sitting = _load_sitting(ticket)
    player_clock.finish_download(current_service(), sitting, position)
    return json_response(_describe_clock(sitting))


@routes.post("/play/<ticket>/reading/<int:position>")
def preview_number(ticket: str, position: int) -> Response:
    sitting = _load_sitting(ticket, is_background=True)
    content = _get_numeric_content(sitting, position) or abort(404)
    form, locale = AnswerForm.parse_body(request.form), sitting.plan.design.get("locale")
    return json_response({"text": answer_text.describe_reading(content, form.typed_text, locale)})


@routes.route("/play/<ticket>/audio/<int:position>", methods=["GET", "POST"])
def download_audio(ticket: str, position: int) -> Response:
    service = current_service()
    sitting = player_state.resume(service, _load_sitting(ticket).session)
    is_post = request.method == "POST"
    sound = player_audio.load_sound(service, sitting, position, allow_limited=is_post)
    headers = {"Content-Security-Policy": "default-src 'none'; sandbox"}
    response = Response(sound.data, 200, headers, content_type=sound.media_type)
    response.make_conditional(request, accept_ranges=True, complete_length=len(sound.data))
    return response


@routes.post("/play/<ticket>/plays/<int:position>")
def count_play(ticket: str, position: int) -> Response:
    sitting, play_id = _load_sitting(ticket), request.form["play"]
    seconds = request.form.get("seconds", 0.0, type=float)
    plays_left = player_audio.count_play(current_service(), sitting, position, play_id, seconds)
    return json_response({"plays_left": plays_left})


@routes.get("/play/", strict_slashes=False)
@routes.get("/play/<ticket>/<path:suffix>")
def reject_malformed_link(**_: str) -> Response:
    abort(404)


def _load_sitting(ticket: str, is_background: bool = False) -> Sitting:
    service = current_service()
    sitting = player_state.find_sitting(service, ticket)
    translations.select_language(sitting.plan.design.get("locale"))
    player_state.check_access(service, sitting, is_background)
    return sitting


def _get_numeric_content(sitting: Sitting, position: int) -> dict[str, Any] | None:
    content = player_state.get_open_content(current_service(), sitting, position)
    return content if content and content["type"] == "numeric" else None


def _describe_clock(sitting: Sitting) -> dict[str, Any]:
    service = current_service()
    clock = timers.read_clock(service, *sitting)
    # An open page reloads when the status changes, so the window's state is part of it.
    if closure := windows.find_closure(service, *sitting):
        clock = clock._replace(status=closure.reason)
    return {**clock._asdict(), "position": sitting.session.length + 1}


def _submit_answer(ticket: str, sitting: Sitting, form: AnswerForm) -> Response:
    service, position = current_service(), form.position
    given = None if form.action == "skip" else form.answers
    if form.action == "preview":
        sitting = player_state.resume(service, sitting.session)
        if _get_numeric_content(sitting, position) is None:
            return see_other(link(".show", ticket=ticket))
    if given is not None and (reading := _get_unconfirmed_reading(sitting, form)):
        return _render_current(ticket, sitting, reading=reading, given=given)
    try:
        player_state.answer(service, sitting, position, given)
    except (Conflict, InvalidInput) as error:
        return _explain_rejection(
            ticket, player_state.resume(service, sitting.session), form, error
        )
    feedback_position = position if sitting.plan.practice else None
    return see_other(link(".show", ticket=ticket, feedback=feedback_position))


def _get_unconfirmed_reading(sitting: Sitting, form: AnswerForm) -> str | None:
    """Return how a typed number is parsed, if the examinee should see that before it is final."""
    typed, locale = form.typed_text, sitting.plan.design.get("locale")
    content = _get_numeric_content(sitting, form.position)
    if content is None:
        return None
    if form.action != "preview":
        clock = timers.read_clock(current_service(), *sitting)
        limits = (clock.item_seconds, clock.test_seconds)
        browser_locale = request.accept_languages.best
        if (
            form.is_confirmed
            or any(left is not None and left < _MIN_CONFIRMATION_SECONDS for left in limits)
            or not browser_locale
            or not answer_text.is_parsed_differently(content, typed, locale, browser_locale)
        ):
            return None
    return answer_text.describe_reading(content, typed, locale)


def _explain_rejection(
    ticket: str, sitting: Sitting, form: AnswerForm, error: Conflict | InvalidInput
) -> Response:
    session, position = sitting.session, form.position
    notice: str | None
    if late_status := player_state.get_late_status(session, position):
        notice = late_status
    elif session.ending is not None and position > session.length:
        notice = "closed"
    elif position == session.length + 1 and isinstance(error, InvalidInput):
        message = answer_text.describe_rejection(error)
        return _render_current(ticket, sitting, 422, error=message, given=form.answers)
    elif position == session.length + 1:
        notice = "not_sent"
    else:
        notice = (position == session.length and player_state.last_outcome(session)) or "answered"
    return see_other(link(".show", ticket=ticket, notice=notice))


def _render_current(ticket: str, sitting: Sitting, status: int = 200, **context: Any) -> Response:
    service, session = current_service(), sitting.session
    context["closure"] = windows.find_closure(service, *sitting)
    view = "closed" if context["closure"] else player_state.open_view(service, sitting)
    context["notice"] = (
        request.args.get("notice")
        or player_state.get_late_status(session)
        or player_state.last_outcome(session)
    )
    if view == "finished":
        context["outcome"] = player_state.describe_outcome(service, sitting)
        context["demo"] = session.head.get("origin") == demo.ORIGIN and service.settings.demo
    else:
        context["length"] = player_state.compute_length_bound(sitting)
    if view == "question":
        question = player_state.load_question(service, sitting)
        locale = sitting.plan.design.get("locale")
        number_hint = answer_text.describe_number_format(question.content, locale)
        context = {"error": None, "reading": None, "given": [], **context}
        context |= {"question": question, "number_hint": number_hint}
    return _render_page(view, ticket, sitting, status, **context)


def _render_page(
    view: str, ticket: str, sitting: Sitting, status: int = 200, **context: Any
) -> Response:
    plan, session = sitting
    return pages.render(
        f"player/{view}.html",
        status,
        view=view,
        title=plan.design.get("title") or plan.name,
        locale=plan.design.get("locale"),
        practice=plan.practice,
        timing=plan.timing,
        clock=_describe_clock(sitting),
        expired_positions=player_state.list_expired_positions(session),
        skips_count=plan.design["missed"] == "wrong",
        session_id=session.id,
        ticket=ticket,
        here=link(".show", ticket=ticket),
        **context,
    )
