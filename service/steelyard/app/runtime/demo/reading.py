"""Three model-written passages with three questions each. The difficulties are illustrative."""

from typing import Any

# A question is its difficulty, its stem and its options, the right one first.
Question = tuple[float, str, tuple[str, ...]]

_SETS: dict[str, tuple[str, list[Question]]] = {
    "market": (
        "The market opens at seven on Saturdays. The bread stall is by the gate, and it is often "
        "sold out by nine. Fruit is cheapest just before noon, when the sellers pack up and do "
        "not want to carry it home.\n\nWhen it rains, the whole market moves into the school hall.",
        [
            (
                -2.4,
                "Where is the market on a wet day?",
                ("In the school hall", "By the gate", "At the bakery", "It does not open"),
            ),
            (
                -1.7,
                "What is the best time to go for bread?",
                ("Soon after seven", "At about ten", "Just before noon", "In the afternoon"),
            ),
            (
                -1.2,
                "Why does the price of fruit fall?",
                (
                    "The sellers want to be rid of it",
                    "More fruit arrives at noon",
                    "The rain has spoilt it",
                    "The bread has sold out",
                ),
            ),
        ],
    ),
    "steelyard": (
        "A steelyard is a beam that hangs from a point near one end. The load goes on the short "
        "arm, and a small weight slides along the long arm until the beam lies level. Marks on "
        "the arm then give the answer.\n\nBecause the small weight pulls harder the farther out "
        "it sits, a trader could weigh a sack of grain with a lump of bronze that fitted in a "
        "pocket. A balance with two equal arms would have needed a second sack's worth of metal.",
        [
            (
                -0.6,
                "When is a steelyard ready to be read?",
                (
                    "When the beam is level",
                    "When the weight reaches the end",
                    "When both arms are equally long",
                    "When the load is taken off",
                ),
            ),
            (
                0.1,
                "A heavier load is hung on. What should the trader do?",
                (
                    "Slide the weight farther out",
                    "Slide the weight farther in",
                    "Use a lighter weight",
                    "Move the load to the long arm",
                ),
            ),
            (
                0.6,
                "Why does the writer mention a balance with equal arms?",
                (
                    "To show how little a steelyard's user had to carry",
                    "To show that steelyards were less exact",
                    "To explain how the marks were made",
                    "To suggest that grain was costly",
                ),
            ),
        ],
    ),
    "cameras": (
        "A town put speed cameras at the ten junctions that had seen the most accidents in the "
        "previous year. Accidents there fell by a third, and the council declared the scheme "
        "vindicated.\n\nYet a junction tops such a list partly through bad luck, and luck does not "
        "persist. Some improvement was to be expected had the council done nothing at all. None "
        "of this shows that the cameras were useless; it shows that the figures, as gathered, "
        "cannot say how useful they were.",
        [
            (
                1.0,
                "In the passage, \N{LEFT DOUBLE QUOTATION MARK}vindicated"
                "\N{RIGHT DOUBLE QUOTATION MARK} is closest in meaning to:",
                ("shown to be right", "brought to an end", "paid for in full", "widely resented"),
            ),
            (
                1.6,
                "Which statement would the writer accept?",
                (
                    "The cameras may have prevented some accidents",
                    "The cameras prevented a third of the accidents",
                    "The fall was wholly a matter of luck",
                    "The council miscounted the accidents",
                ),
            ),
            (
                2.3,
                "Which study would best meet the writer's objection?",
                (
                    "Fit cameras at a random half of the worst junctions, and compare the halves",
                    "Fit cameras at the twenty worst junctions instead of ten",
                    "Compare the ten junctions with the ten safest in the town",
                    "Count the accidents at the same ten junctions for a second year",
                ),
            ),
        ],
    ),
}


def items() -> list[dict[str, Any]]:
    return [
        {
            "id": f"reading-{name}-{number}",
            "b": difficulty,
            "set": name,
            "tags": {"topic": "reading"},
            "content": {
                "type": "choice",
                "passage": passage,
                "stem": stem,
                "options": [{"id": "abcd"[n], "text": text} for n, text in enumerate(options)],
                "key": "a",
                "shuffle": True,
            },
        }
        for name, (passage, questions) in _SETS.items()
        for number, (difficulty, stem, options) in enumerate(questions, 1)
    ]
