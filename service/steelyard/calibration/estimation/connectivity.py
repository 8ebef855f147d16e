"""Checks that the responses link all items to one scale."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from steelyard.calibration.answers import BATCH_SIZE, Answers
from steelyard.calibration.types import Unconnected, format_ids
from steelyard.irt.arrays import Bools, Ints

# Disconnected items with at most this fraction of the responses are excluded without an error.
MAX_DISCONNECTED_FRACTION = 0.02


def find_connected_items(answers: Answers, anchored: Bools) -> Bools:
    """Mark the items connected to an anchor or, without anchors, to the largest component."""
    response_counts = answers.counts.sum(axis=1)
    if np.diff(answers.bounds).max() == len(response_counts):
        return np.ones(len(response_counts), bool)
    component = _find_connected_components(answers)
    size = np.bincount(component, response_counts)
    anchored_components = component[anchored & (response_counts > 0)]
    connected: Bools = np.isin(
        component, anchored_components if len(anchored_components) else np.argmax(size)
    ) & (response_counts > 0)
    if response_counts[~connected].sum() > MAX_DISCONNECTED_FRACTION * len(answers):
        inside, outside = (
            answers.get_item_ids(mask & (response_counts > 0)) for mask in (connected, ~connected)
        )
        raise Unconnected(
            f"The data are not connected: the items fall into {np.count_nonzero(size)} groups that "
            f"share no examinee. No examinee who answered {format_ids(inside)} answered "
            f"{format_ids(outside)}. "
            "Administer items of both groups to some examinees, anchor an item in each, or "
            "calibrate them separately."
        )
    return connected


def find_comparable_responses(answers: Answers, steps: Ints, anchored: Bools) -> Bools:
    """Mark the responses on which conditional and joint likelihoods have a finite maximum.

    They lie in one strongly connected component of the graph with an edge from person to item for
    a score above 0, and from item to person for a score below the maximum (Fischer 1981).
    """
    anchor = np.argmax(anchored)
    item = np.where(anchored, anchor, np.arange(len(steps)))[answers.item]
    person = len(steps) + np.repeat(np.arange(answers.persons), np.diff(answers.bounds))
    above_minimum, below_maximum = answers.score > 0, answers.score < steps[answers.item]
    graph = _build_graph(
        np.concatenate([person[above_minimum], item[below_maximum]]),
        np.concatenate([item[above_minimum], person[below_maximum]]),
        len(steps) + answers.persons,
    )
    component = connected_components(graph, connection="strong")[1]
    inside = component[item] == component[person]
    size = np.bincount(component[item[inside]], minlength=len(component))
    main = component[anchor] if anchored.any() else np.argmax(size)
    if not size[main] or size.sum() - size[main] > MAX_DISCONNECTED_FRACTION * size.sum():
        raise Unconnected(
            "The data are not connected for this method: some items were never failed by anyone "
            "who passed one of the others, so the distance between them has no finite estimate. "
            "Marginal maximum likelihood (mml) may still estimate them."
        )
    mask: Bools = inside & (component[item] == main)
    return mask


def _find_connected_components(answers: Answers) -> Ints:
    """Return a component label for each item. Common examinees connect two items."""
    component = np.arange(len(answers.items))
    # A short first batch connects nearly all items, which leaves few edges for later batches.
    batch_bounds = [0, *range(BATCH_SIZE // 64, len(answers), BATCH_SIZE), len(answers)]
    for start, end in pairwise(batch_bounds):
        if not component.any():
            break
        label, person = component[answers.item[start : end + 1]], answers.person[start : end + 1]
        is_edge = (person[1:] == person[:-1]) & (label[1:] != label[:-1])
        graph = _build_graph(label[:-1][is_edge], label[1:][is_edge], len(component))
        component = connected_components(graph, directed=False)[1][component]
    return component


def _build_graph(tails: Ints, heads: Ints, node_count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(node_count, node_count))
