"""On whose behalf a use case runs."""

from typing import NamedTuple


class Caller(NamedTuple):
    """`id` is what the audit record shows: a key's id, or the name of a job or policy."""

    tenant: str
    scope: str
    id: str
    operator: bool = False

    @classmethod
    def system(cls, tenant: str, name: str) -> Caller:
        return cls(tenant, "manage", name)
