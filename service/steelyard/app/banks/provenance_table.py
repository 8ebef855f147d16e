"""The provenance records of one bank version.

They are blobs of their own, one for each chunk of items, so that sessions never load them.
"""

import orjson

from steelyard.app.banks.provenance import Provenance
from steelyard.app.service import Service
from steelyard.pacing import yielding
from steelyard.store.banks import bank_store as store
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record


class ProvenanceTable:
    """Reads chunks on demand. Treat the records as immutable, and replace them."""

    def __init__(self, service: Service, keys: BankKeys | None, stored: Record) -> None:
        self._service, self._keys = service, keys
        self._digests: dict[str, str] = dict(stored.get("chunks", {}))
        self._chunks: dict[str, dict[str, Provenance]] = {}
        self._modified: set[str] = set()
        self.settings: Provenance = stored.get("settings", {})

    def __getitem__(self, serial: int) -> Provenance:
        return self._load_chunk(str(serial // store.ITEMS_PER_CHUNK)).get(str(serial), {})

    def __setitem__(self, serial: int, record: Provenance) -> None:
        if record != self[serial]:
            index = str(serial // store.ITEMS_PER_CHUNK)
            self._chunks[index][str(serial)] = record
            self._modified.add(index)

    def _load_chunk(self, index: str) -> dict[str, Provenance]:
        if index not in self._chunks:
            self._chunks[index] = {}
            if self._keys and (digest := self._digests.get(index)):
                (body,) = store.read_blobs(self._service.database, self._keys, [digest])
                self._chunks[index] = orjson.loads(body)
        return self._chunks[index]

    def write_chunks(self, draft: store.Draft) -> Record:
        """Add the modified chunks to `draft`, and return the manifest's `provenance` member."""
        for index in yielding(sorted(self._modified)):
            self._digests[index] = draft.add(orjson.dumps(self._chunks[index]))
        return {"chunks": self._digests, "settings": self.settings}
