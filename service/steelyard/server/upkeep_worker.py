"""A process for the work that follows answers. It is apart from jobs, so none can hold it up."""

import logging
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from steelyard.app import jobs
from steelyard.app.banks import bank_history
from steelyard.app.events import deliveries
from steelyard.app.results import archive, deletion
from steelyard.app.runtime import maintenance
from steelyard.app.service import Service
from steelyard.errors import Unavailable
from steelyard.server.monitoring import logs

IDLE_PAUSE = 0.1

log = logging.getLogger("steelyard.upkeep")


@dataclass
class Chore:
    """`work` returns true if there may be more to do at once."""

    work: Callable[[Service], bool | None]
    pause: float
    due: float = 0.0
    outage: str = ""

    def attempt(self, service: Service) -> None:
        pause = self.pause
        try:
            if self.work(service):
                pause = 0
            self.outage = ""
        except Unavailable as error:
            if self.outage != str(error):
                log.warning("%s is waiting: %s", self.work.__module__, error)
            self.outage = str(error)
        except Exception:
            log.exception("%s failed, and will be tried again", self.work.__module__)
            pause = max(pause, 1)
        self.due = time.monotonic() + pause


def main() -> None:
    logs.configure()
    stops: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stops.append(number))
    service = Service.from_environment()
    chores = [
        Chore(maintenance.run_once, IDLE_PAUSE),
        Chore(deliveries.run_once, IDLE_PAUSE),
        Chore(jobs.sweep, 2),
        Chore(bank_history.maintain_banks, 2),
        Chore(deletion.resume_deletions, 1),
    ]
    if after := service.settings.archive_after:
        chores.append(Chore(archive.archive_due, min(after, 60)))
    while not stops:
        chore = min(chores, key=lambda chore: chore.due)
        time.sleep(max(0.0, chore.due - time.monotonic()))
        chore.attempt(service)


if __name__ == "__main__":
    main()
