"""Target leakage: columns computed from responses, which a new item does not have."""

import re
from collections.abc import Iterable

_DIFFICULTY_TARGET = re.compile(r"b|logit|.*difficulty.*")
_ITEM_STATISTIC = re.compile(
    r"[ac]se|p|pval(ue)?|(p|prop|proportion|pct|percent)correct|facility|easiness"
    r"|discrimination|(in|out)fit(z|mnsq|zstd)?|r?pt?bis|pointbiserial"
)


def find_response_statistics(columns: Iterable[str], target: str) -> list[str]:
    """Return columns named as the SE of `target` or, if it is a difficulty, item statistics."""
    target_key = _normalize_name(target)
    error_keys = {f"{target_key}se", f"{target_key}sd", f"se{target_key}"}
    is_difficulty = _DIFFICULTY_TARGET.fullmatch(target_key) is not None
    return [
        column
        for column in columns
        if (key := _normalize_name(column)) in error_keys
        or (is_difficulty and _ITEM_STATISTIC.fullmatch(key))
    ]


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
