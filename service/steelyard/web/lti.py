"""The pages of an LTI launch. After the handshake, a ticket in the page stands in for a cookie."""

from typing import Any
from urllib.parse import urlencode, urlsplit

from flask import Response, abort, request

from steelyard.api.routing import SMALL_BODY, base_url, json_response
from steelyard.app.auth import rate_limits
from steelyard.app.integrations.lti import handshake, invitations, links, tool, visits
from steelyard.app.integrations.lti.visits import Visit
from steelyard.app.player import player_state
from steelyard.app.sessions import session_views
from steelyard.errors import Forbidden, InvalidInput
from steelyard.schemas.base import valid_name
from steelyard.web import pages, translations
from steelyard.web.pages import current_service, link, render, see_other

# Partitioned lets a frame keep the cookie where third-party cookies are blocked.
_COOKIE: dict[str, Any] = {
    "secure": True,
    "httponly": True,
    "samesite": "None",
    "partitioned": True,
}

# A longer Location header could overflow a proxy's buffer, which is 4 KB by default in nginx.
_MAX_LOCATION_LENGTH = 2_000

routes = pages.blueprint("lti")


@routes.before_request
def admit() -> None:
    request.max_content_length = SMALL_BODY
    tenant = (request.view_args or {})["tenant"]
    if not valid_name.regex.fullmatch(tenant):
        abort(404)
    rate_limits.check(current_service(), f"lti:{tenant}")


@routes.get("/lti/<tenant>/keys")
def keys(tenant: str) -> Response:
    return json_response(tool.key_set(current_service(), tenant))


@routes.route("/lti/<tenant>/login", methods=["GET", "POST"])
def login(tenant: str) -> Response:
    service, asked = current_service(), request.values.to_dict()
    if sum(map(len, asked.values())) > 16_000:
        raise InvalidInput("The parameters of this login are too long.")
    begun = handshake.begin(service, tenant, asked, base_url(service, request.environ))
    if storage := asked.get("lti_storage_target"):
        response = render(
            "lti/store.html", login=begun, storage=storage, origin=_origin(begun.redirect)
        )
    elif len(begun.redirect) > _MAX_LOCATION_LENGTH:
        response = render("lti/redirect.html", login=begun)
    else:
        response = see_other(begun.redirect)
    response.set_cookie(_cookie(begun.state), begun.proof, handshake.LOGINS.ttl_seconds, **_COOKIE)
    return response


@routes.post("/lti/<tenant>/launch")
def launch(tenant: str) -> Response:
    service, state = current_service(), request.form.get("state", "")
    begun = handshake.pending(service, tenant, state)
    proof = request.cookies.get(_cookie(state))
    # Only this service's own page may vouch for what the platform's storage held.
    if not proof and request.origin == _origin(base_url(service, request.environ)):
        proof = request.form.get("proof")
    if "error" in request.form or not proof:
        return _without_proof(tenant, state, begun)
    token = request.form.get("id_token", "")
    visit = visits.of_launch(tenant, *handshake.complete(service, tenant, state, proof, token))
    response = _welcome(visit)
    response.delete_cookie(_cookie(state), **_COOKIE)
    return response


def _without_proof(tenant: str, state: str, begun: dict[str, Any]) -> Response:
    error = request.form.get("error")
    if begun["storage"] and error is None and "proof" not in request.form:
        response = render(
            "lti/fetch.html",
            state=state,
            id_token=request.form.get("id_token", ""),
            storage=begun["storage"],
            origin=_origin(begun["authorization_url"]),
        )
        # Under no-referrer, the form's Origin header would be null.
        response.headers["Referrer-Policy"] = "same-origin"
        return response
    if error not in (None, "login_required", "interaction_required"):
        raise Forbidden(f"The platform refused the launch: {error}.")
    again = f"{link('.login', tenant=tenant)}?{urlencode(begun['asked'])}"
    translations.select_language()
    return render("lti/new_window.html", 403, again=again)


def _welcome(visit: Visit) -> Response:
    service = current_service()
    visits.record_launch(service, visit)
    if visit.teacher or visits.last_finished(service, visit):
        return see_other(link(".home", tenant=visit.tenant, ticket=visits.remember(service, visit)))
    return _play(visit)


def _play(visit: Visit) -> Response:
    return see_other(
        pages.prefix() + session_views.launch_path(visits.start(current_service(), visit))
    )


@routes.get("/lti/<tenant>/visit/<ticket>")
def home(tenant: str, ticket: str) -> Response:
    service = current_service()
    visit = visits.recall(service, tenant, ticket)
    if visit.deep_linking:
        return render("lti/choose.html", tests=visits.choices(service, visit))
    plan = visits.plan_of(service, visit)
    shown = {"title": plan.design.get("title") or plan.name, "design": plan.design, "visit": visit}
    if visit.teacher:
        page = max(request.args.get("page", 0, type=int), 0)
        sittings, more = visits.course_results(service, visit, page)
        rows = [
            {**session_views.summary(*sitting), "learner": links.get_origin(sitting.session)}
            for sitting in sittings
        ]
        closure = visits.find_closure(service, plan)
        return render("lti/results.html", rows=rows, page=page, more=more, closure=closure, **shown)
    finished = visits.last_finished(service, visit)
    if finished is None:
        return _play(visit)
    translations.select_language(plan.design.get("locale"))
    outcome = player_state.describe_outcome(service, finished)
    can_start = visits.can_start_attempt(service, visit, plan)
    return render("lti/finished.html", outcome=outcome, can_start=can_start, **shown)


@routes.post("/lti/<tenant>/visit/<ticket>")
def act(tenant: str, ticket: str) -> Response:
    service = current_service()
    visit = visits.recall(service, tenant, ticket)
    if not visit.deep_linking:
        return _play(visit)
    token = visits.deep_link(
        service, visit, request.form.get("test", ""), base_url(service, request.environ)
    )
    back = visit.deep_linking["deep_link_return_url"]
    # The policy also covers where the platform redirects to, which may be another of its hosts.
    return render(
        "lti/return.html", 200, {"form-action": f"{_origin(back)} https:"}, back=back, token=token
    )


@routes.get("/lti/<tenant>/register/<token>")
def register(tenant: str, token: str) -> Response:
    service, address = current_service(), request.args.get("openid_configuration")
    if not address:
        raise InvalidInput("Enter this address in your LMS, as the URL for dynamic registration.")
    bearer = request.args.get("registration_token")
    platform = invitations.accept(
        service, tenant, token, address, bearer, base_url(service, request.environ)
    )
    return render("lti/registered.html", issuer=platform["issuer"])


def _cookie(state: str) -> str:
    return f"__Host-lti-{state}"


def _origin(url: str) -> str:
    return "://".join(urlsplit(url)[:2])
