"""What an operator can set. The field `abandon_after` is read from STEELYARD_ABANDON_AFTER."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from steelyard.errors import InvalidInput

_TRUTHS = {"1": True, "true": True, "yes": True, "on": True}
_TRUTHS |= {"0": False, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Settings:
    """Times are in seconds. docs/operations.md describes each field."""

    redis_url: str = field(default="", repr=False)
    queue_url: str = field(default="", repr=False)
    admin_key: str = field(default="", repr=False)
    metrics_key: str = field(default="", repr=False)
    public_url: str = ""
    trusted_proxies: int = 0
    allow_private_destinations: bool = False
    allow_data_loss: bool = False
    abandon_after: float = 86_400
    job_timeout: int = 3_600
    job_processes: int = 1
    max_open_jobs: int = 20
    keep_jobs_for: int = 7 * 86_400
    private_redis_memory: str = ""
    encoder: str = ""
    rate_limit: int = 1_200_000
    archive_after: float = 0
    archive_folder: str = ""
    log_requests: bool = True
    demo: bool = False
    cache_megabytes: int = 256

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Settings:
        values: dict[str, Any] = {}
        for setting in fields(cls):
            name = f"STEELYARD_{setting.name.upper()}"
            if text := environment.get(name, "").strip():
                values[setting.name] = _parse(name, text, setting.type)
        public_url = values["public_url"] = values.get("public_url", "").rstrip("/")
        if public_url and not public_url.startswith(("http://", "https://")):
            raise InvalidInput("STEELYARD_PUBLIC_URL must begin with http:// or https://.")
        return cls(**values)


def _parse(name: str, text: str, kind: Any) -> object:
    if kind is str:
        return text
    if kind is bool:
        if text.lower() not in _TRUTHS:
            raise InvalidInput(f"{name} must be true or false, not {text!r}.")
        return _TRUTHS[text.lower()]
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        expected = "a whole number" if kind is int else "a number"
        raise InvalidInput(f"{name} must be {expected}, 0 or more, not {text!r}.")
    return number
