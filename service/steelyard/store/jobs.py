"""Job records. They are in the main store, so the queue holds only ids and need not be durable."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import orjson

from steelyard.store.connection.capacity import reserve_memory
from steelyard.store.connection.database import Database, Script
from steelyard.store.connection.large_values import read_in_parts, write_in_parts

# A running job has failed if its worker does not renew the lease for this many seconds.
LEASE_SECONDS = 10
MAX_RETRIES = 5

_CREATE = Script("job_create")
_RENEW = Script("job_renew")
_RETRY = Script("job_retry")
_END = Script("job_end")
_OPEN_JOBS_KEY = "{jobs}:open"
_TEXT_FIELDS = ("tenant", "kind", "subject", "status")
_STATE_FIELDS = ("progress", "created", "lease", "report", "error")


def _get_key(kind: str, name: str) -> str:
    return f"{{jobs}}:{kind}:{name}"


def _encode_json(document: object) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


@dataclass(frozen=True)
class Job:
    id: str
    tenant: str
    kind: str
    subject: str
    status: str
    progress: float
    created: float
    is_lease_expired: bool
    has_report: bool
    error: dict[str, Any] | None


def _parse_job(id: str, row: list[Any], now: int) -> Job:
    *texts, progress, created, lease, report, error = row
    return Job(
        id,
        **{name: text.decode() for name, text in zip(_TEXT_FIELDS, texts, strict=True)},
        progress=float(progress),
        created=float(created),
        is_lease_expired=float(lease) < now,
        has_report=bool(report),
        error=orjson.loads(error or b"null"),
    )


class JobStore:
    def __init__(self, database: Database, retention_seconds: int) -> None:
        self._database = database
        self._retention_seconds = max(retention_seconds, 1)

    def create(
        self,
        id: str,
        tenant: str,
        kind: str,
        payload: object,
        max_open: int | None,
        subject: str = "",
    ) -> bool:
        """Create a queued job. `max_open=None` exempts it from the quota and the memory reserve."""
        keys = [
            _get_key("job", id),
            _get_key("payload", id),
            _get_key("of", tenant),
            _get_key("open", tenant),
        ]
        data, limit = _encode_json(payload), "" if max_open is None else max_open
        args = [id, tenant, kind, limit, LEASE_SECONDS, self._retention_seconds, subject]
        is_exempt = max_open is None
        with (
            nullcontext()
            if is_exempt
            else reserve_memory(self._database, _OPEN_JOBS_KEY, len(data))
        ):
            write_in_parts(self._database, _get_key("payload", id), data)
            return bool(self._database.run(_CREATE, [*keys, _OPEN_JOBS_KEY], args))

    def list_open_jobs(self, tenant: str) -> list[Job]:
        ids = self._database.call("SMEMBERS", _get_key("open", tenant))
        return self.read(*(id.decode() for id in ids))

    def retry_job(self, id: str, only_if_lapsed: bool) -> bool:
        """Requeue a running job. Return False once it has been retried `MAX_RETRIES` times."""
        arguments = [MAX_RETRIES, int(only_if_lapsed)]
        return bool(self._database.run(_RETRY, [_get_key("job", id)], arguments))

    def ping_shard(self) -> None:
        self._database.call("EXISTS", _OPEN_JOBS_KEY)

    def check_result_size(self, result: object, report: str) -> None:
        """Raise `Unavailable` if storing `result` and `report` would use the memory reserve."""
        with reserve_memory(
            self._database, _OPEN_JOBS_KEY, len(_encode_json(result)) + len(report)
        ):
            return

    def read(self, *ids: str) -> list[Job]:
        """Return the jobs with `ids`, omitting those that do not exist."""
        if not ids:
            return []
        commands = [("HMGET", _get_key("job", id), *_TEXT_FIELDS, *_STATE_FIELDS) for id in ids]
        *rows, (now, _) = self._database.batch([*commands, ("TIME",)])
        return [_parse_job(id, row, int(now)) for id, row in zip(ids, rows, strict=True) if row[0]]

    def newest(self, tenant: str, start: int, count: int) -> list[str]:
        ids = self._database.call("ZRANGE", _get_key("of", tenant), start, start + count - 1, "REV")
        return [id.decode() for id in ids]

    def open(self) -> list[Job]:
        """Return the queued and running jobs of all tenants, oldest first."""
        ids = self._database.call("SMEMBERS", _OPEN_JOBS_KEY)
        return sorted(self.read(*(id.decode() for id in ids)), key=lambda job: job.created)

    def payload(self, id: str) -> Any:
        return orjson.loads(read_in_parts(self._database, _get_key("payload", id)) or b"null")

    def result(self, id: str) -> bytes:
        return self._database.call("HGET", _get_key("job", id), "result") or b"null"

    def report(self, id: str) -> bytes | None:
        html: bytes | None = self._database.call("GET", _get_key("report", id))
        return html

    def start(self, id: str) -> bool:
        """Change the status from queued to running. Return True to exactly one caller."""
        return self._renew_lease(id, "queued", "running", "") == "queued"

    def renew(self, id: str, progress: float | None = None) -> str:
        """Renew the lease of a running job, and return the job's status."""
        return self._renew_lease(id, "running", "running", "" if progress is None else progress)

    def _renew_lease(
        self, id: str, expected_status: str, status: str, progress: float | str
    ) -> str:
        previous_status = self._database.run(
            _RENEW, [_get_key("job", id)], [expected_status, status, LEASE_SECONDS, progress]
        )
        return str(previous_status.decode()) if previous_status else "gone"

    def end(
        self,
        job: Job,
        status: str,
        *,
        result: object = None,
        error: object = None,
        report: str = "",
        only_if_lapsed: bool = False,
    ) -> None:
        keys = [_get_key(kind, job.id) for kind in ("job", "payload", "report")]
        args = [
            job.id,
            status,
            _encode_json(result),
            _encode_json(error),
            report,
            self._retention_seconds,
        ]
        self._database.run(
            _END,
            [*keys, _get_key("open", job.tenant), _OPEN_JOBS_KEY],
            [*args, int(only_if_lapsed)],
        )
