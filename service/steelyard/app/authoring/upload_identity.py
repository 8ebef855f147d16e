"""Whether a row that has a stored item's id is that item's question."""

from collections.abc import Iterable
from typing import Literal

import orjson

from steelyard.app.authoring import question_similarity as similarity
from steelyard.app.authoring.question_evidence import Evidence, Pair
from steelyard.app.authoring.question_similarity import Question
from steelyard.app.authoring.upload_texts import quote_stem
from steelyard.app.banks import provenance
from steelyard.app.banks.bank_edits import Edit
from steelyard.app.banks.bank_version import Item
from steelyard.app.service import Service
from steelyard.pacing import yielding
from steelyard.store.keys import compute_digest

# A "reworded" question keeps a part that is unique to it; a "similar" one, only shared wording.
type _Verdict = Literal["same", "reworded", "similar", "different"]

_OTHER_FILE_ADVICE = (
    " Most of the ids that the file shares with the bank have other questions. Give new questions"
    " new ids; to reword many and keep their parameters, PATCH their content."
)


def find_different_questions(
    service: Service, edit: Edit, rows: list[Item], candidates: Iterable[tuple[int, Item]]
) -> dict[str, str]:
    """Return a conflict's detail, by id, for each (serial, row) that is another question."""
    if edit.base is None:
        return {}
    evidence = Evidence(service, edit.base, rows)
    shared_count = 0
    revised: dict[str, tuple[_Verdict, str]] = {}
    for serial, row in yielding(candidates):
        entry, stated = edit.entries[serial], row.get("content")
        if not stated or "content" not in entry:
            continue
        shared_count += 1
        if entry["content"] == compute_digest(orjson.dumps(stated)):
            continue
        stored = edit.resolve_content(entry)["content"]
        verdict = _compare_contents(evidence, row["id"], edit.provenance[serial], stored, stated)
        if verdict != "same":
            detail = (
                f"The file has a different question under this id: {quote_stem(stated)} would "
                f"replace {quote_stem(stored)}."
            )
            revised[row["id"]] = verdict, detail
    # A file may hold only the few questions that were reworded.
    is_excerpt = 2 * len(revised) <= len(edit.base.present()) and all(
        verdict == "reworded" for verdict, _ in revised.values()
    )
    if len(revised) > 1 and 2 * len(revised) > shared_count and not is_excerpt:
        return {item_id: detail + _OTHER_FILE_ADVICE for item_id, (_, detail) in revised.items()}
    return {
        item_id: detail for item_id, (verdict, detail) in revised.items() if verdict == "different"
    }


def _compare_contents(
    evidence: Evidence, item_id: str, record: provenance.Provenance, stored: Item, stated: Item
) -> _Verdict:
    if ("options" in stored) != ("options" in stated):
        return "different"
    if provenance.is_superseded(record, "content.stem", stated["stem"]):
        return "same"
    old, new = Question.from_content(stored), Question.from_content(stated)
    has_former_key = provenance.is_superseded(
        record, "content.key", provenance.get_key_value(stated)
    )
    pair = Pair(old, new, frozenset([item_id]), has_former_key)
    if not similarity.has_similar_passage(old, new):
        return "different"
    has_same_answer = has_former_key or similarity.is_same_phrase(old.answer, new.answer)
    # der/die and was/war are a typo apart, so under another stem only an equal answer counts.
    has_equal_answer = has_former_key or old.answer == new.answer
    if similarity.is_same_phrase(old.stem, new.stem, strict=True):
        return (
            "same" if has_same_answer or similarity.has_similar_options(old, new) else "different"
        )
    if has_equal_answer and similarity.is_extension(old.stem, new.stem):
        return "same"
    if similarity.is_same_phrase(old.stem, new.stem) and evidence.has_unique_answer(pair):
        return "same"
    if has_same_answer and evidence.has_unique_options(pair):
        return "reworded"
    if has_equal_answer and evidence.has_unique_word(pair):
        return "reworded"
    has_shared_answer = has_equal_answer or (has_same_answer and not old.options)
    if has_shared_answer and similarity.has_similar_stem(old, new):
        return "reworded" if evidence.has_unique_answer(pair) else "similar"
    return "different"
