"""What every use case works with. It holds nothing that cannot be read again from Redis."""

import time
from collections.abc import Callable
from operator import attrgetter, itemgetter
from typing import Any

from steelyard.app.cache import Cache
from steelyard.errors import InvalidInput
from steelyard.settings import Settings
from steelyard.store.connection.database import Database

MEGABYTE = 2**20


class Service:
    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        if not settings.redis_url:
            raise InvalidInput("Set STEELYARD_REDIS_URL, or let `steelyard serve` run a Redis.")
        self.settings = settings
        self.clock = clock
        self.database = Database(settings.redis_url)
        # A bank and its plans refer to each other, and the collector skips frozen objects.
        self.banks = Cache(
            settings.cache_megabytes * MEGABYTE,
            attrgetter("nbytes"),
            on_evict=lambda bank: bank.plans.clear(),
        )
        self.contents = Cache(settings.cache_megabytes * MEGABYTE // 4, attrgetter("nbytes"))
        self.recent = Cache(settings.cache_megabytes * MEGABYTE // 256, itemgetter(0))
        self.callers: dict[str, tuple[float, Any]] = {}
        self.answers_recorded = 0
        # Small per-process state of other use cases, each under its module's name.
        self.memo: dict[str, Any] = {}

    @classmethod
    def from_environment(cls) -> Service:
        return cls(Settings.from_environment())
