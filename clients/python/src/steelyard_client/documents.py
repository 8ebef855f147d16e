"""The shapes of the service's main answers. openapi.yaml describes every field."""

from typing import Any, Literal, NotRequired, TypedDict

Document = dict[str, Any]


class Bank(TypedDict):
    id: str
    version: int
    item_count: int
    counts: dict[str, int]
    updated_at: str


class Test(TypedDict):
    id: str
    version: int
    updated_at: str
    design: Document
    sessions: int
    exposure_breaches: int
    exposure_cap: NotRequired[float]
    reach: NotRequired[Document | None]
    stop: NotRequired[Document | None]
    expected: NotRequired[Document | None]
    cut: NotRequired[Document | None]
    bands: NotRequired[list[Document]]


class Ability(TypedDict):
    theta: float | None
    se: float | None


class NextItem(TypedDict):
    id: str
    position: int
    content: NotRequired[Document]
    deadline: NotRequired[str]


class SessionSummary(TypedDict):
    id: str
    test: str
    test_version: int
    bank_version: int
    examinee: str | None
    status: Literal["active", "finished"]
    answered: int
    ability: Ability
    stop_reason: str | None
    result: Document | None
    started_at: str
    finished_at: str | None


class Session(SessionSummary):
    next_item: NextItem | None
    deadline: NotRequired[str]
    launch_url: NotRequired[str]
    resumed: NotRequired[bool]


class Job(TypedDict):
    id: str
    kind: str
    status: Literal["queued", "running", "finished", "failed", "cancelled"]
    progress: float
    created_at: str
    result: NotRequired[Document | None]
    error: Document | None
    report_url: str | None
