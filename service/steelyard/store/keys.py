"""The Redis key schema.

A key's first `{...}` is its hash tag, which selects its shard. All keys of a bank share one, so a
script can update a session and its bank's counts atomically. User text in keys is hashed.
"""

import hashlib
import secrets

FORMAT = 1
TAG_LENGTH = 12

API_KEYS = "{steelyard}:keys"
BANKS = "{steelyard}:banks"


def compute_digest(data: bytes) -> str:
    """Return a 96-bit content hash in hexadecimal."""
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def generate_hash_tag() -> str:
    """Generate a hash tag. It starts with a letter, because session ids must be XML names."""
    return "s" + secrets.token_hex(TAG_LENGTH)[: TAG_LENGTH - 1]


def get_tenant_key(tenant: str, name: str) -> str:
    return f"{{t:{tenant}}}:{name}"


class BankKeys:
    """The keys of one bank, and of the tests and sessions that use it."""

    __slots__ = ("open", "outbox", "prefix", "tag", "withdrawn")

    def __init__(self, tag: str) -> None:
        self.tag = tag
        self.prefix = prefix = f"{{{tag}}}:"
        self.open = prefix + "open"
        self.outbox = prefix + "outbox"
        self.withdrawn = prefix + "withdrawn"

    def key(self, name: str) -> str:
        return self.prefix + name

    def session(self, session_id: str) -> str:
        return f"{self.prefix}s:{session_id[TAG_LENGTH:]}"

    def get_test_sessions_key(self, test_uid: str) -> str:
        return f"{self.prefix}test:{test_uid}:sessions"

    def get_test_counts_key(self, test_uid: str) -> str:
        return f"{self.prefix}test:{test_uid}:counts"

    def cohort(self, test_uid: str, cohort_index: int) -> str:
        return f"{self.prefix}test:{test_uid}:cohort:{cohort_index}"

    def examinee(self, examinee: str) -> str:
        return f"{self.prefix}e:{compute_digest(examinee.encode())}"

    def learner(self, examinee: str) -> str:
        return f"{self.prefix}learner:{compute_digest(examinee.encode())}"

    @property
    def versions(self) -> list[str]:
        """The KEYS of `versions.lua`, in order."""
        return [
            self.prefix + name for name in ("bank", "versions", "uses", "blobs", "links", "refs")
        ]
