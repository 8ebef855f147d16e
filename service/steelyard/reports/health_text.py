"""Text and table rows of a health document, for the terminal and the report page."""

from typing import Any

FLAG_DESCRIPTIONS = {
    "reversed": "Abler people do worse. The key is probably wrong.",
    "weak": "Abler people do hardly better. The key may be wrong, or the wording unclear.",
    "drift": "The item is harder or easier than stored. If easier, it may have leaked.",
    "misfit": "Answers are noisier than the model allows.",
    "distractor": "People who choose one wrong option are abler than those who choose the key.",
    "dif": "The item is harder for one group than for equally able people of another.",
}
ITEM_COLUMNS = ("item", "answers", "b", "infit", "outfit", "slope", "drift", "verdict")


def format_item_row(item: dict[str, Any]) -> list[Any]:
    """Return a table row. `slope` is the observed slope over the stored one; `drift` is logits."""
    return [
        *(item[name] for name in ("id", "answers", "b", "infit", "outfit")),
        item["discrimination"] and item["discrimination"]["ratio"],
        item["drift"] and item["drift"]["shift"],
        ", ".join(item["flags"]) or item["verdict"],
    ]


def format_health_summary(health: dict[str, Any]) -> str:
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in health["verdicts"].items())
    parts = [f"{health['answers']:,} answers of {health['examinees']:,} people."]
    parts.append(f"Items: {verdicts or 'none'}.")
    if health["reliability"] is not None:
        population = health["population"]
        parts.append(
            f"Ability has mean {population['mean']:.2f} and SD {population['sd']:.2f}, and is "
            f"measured with reliability {health['reliability']:.2f}."
        )
    return " ".join(parts)
