"""A blueprint with few feasible forms: exact counts on each value of several random tags."""

import numpy as np

from tests.flows import rasch_items

VALUE_COUNT = 5


def build_tight_blueprint(item_count=300, tag_count=8, length=30):
    """Return the items and the design."""
    rng, count = np.random.default_rng(0), length // VALUE_COUNT
    items = [
        {**item, "tags": {f"t{tag}": f"v{rng.integers(VALUE_COUNT)}" for tag in range(tag_count)}}
        for item in rasch_items(item_count)
    ]
    content = [
        {"tag": f"t{tag}", "value": f"v{value}", "min": count, "max": count}
        for tag in range(tag_count)
        for value in range(VALUE_COUNT)
    ]
    return items, {"content": content, "stop": {"max_items": length}}
