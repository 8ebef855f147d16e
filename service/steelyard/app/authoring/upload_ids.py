"""Finds the stored item for each question whose id the reader generated or took from a title.

Such an id says little: a typo fix changes a generated one, and every Moodle file may have a
"Question 1". So questions are matched by content: exactly and, if the file proves to be a
revision of an earlier one, allowing for typos and by position. The rest get ids of their own.
"""

from collections import Counter, defaultdict
from functools import cached_property
from itertools import batched, count, pairwise

from steelyard.app.authoring import question_similarity as similarity
from steelyard.app.authoring.question_evidence import Evidence, Pair
from steelyard.app.authoring.question_similarity import Question
from steelyard.app.banks import bank_version, provenance
from steelyard.app.banks.bank_edits import Edit
from steelyard.app.banks.bank_version import BankVersion, Item
from steelyard.app.service import Service
from steelyard.formats.banks.bank_file import BankFile
from steelyard.pacing import yielding

_READ_BATCH_SIZE = 50
# These bound the comparisons for one row, so that matching takes linear time.
_LOOKUP_TOKEN_COUNT, _MAX_POSTINGS, _CANDIDATE_COUNT = 6, 50, 5
# That no other question shares an answer says little if there are fewer others than this.
_MIN_REPEATED_COUNT = 3


def resolve_item_ids(
    service: Service, edit: Edit, file: BankFile, is_whole_bank: bool
) -> dict[str, str]:
    """Return the bank's id for each id of `file` that the bank knows by another."""
    if edit.base is None or not file.id_origins:
        return {}
    return _Matcher(service, edit, edit.base, file).resolve_ids(is_whole_bank)


class _Matcher:
    def __init__(self, service: Service, edit: Edit, bank: BankVersion, file: BankFile) -> None:
        self._service, self._edit, self._bank, self._file = service, edit, bank, file
        self._evidence = Evidence(service, bank, file.items)
        self._unmatched_serials = set(bank.present())
        self._repeated_count = 0
        self._serial_by_row: dict[int, int] = {}
        self._unmatched_rows: dict[int, Question] = {}
        for row, item in enumerate(yielding(file.items)):
            origin, serial = file.id_origins.get(item["id"]), bank.serials.get(item["id"], -1)
            has_own_id = origin != "title" or "content" not in bank.entries[serial]
            if has_own_id and serial in self._unmatched_serials:
                self._match_row(row, serial)
            elif origin and "content" in item:
                self._unmatched_rows[row] = Question.from_content(item["content"])

    def resolve_ids(self, is_whole_bank: bool) -> dict[str, str]:
        self._match_digests()
        self._repeated_count = len(self._serial_by_row)
        # If a file claims to be the whole bank, the items that it omits make it a conflict.
        if is_whole_bank:
            self._match_pairs(self._find_typo_fixes(any_title=False, strict=True))
        if 2 * len(self._serial_by_row) >= min(len(self._file.items), len(self._bank.present())):
            for any_title in (False, True):
                fixes = self._find_typo_fixes(any_title, strict=True)
                self._match_pairs(fixes if is_whole_bank else self._filter_by_position(fixes))
            self._match_pairs(self._filter_by_answer(self._find_typo_fixes(True, strict=False)))
            self._match_revisions()
        ids = {row: self._bank.entries[serial]["id"] for row, serial in self._serial_by_row.items()}
        ids |= self._assign_new_ids()
        pairs = ((self._file.items[row]["id"], bank_id) for row, bank_id in ids.items())
        return {file_id: bank_id for file_id, bank_id in pairs if file_id != bank_id}

    def _match_row(self, row: int, serial: int) -> None:
        self._serial_by_row[row] = serial
        self._unmatched_serials.remove(serial)
        self._unmatched_rows.pop(row, None)

    @cached_property
    def _stored_questions(self) -> dict[int, Question]:
        entries = self._bank.entries
        serials = (n for n in sorted(self._unmatched_serials) if "content" in entries[n])
        questions = {}
        for batch in batched(serials, _READ_BATCH_SIZE, strict=False):
            items = bank_version.whole_items(self._service, self._bank, batch)
            for serial, item in zip(batch, yielding(items), strict=True):
                questions[serial] = Question.from_content(item["content"])
        return questions

    def _get_title(self, row: int) -> str | None:
        item_id: str = self._file.items[row]["id"]
        return item_id if self._file.id_origins.get(item_id) == "title" else None

    def _has_title(self, row: int, serial: int) -> bool:
        """Return whether the item has the row's title as its id, with or without a digest."""
        stored_id = self._bank.entries[serial]["id"]
        return self._get_title(row) in (stored_id, stored_id.rpartition(" #")[0])

    def _build_pair(self, row: int, serial: int) -> Pair:
        item = self._file.items[row]
        key = provenance.get_key_value(item["content"])
        return Pair(
            self._stored_questions[serial],
            self._unmatched_rows[row],
            frozenset([item["id"], self._bank.entries[serial]["id"]]),
            provenance.is_superseded(self._edit.provenance[serial], "content.key", key),
        )

    def _match_pairs(self, serial_by_row: dict[int, int]) -> None:
        for row, serial in serial_by_row.items():
            self._match_row(row, serial)

    def _match_digests(self) -> None:
        if not self._unmatched_rows:
            return
        serials_by_digest = defaultdict(list)
        for serial, stored in reversed(self._stored_questions.items()):
            serials_by_digest[stored.digest].append(serial)
        # Rows that are still under their title go first, since a file can repeat a question.
        for row, question in list(self._unmatched_rows.items()):
            serial = self._bank.serials.get(self._file.items[row]["id"], -1)
            same_title = self._stored_questions.get(serial)
            if same_title and same_title.digest == question.digest:
                self._match_row(row, serial)
        for row, question in list(self._unmatched_rows.items()):
            serials = serials_by_digest[question.digest]
            while serials and row in self._unmatched_rows:
                if (serial := serials.pop()) in self._unmatched_serials:
                    self._match_row(row, serial)

    def _find_typo_fixes(self, any_title: bool, strict: bool) -> dict[int, int]:
        """Return, by row, the serial of an unmatched item that the row differs from by typos."""
        if not self._unmatched_rows:
            return {}
        postings: dict[str, list[int]] = defaultdict(list)
        for serial in yielding(sorted(self._unmatched_serials & self._stored_questions.keys())):
            for token in _list_tokens(self._stored_questions[serial]):
                postings[token].append(serial)
        row_by_serial: dict[int, int] = {}
        for row in yielding(self._unmatched_rows):
            accepts_any_id = any_title or self._get_title(row) is None
            for serial in self._find_candidates(row, postings):
                if serial not in row_by_serial and (accepts_any_id or self._has_title(row, serial)):
                    old, new, _, has_former_key = self._build_pair(row, serial)
                    if similarity.is_typo_fix(old, new, has_former_key, strict):
                        row_by_serial[serial] = row
                        break
        return {row: serial for serial, row in row_by_serial.items()}

    def _filter_by_position(self, fixes: dict[int, int]) -> dict[int, int]:
        """Keep the rows that are where their items were, since a new drill can resemble one."""
        if not fixes:
            return {}
        row_by_serial = {serial: row for row, serial in (self._serial_by_row | fixes).items()}
        following = dict(pairwise(self._bank.present()))
        preceding = {after: before for before, after in following.items()}

        def has_same_position(row: int, serial: int) -> bool:
            distances = []
            for neighbours, direction in ((preceding, -1), (following, 1)):
                neighbour_row = row_by_serial.get(neighbours.get(serial, -1))
                if neighbour_row is not None:
                    distances.append((neighbour_row - row) * direction)
                elif serial in neighbours and 0 <= row + direction < len(self._file.items):
                    return False
            return min(distances, default=0) == 1

        return {row: serial for row, serial in fixes.items() if has_same_position(row, serial)}

    def _filter_by_answer(self, fixes: dict[int, int]) -> dict[int, int]:
        return {
            row: serial
            for row, serial in fixes.items()
            if self._repeated_count >= _MIN_REPEATED_COUNT
            and self._evidence.has_unique_answer(self._build_pair(row, serial))
        }

    def _find_candidates(self, row: int, postings: dict[str, list[int]]) -> list[int]:
        """Return the item with the row's id, then those that share most of its rarest tokens."""
        tokens = _list_tokens(self._unmatched_rows[row])
        rarest = sorted((postings[token] for token in tokens if token in postings), key=len)
        counts = Counter(
            serial
            for serials in rarest[:_LOOKUP_TOKEN_COUNT]
            for serial in serials[:_MAX_POSTINGS]
            if serial in self._unmatched_serials
        )
        same_id = self._bank.serials.get(self._file.items[row]["id"], -1)
        candidates = [same_id, *(serial for serial, _ in counts.most_common(_CANDIDATE_COUNT))]
        return [n for n in candidates if n in self._unmatched_serials]

    def _match_revisions(self) -> None:
        for row in yielding(list(self._unmatched_rows)):
            serial = self._get_enclosed_serial(row)
            if (
                serial in self._unmatched_serials
                and serial in self._stored_questions
                and self._is_revision(self._build_pair(row, serial))
            ):
                self._match_row(row, serial)

    def _is_revision(self, pair: Pair) -> bool:
        """The wording or the answer may change, but not both."""
        old, new = pair.old, pair.new
        if (
            bool(old.options) != bool(new.options)
            or not similarity.has_similar_passage(old, new)
            or similarity.list_numbers(old) != similarity.list_numbers(new)
        ):
            return False
        if old.stem == new.stem:
            has_same_answer = pair.has_former_key or old.answer == new.answer
            return has_same_answer or similarity.has_similar_options(old, new)
        if old.answer != new.answer or self._repeated_count < _MIN_REPEATED_COUNT:
            return False
        return self._evidence.has_unique_options(pair) or (
            similarity.has_similar_stem(old, new) and self._evidence.has_unique_answer(pair)
        )

    def _get_enclosed_serial(self, row: int) -> int:
        """Return the serial between those of the row's neighbours, or -1 unless there is one."""
        is_first, is_last = row == 0, row == len(self._file.items) - 1
        before = -1 if is_first else self._serial_by_row.get(row - 1)
        after = len(self._bank.entries) if is_last else self._serial_by_row.get(row + 1)
        return before + 1 if before is not None and after == before + 2 else -1

    def _assign_new_ids(self) -> dict[int, str]:
        used_ids = {self._bank.entries[serial]["id"] for serial in self._bank.present()}
        colliding = [row for row in self._unmatched_rows if self._file.items[row]["id"] in used_ids]
        used_ids.update(item["id"] for item in self._file.items)
        new_ids = {}
        for row in colliding:
            stem = f"{self._file.items[row]['id']} #{self._unmatched_rows[row].digest}"
            candidates = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
            new_ids[row] = next(item_id for item_id in candidates if item_id not in used_ids)
        return new_ids


def _list_tokens(question: Question) -> list[str]:
    option_tokens = (token for option in question.options for token in option)
    return list(dict.fromkeys([*question.stem, *question.answer, *option_tokens]))


def rename_item(item: Item, new_ids: dict[str, str]) -> Item:
    renamed = item | {"id": new_ids.get(item["id"], item["id"])}
    if "enemies" in item:
        renamed["enemies"] = [new_ids.get(enemy, enemy) for enemy in item["enemies"]]
    return renamed
