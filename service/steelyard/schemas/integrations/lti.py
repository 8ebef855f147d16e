"""LTI registrations, and the parts of a platform's messages that the tool relies on."""

from typing import Any

from marshmallow import fields, pre_load, validate

from steelyard.schemas.base import Pattern, Schema, doc, label, name

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING = "https://purl.imsglobal.org/spec/lti-dl/claim/"
GRADE_SERVICE = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
SCORE_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
TOOL_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-tool-configuration"


def _url(**options: Any) -> fields.String:
    # Such an address becomes a form's action and part of a page's security policy.
    shape = r"^https?://(?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]+)?(?:[/?][!-~]{0,4000})?$"
    return fields.String(validate=Pattern(shape, error="Give an http or https URL."), **options)


def _tests() -> fields.List[str]:
    return fields.List(
        name(),
        validate=validate.Length(1, 1000),
        metadata=doc("The tests that this platform may use. Default: all of the tenant's."),
    )


class PlatformSchema(Schema):
    issuer = label(required=True)
    client_id = label(required=True)
    authorization_url = _url(required=True)
    token_url = _url(required=True)
    keys_url = _url(required=True)
    token_audience = label(metadata=doc("If the platform wants another than its token_url."))
    deployment_ids = fields.List(
        label(),
        validate=validate.Length(1, 1000),
        metadata=doc("Default: any that the platform signs for this client."),
    )
    tests = _tests()


class RegistrationSchema(PlatformSchema):
    id = fields.String(required=True)
    examinee_prefix = fields.String(
        required=True, metadata=doc("A learner's `examinee` is this and their id on the platform.")
    )


class ToolSchema(Schema):
    """What a platform's administrator enters to add the tool by hand."""

    login_url = fields.String(required=True)
    launch_url = fields.String(required=True, metadata=doc("Also the redirect and deep link URL."))
    keys_url = fields.String(required=True)
    public_key = fields.String(required=True, metadata=doc("For a platform that cannot fetch it."))


class InvitationRequestSchema(Schema):
    platform = name(required=True, metadata=doc("The name that the registration will have."))
    tests = _tests()


class InvitationSchema(Schema):
    url = fields.String(required=True)
    expires_at = fields.DateTime(required=True)


class _Received(Schema):
    class Meta:
        unknown = "exclude"

    @pre_load
    def drop_empty_claims(self, claims: Any, **_: Any) -> Any:
        """Moodle sends "" for an absent line item, and PHP encodes an empty object as []."""
        if not isinstance(claims, dict):
            return claims
        # `data` is echoed to the platform as it came.
        return {k: v for k, v in claims.items() if k == "data" or v not in (None, "", [], {})}


class _Identified(_Received):
    id = label(required=True)
    title = fields.String(allow_none=True)


class _GradeService(_Received):
    scope = fields.List(fields.String(), load_default=list)
    lineitem = _url(allow_none=True)


class _DeepLinking(_Received):
    deep_link_return_url = _url(required=True)
    data = fields.Raw(allow_none=True)


class LaunchClaimsSchema(_Received):
    sub = label(required=True)
    name = fields.String(allow_none=True)
    version = fields.String(
        data_key=CLAIM + "version", required=True, validate=validate.Equal("1.3.0")
    )
    message_type = fields.String(
        data_key=CLAIM + "message_type",
        required=True,
        validate=validate.OneOf(["LtiResourceLinkRequest", "LtiDeepLinkingRequest"]),
    )
    deployment = label(data_key=CLAIM + "deployment_id", required=True)
    target = fields.String(data_key=CLAIM + "target_link_uri", allow_none=True)
    roles = fields.List(fields.String(), data_key=CLAIM + "roles", load_default=list)
    link = fields.Nested(_Identified, data_key=CLAIM + "resource_link", allow_none=True)
    context = fields.Nested(_Identified, data_key=CLAIM + "context", allow_none=True)
    custom = fields.Raw(data_key=CLAIM + "custom", allow_none=True)
    grades = fields.Nested(_GradeService, data_key=GRADE_SERVICE, allow_none=True)
    deep_linking = fields.Nested(_DeepLinking, data_key=DEEP_LINKING + "deep_linking_settings")


class OpenIdConfigurationSchema(_Received):
    issuer = _url(required=True)
    authorization_url = _url(data_key="authorization_endpoint", required=True)
    token_url = _url(data_key="token_endpoint", required=True)
    keys_url = _url(data_key="jwks_uri", required=True)
    token_audience = label(data_key="authorization_server", allow_none=True)
    registration_url = _url(data_key="registration_endpoint", required=True)
