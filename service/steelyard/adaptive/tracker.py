"""The interim ability estimate. EAP uses a precomputed probability table where that is accurate."""

import numpy as np

from steelyard.adaptive.design import Design
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.precision import build_prior_grid, compute_min_se
from steelyard.adaptive.sessions import Sessions
from steelyard.irt import estimate
from steelyard.irt.arrays import Floats, Ints
from steelyard.irt.estimators import add_item_error, estimate_elo
from steelyard.irt.posterior import compute_posterior_moments, iterate_row_blocks

# The grid's half-width in prior SDs, and the maximum of item steepness * grid spacing, in logits.
_GRID_HALF_WIDTH, _MAX_LOGIT_STEP = 6.5, 0.8
_MIN_POINTS, _MAX_POINTS = 48, 256
_MAX_TABLE_CELLS = 6_000_000
_MAX_EDGE_MASS = 1e-6


class InterimEstimator:
    """Tabulates P(score | ability) for each item and score on a grid around the prior.

    A posterior that is too narrow or too steep for the grid, or has mass at its edge, is detected
    and recomputed on an adaptive grid, so the spacing affects only speed.
    """

    def __init__(self, pool: Pool, design: Design) -> None:
        self._items, self._estimator = pool.items, design.estimator
        self._has_item_error = bool(pool.items.b_sd[pool.active].any())
        self._uses_table = design.estimator.method in ("eap", "elo")
        point_count, tabulated_items = (
            _choose_table_layout(pool, design) if self._uses_table else (2, np.empty(0, int))
        )
        sd = design.estimator.prior_sd
        grid, self._spacing = np.linspace(
            -_GRID_HALF_WIDTH * sd, _GRID_HALF_WIDTH * sd, point_count, retstep=True
        )
        prior = np.exp(-((grid / sd) ** 2) / 2)
        edges = np.isin(np.arange(point_count), (0, point_count - 1)) / _MAX_EDGE_MASS
        self._weights = prior * np.array([np.ones(point_count), grid, grid**2, edges])

        tabulated_items = tabulated_items[
            pool.items.steepness[tabulated_items] * self._spacing <= _MAX_LOGIT_STEP
        ]
        # An item outside the grid can cause a mode there that the edge mass does not reveal.
        distances = np.abs(pool.items.b[tabulated_items] - design.estimator.prior_mean)
        tabulated_items = tabulated_items[distances <= _GRID_HALF_WIDTH * sd]
        categories = pool.items.max_score[tabulated_items] + 1
        # Row 0 is for unscored responses (the last column), and row 1 for untabulated items.
        first_rows = categories.cumsum() - categories + 2
        self._rows = np.ones((len(pool), pool.items.categories + 1), np.int32)
        self._rows[tabulated_items, :-1] = first_rows[:, None] + np.arange(pool.items.categories)
        self._rows[:, -1] = 0
        self._table = np.zeros((categories.sum() + 2, point_count), np.float32)
        self._fill_table(tabulated_items, grid + design.estimator.prior_mean)

    def _fill_table(self, tabulated_items: Ints, grid: Floats) -> None:
        self._table[0] = self._table[1, 0] = 1.0
        for chunk in iterate_row_blocks(len(tabulated_items), len(grid)):
            items = self._items[tabulated_items[chunk]]
            probabilities = items[:, None].probabilities(grid)
            for score in range(items.categories):
                has_category = items.max_score >= score
                rows = self._rows[tabulated_items[chunk][has_category], score]
                self._table[rows] = np.maximum(probabilities[has_category, :, score], 1e-37)

    @property
    def nbytes(self) -> int:
        return self._table.nbytes + self._rows.nbytes

    def compute_likelihood(self, items: Ints, scores: Ints) -> Floats:
        if not self._uses_table:
            return np.empty((len(items), 0))
        rows = self._table.take(self._rows[items, scores], axis=0)
        product: Floats = np.multiply.reduce(rows.astype(float), axis=1)
        return product

    def update_likelihood(self, likelihood: Floats, items: Ints, scores: Ints) -> None:
        if self._uses_table:
            likelihood *= self._table.take(self._rows[items, scores], axis=0)

    def estimate_ability(self, sessions: Sessions) -> tuple[Floats, Floats]:
        items, scores, estimator = sessions.items, sessions.scores, self._estimator
        if not self._uses_table or not sessions.position:
            return estimate(self._items, items, scores, estimator)
        # Adding 1e-280 makes a product that underflowed count as mass at the edge.
        sums = self._weights.dot(sessions.likelihood.T) + 1e-280
        moments = sums / sums[0]
        shift = moments[1]
        variance = moments[2] - shift * shift
        inaccurate_rows = ((variance < 0.8 * self._spacing**2) | (moments[3] >= 1.0)).nonzero()[0]
        theta, se = shift + estimator.prior_mean, np.sqrt(np.abs(variance))
        if len(inaccurate_rows):
            theta[inaccurate_rows], se[inaccurate_rows] = compute_posterior_moments(
                self._items[items[inaccurate_rows]],
                scores[inaccurate_rows],
                estimator.prior_mean,
                estimator.prior_sd,
            )
        if estimator.method == "elo":
            theta, se = estimate_elo(self._items[items], scores, estimator, theta, se)
        if self._has_item_error:
            se = add_item_error(self._items[items], scores, theta, se)
        return theta, se


def _choose_table_layout(pool: Pool, design: Design) -> tuple[int, Ints]:
    """Return the grid's point count and the items to tabulate. A large bank reduces one of them."""
    active, sd = pool.members.members, design.estimator.prior_sd
    items = pool.items[active]
    min_se = float(compute_min_se(pool, design.estimator, design.stop.max_items)[1].min())
    high_steepness = np.sort(items.steepness)[-1 - len(active) // 1000] if pool.size else 1.0
    spacing = min(
        max(min_se, 0.7 * (design.stop.se or 0)), 0.25 * sd, 0.9 * _MAX_LOGIT_STEP / high_steepness
    )
    point_count = int(min(2 * _GRID_HALF_WIDTH * sd / spacing, _MAX_POINTS))
    row_counts = items.max_score + 1
    if point_count * row_counts.sum() <= _MAX_TABLE_CELLS:
        return point_count, active
    if not design.selection.favours_information:
        return max(_MIN_POINTS, min(point_count, _MAX_TABLE_CELLS // (2 * len(active)))), active
    # Such a design rarely selects an item that ranks low on information at every ability.
    ranks = [
        (-items.information(theta)).argsort().argsort()
        for theta in build_prior_grid(design.estimator)
    ]
    order = np.min(ranks, axis=0).argsort(kind="stable")
    cell_counts: Ints = point_count * row_counts[order].cumsum()
    retained: Ints = order[cell_counts <= _MAX_TABLE_CELLS]
    return point_count, active[retained]
