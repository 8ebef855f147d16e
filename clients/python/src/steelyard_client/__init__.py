"""A client of Steelyard, the adaptive testing service."""

from steelyard_client.client import Client
from steelyard_client.documents import Ability, Bank, Job, NextItem, Session, SessionSummary, Test
from steelyard_client.errors import (
    BadSignature,
    Conflict,
    ConnectionFailed,
    Forbidden,
    InvalidInput,
    JobFailed,
    NotFound,
    PreconditionFailed,
    Problem,
    RateLimited,
    SteelyardError,
    TooLarge,
    Unauthorized,
    Unavailable,
    WaitTimedOut,
)
from steelyard_client.transport import path
from steelyard_client.webhooks import verify_webhook

__all__ = [
    "Ability",
    "BadSignature",
    "Bank",
    "Client",
    "Conflict",
    "ConnectionFailed",
    "Forbidden",
    "InvalidInput",
    "Job",
    "JobFailed",
    "NextItem",
    "NotFound",
    "PreconditionFailed",
    "Problem",
    "RateLimited",
    "Session",
    "SessionSummary",
    "SteelyardError",
    "Test",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "WaitTimedOut",
    "path",
    "verify_webhook",
]
