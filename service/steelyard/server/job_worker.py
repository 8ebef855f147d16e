"""A process that takes jobs from the queue and does each in a child of low priority."""

import logging
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from redis import RedisError
from rq import Queue, Worker
from rq.executions import Execution
from rq.job import Job
from rq.timeouts import UnixSignalDeathPenalty

from steelyard.app import jobs
from steelyard.app.runtime import job_runner
from steelyard.app.service import Service
from steelyard.errors import Unavailable
from steelyard.server.monitoring import logs
from steelyard.settings import Settings
from steelyard.store.connection.database import Database
from steelyard.store.connection.queue import open_queue
from steelyard.store.jobs import JobStore

# RQ waits on an empty queue for 15 s less than this. A dead connection is noticed as soon.
WORKER_TTL = 20
# On a busy core this leaves answers nine tenths, and a job still ends.
NICENESS = 10


def perform(id: str) -> None:
    """What the queue calls, in the child."""
    job_runner.run_job(Service.from_environment(), id)


class _TimeLimit(UnixSignalDeathPenalty):
    """RQ uses one class for the job's limit, in the child, and for the parent's heartbeat."""

    def handle_death_penalty(self, signum: int, frame: Any) -> None:
        if self._exception.__name__ == "JobTimeoutException":
            raise job_runner.Interruption(f"The job ran past its limit of {self._timeout} seconds.")
        super().handle_death_penalty(signum, frame)  # type: ignore[no-untyped-call]


class JobWorker(Worker):
    death_penalty_class = _TimeLimit
    max_connection_wait_time = 1.0

    def __init__(self, queue: Queue, store: JobStore) -> None:
        super().__init__(
            [queue],
            connection=queue.connection,
            serializer=queue.serializer,
            worker_ttl=WORKER_TTL,
            job_monitoring_interval=1,
        )
        self._store = store
        self._parent = os.getpid()

    def _install_signal_handlers(self) -> None:
        """Stop at once on a signal, where RQ would wait for the job. The child notices."""

    def subscribe(self) -> None:
        """Take no commands by pub/sub, so that the process that forks has a single thread."""

    def maintain_heartbeats(self, job: Job, execution: Execution) -> None:
        with suppress(Unavailable, RedisError):
            if self._store.renew(job.id) in ("cancelled", "failed"):
                self.kill_horse()
            super().maintain_heartbeats(job, execution)

    def handle_work_horse_killed(self, job: Job, retpid: Any, ret_val: Any, rusage: Any) -> None:
        self._fail(job)

    def main_work_horse(self, job: Job, queue: Queue) -> None:
        os.nice(NICENESS)
        # Should the machine run out of memory, Linux is to kill this and not Redis.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        threading.Thread(target=self._die_with_parent, args=[job], daemon=True).start()
        super().main_work_horse(job, queue)

    def _die_with_parent(self, job: Job) -> None:
        while os.getppid() == self._parent:
            time.sleep(0.1)
        try:
            self._fail(job)
        finally:
            os._exit(1)

    def _fail(self, job: Job) -> None:
        with suppress(Unavailable):
            for record in self._store.read(job.id):
                if record.status == "running":
                    jobs.fail(self._store, record)


def main() -> None:
    logs.configure()
    # RQ would add handlers of its own, and repeat each outage that the upkeep process reports.
    logging.getLogger("rq").addHandler(logging.NullHandler())
    settings = Settings.from_environment()
    store = JobStore(Database(settings.redis_url), settings.keep_jobs_for)
    while True:
        with suppress(Unavailable), open_queue(settings, blocking_for=WORKER_TTL) as queue:
            JobWorker(queue, store).work(logging_level="WARNING")
        time.sleep(0.5)


if __name__ == "__main__":
    main()
