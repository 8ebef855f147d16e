"""The three-way merge of one field: the stored value, the file's, and the provenance."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from steelyard.app.banks import provenance
from steelyard.app.banks.provenance import Provenance, Source

_MAX_QUOTED_LENGTH = 80
# What these set is replaced only by a forced upload. An edit gives way to any new value.
PROTECTED_SOURCES = ("calibration", "promotion", "retirement", "rekey")


class Notice(NamedTuple):
    """`id` is None for a setting of the bank."""

    id: str | None
    field: str
    detail: str


@dataclass
class FieldMerger:
    """Decides the fields of one item, or of the settings, and collects the reasons."""

    item_id: str | None
    record: Provenance
    kept: list[Notice] = field(default_factory=list)
    conflicts: list[Notice] = field(default_factory=list)
    is_key_changed: bool = False

    def accept_value(self, name: str, stored: Any, stated: Any) -> bool:
        """Return whether the field is to have the `stated` value."""
        if stored == stated:
            return True
        source = provenance.get_source(self.record, name)
        is_earlier = provenance.is_superseded(self.record, name, stated)
        if is_earlier and source == "upload":
            if name.startswith("content."):
                self.add_reversion(name, stored, stated)
            return True
        return self.accept_change(
            name, stored, stated, source, is_earlier, source in PROTECTED_SOURCES
        )

    def accept_key(self, stored: Any, stated: Any) -> bool:
        is_accepted = self.accept_value("content.key", stored, stated)
        if is_accepted and stored != stated:
            self.is_key_changed = True
            self.record = provenance.set_source(self.record, ["content.key"], "upload")
        return is_accepted

    def add_reversion(self, name: str, stored: Any, stated: Any) -> None:
        """An old file cannot be told from a deliberate undo, so the owner decides with force."""
        self.add_conflict(
            name,
            f"The earlier value {_quote_value(stated)} would replace {_quote_value(stored)}, set "
            "by a later upload.",
        )

    def accept_change(
        self,
        name: str,
        stored: Any,
        stated: Any,
        source: Source,
        is_stale: bool,
        is_protected: bool,
    ) -> bool:
        """A conflict is accepted here; the upload as a whole is then refused unless forced."""
        if is_stale or is_protected:
            current, uploaded = f"{_quote_value(stored)}, set by {source}", _quote_value(stated)
            if is_stale:
                detail = f"Kept {current}. The file has the earlier value {uploaded}."
                self.kept.append(Notice(self.item_id, name, detail))
            else:
                self.add_conflict(name, f"{uploaded} would replace {current}.")
        return not is_stale

    def add_conflict(self, name: str, detail: str) -> None:
        self.conflicts.append(Notice(self.item_id, name, detail))


def _quote_value(value: Any) -> str:
    text = orjson.dumps(value).decode()
    return text if len(text) <= _MAX_QUOTED_LENGTH else text[:_MAX_QUOTED_LENGTH] + "..."
