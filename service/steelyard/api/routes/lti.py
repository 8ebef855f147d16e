"""LTI platforms."""

from typing import Any

from steelyard.api.routing import Call, new_name, route
from steelyard.app.integrations.lti import invitations, platforms, tool
from steelyard.app.pagination import paged
from steelyard.schemas.common import PageQuerySchema, page_of
from steelyard.schemas.integrations.lti import (
    InvitationRequestSchema,
    InvitationSchema,
    PlatformSchema,
    RegistrationSchema,
    ToolSchema,
)


@route("GET", "/v1/lti/tool", response=ToolSchema)
def get_lti_tool(call: Call) -> Any:
    """The addresses and key to enter in a platform."""
    return tool.view(call.service, call.tenant, call.base_url)


@route("POST", "/v1/lti/tool/rotate", response=ToolSchema)
def rotate_lti_key(call: Call) -> Any:
    """Sign with a new key. The old one stays published for a week."""
    tool.rotate(call.service, call.caller)
    return tool.view(call.service, call.tenant, call.base_url)


@route(
    "POST",
    "/v1/lti/invitations",
    body=InvitationRequestSchema,
    response=InvitationSchema,
    status=201,
)
def invite_lti_platform(call: Call) -> Any:
    """Make an address at which one platform can register itself, within a week."""
    return invitations.invite(call.service, call.caller, call.body, call.base_url)


@route("GET", "/v1/lti/platforms", query=PageQuerySchema, response=page_of(RegistrationSchema))
def list_lti_platforms(call: Call) -> Any:
    """List registered platforms."""
    return paged(platforms.listed(call.service, call.tenant), **call.query, view=platforms.view)


@route("PUT", "/v1/lti/platforms/{platform}", body=PlatformSchema, response=RegistrationSchema)
def register_lti_platform(call: Call, platform: str) -> Any:
    """Register a platform by hand, or change its registration."""
    saved = platforms.register(call.service, call.caller, new_name(platform), call.body)
    return platforms.view(saved)


@route("GET", "/v1/lti/platforms/{platform}", response=RegistrationSchema)
def get_lti_platform(call: Call, platform: str) -> Any:
    """Read a registration."""
    return platforms.view(platforms.named(call.service, call.tenant, platform))


@route("DELETE", "/v1/lti/platforms/{platform}", status=204)
def delete_lti_platform(call: Call, platform: str) -> None:
    """End a registration. Its sessions stay."""
    platforms.delete(call.service, call.caller, platform)
