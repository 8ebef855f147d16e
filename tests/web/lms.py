"""An LMS on loopback: `lti1p3platform`, with the checks that real platforms add to it."""

import json
import re
import threading
from datetime import datetime
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Flask, abort, render_template_string, request
from lti1p3platform.ltiplatform import LTI1P3PlatformConfAbstract
from lti1p3platform.message_launch import LTIAdvantageMessageLaunchAbstract
from lti1p3platform.oidc_login import OIDCLoginAbstract
from lti1p3platform.registration import Registration
from lti1p3platform.request import Request
from lti1p3platform.score import UpdateScoreStatus
from lti1p3platform.service_connector import AssignmentsGradesService
from werkzeug.serving import make_server

LEARNER = "http://purl.imsglobal.org/vocab/lis/v2/membership#Learner"
TEACHER = "http://purl.imsglobal.org/vocab/lis/v2/membership#Instructor"
CANVAS_SUBMISSION = "https://canvas.instructure.com/lti/submission"
# lti1p3platform passes PEM text to PyJWT, which has deprecated that.
PLATFORM_WARNING_FILTER = "ignore::jwt.warnings.RemovedInPyjwt3Warning:lti1p3platform.*"
FORM = """<form method="post" action="{{ launch_url }}"><input name="state" value="{{ state }}">
<input name="id_token" value="{{ id_token }}"><button>Launch</button></form>
{% if not pause %}<script>document.forms[0].submit()</script>{% endif %}"""
COURSE = """<script>const held = {};
addEventListener("message", ({data, source, origin}) => {
  if (data.subject === "lti.put_data") held[origin + data.key] = data.value;
  const value = held[origin + data.key];
  source.postMessage({...data, subject: data.subject + ".response", value}, origin);
})</script><iframe title="Tool" width="900" height="700" src="{{ login }}"></iframe>"""


@cache
def key_pair(_number):
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public.decode()


class Configuration(LTI1P3PlatformConfAbstract):
    def init_platform_config(self, registration):
        self._registration = registration

    def get_registration_by_params(self):
        return self._registration


class Login(OIDCLoginAbstract):
    def set_lti_message_hint(self, hint):
        self._lti_message_hint = hint

    def get_redirect(self, url):
        return url


class Launch(LTIAdvantageMessageLaunchAbstract):
    def render_launch_form(self, launch_data, pause):
        return render_template_string(FORM, pause=pause, **launch_data)


class FlaskRequest(Request):
    def build_metadata(self, given):
        return {
            "method": given.method,
            "form_data": given.form.to_dict(),
            "get_data": given.args.to_dict(),
            "headers": given.headers,
            "content_type": given.content_type,
            "path": given.path,
            "json": given.get_json(silent=True),
        }


class Grades(AssignmentsGradesService):
    find_lineitems = find_lineitem = create_lineitem = None
    update_lineitem = delete_lineitem = get_results = None

    def update_score(self, line_item_id, score):
        self.rules(line_item_id, score)
        return UpdateScoreStatus.SUCCESS


class Lms:
    """`flavour` is moodle, canvas or openedx.

    `gradebook` maps (line item, user) to the scores accepted. A link's line item has the link's id
    unless `line_items` gives another, or None for no grading. `submissions` are Canvas's.
    """

    def __init__(self, tool, tool_keys, flavour="moodle", client_id="client-1"):
        self.tool, self.tool_keys, self.flavour, self.client_id = (
            tool,
            tool_keys,
            flavour,
            client_id,
        )
        self.key, self.gradebook, self.students = 0, {}, set()
        self.chosen, self.described, self.outages, self.key_fetches = [], [], [], 0
        self.line_items, self.submissions = {}, []
        # Open edX serves its line items under this path.
        self.line_item_path = "/api/lti_consumer/v1" if flavour == "openedx" else "/lineitems"
        self.app = Flask(__name__)
        for rule, view, method in (
            ("/keys", self._keys, "GET"),
            ("/authorize", self._authorize, "GET"),
            ("/token", self._token, "POST"),
            (f"{self.line_item_path}/<link>/lineitem/scores", self._score, "POST"),
            ("/chosen", self._chosen, "POST"),
            ("/course", self._course, "GET"),
            ("/configuration", self._configuration, "GET"),
            ("/register", self._register, "POST"),
        ):
            self.app.add_url_rule(rule, view_func=view, methods=[method])
        self._server = make_server("127.0.0.1", 0, self.app, threaded=True)
        # To a browser, localhost and 127.0.0.1 are different sites.
        self.url = self.issuer = f"http://localhost:{self._server.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def registration(self):
        urls = {"authorization_url": "authorize", "token_url": "token", "keys_url": "keys"}
        named = {field: f"{self.url}/{path}" for field, path in urls.items()}
        return {"issuer": self.issuer, "client_id": self.client_id, **named}

    @property
    def configuration(self):
        registration, (private, public) = Registration(), key_pair(self.key)
        registration.set_iss(self.issuer).set_client_id(self.client_id).set_deployment_id("1")
        registration.set_oidc_login_url(self.tool["login_url"])
        registration.set_launch_url(self.tool["launch_url"])
        registration.set_deeplink_launch_url(self.tool["launch_url"])
        registration.set_platform_private_key(private).set_platform_public_key(public)
        registration.set_tool_key_set(self.tool_keys())
        return Configuration(registration=registration)

    def login_url(self, user="4", **launch):
        """`launch` may name the test, link, course, role and name, or ask for deep linking."""
        login = Login(None, self.configuration)
        login.set_lti_message_hint(json.dumps(launch))
        return login.initiate_login(user)

    def grades(self, user="4", link="7"):
        return [score.get("scoreGiven") for score in self.gradebook.get((link, user), [])]

    def _course(self):
        return render_template_string(COURSE, login=request.args["login"])

    def _keys(self):
        self.key_fetches += 1
        return self.configuration.get_jwks()

    def _authorize(self):
        asked, user = json.loads(request.args["lti_message_hint"]), request.args["login_hint"]
        expected = {"redirect_uri": self.tool["launch_url"], "response_mode": "form_post"}
        assert expected.items() <= request.args.to_dict().items()
        link, roles = asked.get("link", "7"), asked.get("role", LEARNER).split()
        if LEARNER in roles:
            self.students.add(user)
        launch = Launch(FlaskRequest(request), self.configuration)
        launch.set_user_data(user, roles, asked.get("name"))
        launch.set_launch_context_claim(asked.get("course", "2"), context_title="Algebra <1>")
        if asked.get("deep_linking"):
            launch.set_dl(f"{self.url}/chosen", extra_data={"data": "opaque"})
        else:
            launch.set_resource_link_claim(link)
            launch.set_custom_parameters_claim({"test": asked.get("test", "test")})
            line_item = self.line_items.get(link, link)
            url = f"{self.url}{self.line_item_path}/{line_item}/lineitem?type_id=2"
            launch.set_ags(f"{self.url}/lineitems", url if line_item else "")
        return launch.lti_launch(pause=asked.get("pause"))

    def _token(self):
        claims = jwt.decode(request.form["client_assertion"], options={"verify_signature": False})
        assert claims["iss"] == claims["sub"] == self.client_id
        assert claims["aud"] == f"{self.url}/token"
        return self.configuration.get_access_token(request.form.to_dict())

    def _score(self, link):
        outage = self.outages.pop(0) if self.outages else None
        if outage == "before":
            abort(503)
        if self.line_items.get(link, link) != link:
            abort(404)
        assert request.args["type_id"] == "2"
        assert request.content_type == "application/vnd.ims.lis.v1.score+json"
        service = Grades(FlaskRequest(request), self.configuration, f"{self.url}/lineitems")
        service.rules = self._apply_rules
        status = service.handle_update_score(link).code
        return "", 504 if outage == "after" else status

    def _apply_rules(self, line_item, score):
        key, grade = (line_item, score["userId"]), score.get("scoreGiven")
        previous = self.gradebook.get(key, [])
        progress = score["activityProgress"], score["gradingProgress"]
        is_valid = (
            re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3,}[+-]\d\d:\d\d", score["timestamp"])
            and (grade is None or 0 <= grade <= score["scoreMaximum"])
            and (grade is not None) == (progress == ("Completed", "FullyGraded"))
            and score["userId"] in self.students
        )
        if not is_valid:
            abort(422 if self.flavour == "canvas" else 400)
        if previous:
            self._check_timestamp(score, previous[-1])
        if self.flavour == "canvas" and score.get(CANVAS_SUBMISSION, {}).get(
            "new_submission", True
        ):
            self.submissions.append(score.get("submission", {}).get("submittedAt"))
        if grade is not None or self.flavour != "openedx":
            self.gradebook[key] = [*previous, score]

    def _check_timestamp(self, *scores):
        new, old = (datetime.fromisoformat(score["timestamp"]).timestamp() for score in scores)
        if self.flavour == "moodle" and int(new) <= int(old):
            abort(409)
        if new < old or (new == old and self.flavour == "openedx"):
            abort(400, "The timestamp is outdated")

    def _chosen(self):
        claims = jwt.decode(request.form["JWT"], options={"verify_signature": False})
        assert (claims["iss"], claims["aud"]) == (self.client_id, self.issuer)
        assert claims["https://purl.imsglobal.org/spec/lti-dl/claim/data"]
        self.chosen += self.configuration.validate_deeplinking_resp(request.form)
        return "Added"

    def _configuration(self):
        assert request.headers["Authorization"] == "Bearer registration-token"
        paths = {"authorization": "authorize", "token": "token", "registration": "register"}
        endpoints = {f"{name}_endpoint": f"{self.url}/{path}" for name, path in paths.items()}
        return {"issuer": self.issuer, "jwks_uri": f"{self.url}/keys", **endpoints}

    def _register(self):
        assert request.headers["Authorization"] == "Bearer registration-token"
        self.described.append(request.json)
        return {**request.json, "client_id": self.client_id}
