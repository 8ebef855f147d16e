"""Learners in practice mode."""

from typing import Any

from steelyard.api.routing import Call, route
from steelyard.app.sessions import learners
from steelyard.schemas.common import PageQuerySchema, page_of
from steelyard.schemas.practice import LearnerSchema, PracticeAnswerSchema


@route("GET", "/v1/tests/{test}/learners/{examinee}", access="deliver", response=LearnerSchema)
def get_learner(call: Call, test: str, examinee: str) -> Any:
    """A learner's ability, and their mastery by tag."""
    return learners.view(call.service, call.tenant, test, examinee)


@route(
    "GET",
    "/v1/tests/{test}/history/{examinee}",
    query=PageQuerySchema,
    response=page_of(PracticeAnswerSchema),
)
def list_learner_answers(call: Call, test: str, examinee: str) -> Any:
    """A learner's answers, oldest first, with their rating after each."""
    return learners.history(call.service, call.tenant, test, examinee, **call.query)
