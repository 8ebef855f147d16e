"""Item selection criteria, and the ranker for each."""

from collections.abc import Callable

import numpy as np

from steelyard.adaptive.design import Design
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.selection.rankers import (
    PENALTY,
    InformationRanker,
    LocationRanker,
    Ranker,
    Shortlist,
    StratifiedRanker,
)
from steelyard.adaptive.sessions import Sessions, take_by_row
from steelyard.irt import Estimator, Items
from steelyard.irt.arrays import Floats, Ints
from steelyard.irt.posterior import compute_pattern_log_likelihood, iterate_row_blocks

INTEGRATED_CRITERIA = (
    "posterior_information",
    "likelihood_information",
    "posterior_variance",
    "kl",
    "posterior_kl",
)
_POINT_COUNT = 61
_SMALL_BANK_SIZE = 500
# Offsets from the target theta, in SDs of the weight function, at which candidates are listed.
_SEARCH_OFFSETS = np.array([0.0, -0.6, 0.6, -1.5, 1.5])


def build_ranker(pool: Pool, design: Design, depth: int) -> Ranker:
    """Build the ranker for the design's criterion. `depth` is the maximum initial search width."""
    selection, items = design.selection, pool.items
    if selection.target_success is not None:
        return _build_location_ranker(
            pool, _find_theta_for_success_rate(items, selection.target_success)
        )
    if selection.criterion == "difficulty":
        return _build_location_ranker(pool, items.b)
    if selection.criterion == "a_stratified":
        length = min(design.stop.max_items, pool.size)
        return StratifiedRanker(items, pool.units, selection.strata, length)
    if selection.criterion in INTEGRATED_CRITERIA:
        criterion = IntegratedCriterion(pool, design.estimator, selection.criterion)
        index = InformationRanker(items, pool.members.members, design.estimator.bounds, depth)
        return ShortlistRanker(pool, index, criterion.build_cost_model, criterion.nbytes)
    return build_information_ranker(pool, design.estimator, depth)


def build_information_ranker(pool: Pool, estimator: Estimator, depth: int) -> Ranker:
    active = pool.items[pool.members.members]
    has_common_slope = (active.max_score == 1).all() and np.ptp(active.a) == 0
    if has_common_slope and not active.c.any() and (active.d == 1).all() and not pool.has_testlets:
        return _build_location_ranker(pool, pool.items.b)
    index = InformationRanker(pool.items, pool.members.members, estimator.bounds, depth)
    if not pool.has_testlets:
        return index

    def build_cost_model(_: Sessions, target_theta: Floats) -> CostModel:
        spread = np.zeros(len(target_theta))
        return spread, lambda items: -pool.items[items].information(target_theta[:, None])

    return ShortlistRanker(pool, index, build_cost_model, 0)


def _build_location_ranker(pool: Pool, locations: Floats) -> LocationRanker:
    """Build a LocationRanker. A testlet's location is the mean of its items' `locations`."""
    active = pool.members.members
    sums = np.bincount(pool.first_item_index[active], locations[active], len(pool))
    return LocationRanker(
        len(pool), pool.units, sums[pool.units] / pool.members.get_sizes()[pool.units]
    )


def _find_theta_for_success_rate(items: Items, success_rate: float) -> Floats:
    """Find by bisection the theta at which each expected score is `success_rate * max_score`."""
    theta, step = items.b.copy(), 4.0 / items.a + 2.0 * (items.max_score > 1)
    target_score = success_rate * items.max_score
    for _ in range(24):
        theta += step * np.sign(target_score - items.compute_expected_score(theta))
        step /= 2
    return theta


# The spread of the search around each target theta, and a function from items to their costs.
CostModel = tuple[Floats, Callable[[Ints], Floats]]


class ShortlistRanker:
    """Ranks by a criterion that has no index. A testlet's cost is the mean of its items' costs.

    It evaluates all of a small bank, or else the most informative items near the target theta.
    """

    def __init__(
        self,
        pool: Pool,
        index: InformationRanker,
        build_cost_model: Callable[[Sessions, Floats], CostModel],
        model_bytes: int,
    ) -> None:
        self._pool, self._index, self._build_cost_model = pool, index, build_cost_model
        self.nbytes = index.nbytes + model_bytes

    def rank_items(self, sessions: Sessions, target_theta: Floats, width: int) -> Shortlist:
        pool = self._pool
        spread, compute_costs = self._build_cost_model(sessions, target_theta)
        is_exhaustive = pool.size <= _SMALL_BANK_SIZE or width >= min(
            len(pool.units), 2 * _SMALL_BANK_SIZE
        )
        if is_exhaustive:
            units = pool.units[None].repeat(len(target_theta), axis=0)
        else:
            search_thetas = (target_theta[:, None] + spread[:, None] * _SEARCH_OFFSETS).ravel()
            units = pool.first_item_index[
                self._index.list_items(search_thetas, width).reshape(len(target_theta), -1)
            ]
            units.sort(axis=1)
        costs = (
            self._compute_mean_costs(units, compute_costs)
            if pool.has_testlets
            else compute_costs(units)
        )
        costs[:, 1:][units[:, 1:] == units[:, :-1]] = np.inf
        if not pool.has_testlets:
            self._index.break_ties(sessions, units)
        return Shortlist(units, costs, np.inf if is_exhaustive else PENALTY / 2)

    def _compute_mean_costs(self, units: Ints, compute_costs: Callable[[Ints], Floats]) -> Floats:
        distinct, inverse = np.unique(units, return_inverse=True)
        owners, members = self._pool.members.expand_rows(distinct)
        sizes = np.bincount(owners)
        sums = np.add.reduceat(compute_costs(members[None]), sizes.cumsum() - sizes, axis=1)
        return take_by_row(sums / sizes, inverse.reshape(units.shape))


class IntegratedCriterion:
    """Criteria that weight abilities t by the likelihood L(t), or by L(t) times the prior.

    - information: the weighted mean of I(t) (van der Linden, 1998; Veerkamp and Berger, 1997)
    - kl: the weighted mean of the sum over scores k of P_k(t0) log(P_k(t0) / P_k(t))
    - posterior_variance: the sum over k of P_k(t0) Var(t | responses, k), which is minimized

    t0 is the target theta. These are catR's definitions, on 61 points by the trapezoid rule.
    """

    def __init__(self, pool: Pool, estimator: Estimator, criterion: str) -> None:
        self._items, self._estimator, self._criterion = pool.items, estimator, criterion
        self._grid, self._spacing = np.linspace(*estimator.bounds, _POINT_COUNT, retstep=True)
        self._uses_information = criterion.endswith("information")
        layers = 1 if self._uses_information else pool.items.categories
        self._table = np.empty((len(pool), layers, _POINT_COUNT), np.float32)
        for chunk in iterate_row_blocks(len(pool), _POINT_COUNT):
            items = pool.items[chunk, None]
            if self._uses_information:
                self._table[chunk, 0] = items.information(self._grid)
            else:
                probabilities = np.maximum(items.probabilities(self._grid), 1e-37).swapaxes(1, 2)
                self._table[chunk] = (
                    np.log(probabilities) if criterion.endswith("kl") else probabilities
                )
        self.nbytes = self._table.nbytes

    def build_cost_model(self, sessions: Sessions, target_theta: Floats) -> CostModel:
        weights = self._compute_weights(sessions)
        offsets = self._grid - target_theta[:, None]
        spread = np.sqrt(np.vecdot(weights, offsets**2) - np.vecdot(weights, offsets) ** 2 + 1e-12)
        # The grid cannot resolve a narrower weight function; the criterion is then information.
        narrow_rows = np.flatnonzero(spread < 0.6 * self._spacing)

        def compute_costs(items: Ints) -> Floats:
            items = np.broadcast_to(items, (len(target_theta), items.shape[1]))
            # Rounding to float32 makes the order of tied items independent of the batch size.
            costs = (
                self._compute_costs(items, target_theta, weights, offsets)
                .astype(np.float32)
                .astype(float)
            )
            if len(narrow_rows):
                costs[narrow_rows] = -self._items[items[narrow_rows]].information(
                    target_theta[narrow_rows, None]
                )
            return costs

        return spread, compute_costs

    def _compute_weights(self, sessions: Sessions) -> Floats:
        grid, estimator = self._grid, self._estimator
        points = np.broadcast_to(grid, (len(sessions), _POINT_COUNT))
        density = compute_pattern_log_likelihood(
            self._items[sessions.items], sessions.scores, points
        )
        if self._criterion.startswith("posterior"):
            mean = np.where(np.isnan(sessions.starts), estimator.prior_mean, sessions.starts)
            density -= ((grid - mean[:, None]) / estimator.prior_sd) ** 2 / 2
        weights = np.exp(density - density.max(axis=1, keepdims=True))
        weights[:, :: _POINT_COUNT - 1] /= 2
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _compute_costs(
        self, items: Ints, target_theta: Floats, weights: Floats, offsets: Floats
    ) -> Floats:
        distinct, inverse = np.unique(items, return_inverse=True)
        inverse = inverse.reshape(items.shape)
        table = self._table.take(distinct, axis=0).astype(float)

        def integrate_table(weight: Floats) -> Floats:
            layers = [take_by_row(weight @ table[:, k].T, inverse) for k in range(table.shape[1])]
            return np.array(layers)

        if self._uses_information:
            return np.asarray(-integrate_table(weights)[0])
        probabilities = np.moveaxis(self._items[items].probabilities(target_theta[:, None]), -1, 0)
        if self._criterion.endswith("kl"):
            terms = integrate_table(weights) - np.log(np.maximum(probabilities, 1e-37))
        else:
            mass = integrate_table(weights)
            terms = (
                integrate_table(weights * offsets**2) / mass
                - (integrate_table(weights * offsets) / mass) ** 2
            )
        return np.asarray((probabilities * terms).sum(axis=0))
