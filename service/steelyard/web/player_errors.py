"""The player's error page. After a transient error it repeats the request that failed."""

from typing import Any

from flask import Response, request
from werkzeug.exceptions import HTTPException

from steelyard.web import pages
from steelyard.web.answer_form import AnswerForm


def render_error(template: str, status: int, /, **context: Any) -> Response:
    ticket = (request.view_args or {}).get("ticket")
    retry_url, form = None, None
    if ticket and (status == 429 or status >= 500):
        if form := _read_unsent_form():
            retry_url = pages.link(".resend_answer", ticket=ticket, **form.build_query())
        else:
            query = {name: request.args.get(name) for name in ("feedback", "notice")}
            retry_url = pages.link(".show", ticket=ticket, **query)
    return pages.render(template, status, retry_url=retry_url, has_answer=bool(form), **context)


def _read_unsent_form() -> AnswerForm | None:
    """None for "start" and "finish", which name no position and so are not idempotent."""
    try:
        if request.endpoint == "player.resend_answer":
            return AnswerForm.parse_query(request.args)
        if request.endpoint == "player.submit_form" and "position" in request.form:
            return AnswerForm.parse_body(request.form)
    except HTTPException:
        pass  # a malformed or oversized form would be rejected again
    return None
