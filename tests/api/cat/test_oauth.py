import dataclasses
from urllib.parse import quote_plus

import pytest

from steelyard.app.auth.oauth import API, CONFIGURE, DELIVER, LIFETIME
from tests.cat_platforms import BASE, Strict, create_section
from tests.flows import new_key, ok, rasch_items, refused
from tests.inprocess import client_of

GRANT = {"grant_type": "client_credentials"}


@pytest.fixture
def anyone(app):
    with client_of(app, None) as client:
        yield client


@pytest.fixture
def statuses(api, anyone):
    """What a bearer gets for a section operation, and for a session operation."""
    section = create_section(api, Strict().section({"items": rasch_items(40)}))

    def of(bearer):
        headers = {"Authorization": f"Bearer {bearer}"}
        reading = anyone.get(section, headers=headers)
        return reading.status_code, anyone.post(f"{section}/sessions", headers=headers).status_code

    return of


def ask(client, key, **form):
    return client.post("/oauth/token", data=GRANT | form, auth=(key["id"], key["key"]))


@pytest.mark.parametrize(
    ("key_scope", "asked", "expected"),
    [
        ("manage", "", (200, 201)),
        ("manage", API, (200, 201)),
        ("manage", CONFIGURE, (200, 403)),
        ("manage", DELIVER, (403, 201)),
        ("deliver", API, (403, 201)),
        ("deliver", f"{CONFIGURE} {DELIVER}", (403, 201)),
    ],
)
def test_a_token_has_the_scopes_asked_for_that_its_key_has(
    api, anyone, statuses, key_scope, asked, expected
):
    response = ask(anyone, new_key(api, key_scope), scope=asked)
    assert response.headers["cache-control"] == "no-store"
    assert statuses(ok(response)["access_token"]) == expected


def test_a_key_is_a_bearer_too_but_a_token_opens_nothing_else(api, anyone, statuses):
    assert statuses(new_key(api, "deliver")["key"]) == (403, 201)
    token = ok(ask(anyone, new_key(api)))["access_token"]
    refused(anyone.get("/v1/banks", headers={"Authorization": f"Bearer {token}"}), 401)


def test_credentials_in_the_form_and_extra_parameters_are_taken(api, anyone, statuses):
    key = new_key(api)
    form = GRANT | {"client_id": key["id"], "client_secret": key["key"], "audience": "x"}
    assert statuses(ok(anyone.post("/oauth/token", data=form))["access_token"]) == (200, 201)


def test_basic_credentials_are_read_whether_form_encoded_or_not(service, anyone):
    secret = "a+b/c%20d="
    service.settings = dataclasses.replace(service.settings, admin_key=secret)
    for sent in (secret, quote_plus(secret)):
        assert ok(ask(anyone, {"id": "admin", "key": sent}))["token_type"] == "Bearer"


def test_a_token_ends_with_its_hour_or_with_its_key(api, anyone, statuses, clock):
    key = new_key(api)
    expiring = ok(ask(anyone, key))["access_token"]
    clock.advance(LIFETIME - 0.5)
    revoked = ok(ask(anyone, key))["access_token"]
    assert statuses(expiring) == statuses(revoked) == (200, 201)
    clock.advance(1)
    assert statuses(expiring) == (401, 401)
    ok(api.delete(f"/v1/keys/{key['id']}"), 204)
    clock.advance(2)
    assert statuses(revoked) == (401, 401)


def test_refusals_take_the_forms_of_their_standards(api, anyone):
    key = new_key(api, "deliver")
    for response, status, error in [
        (ask(anyone, key | {"key": "wrong"}), 401, "invalid_client"),
        (ask(anyone, key | {"id": "admin"}), 401, "invalid_client"),
        (anyone.post("/oauth/token", data=GRANT), 401, "invalid_client"),
        (ask(anyone, key, grant_type="password"), 400, "unsupported_grant_type"),
        (ask(anyone, key, scope=CONFIGURE), 400, "invalid_scope"),
        (anyone.post("/oauth/token", json=GRANT), 400, "invalid_request"),
    ]:
        assert ok(response, status)["error"] == error
    (minor,) = ok(anyone.post(f"{BASE}/sections"), 401)["imsx_codeMinor"]["imsx_codeMinorField"]
    assert minor["imsx_codeMinorFieldValue"] == "unauthorisedrequest"
