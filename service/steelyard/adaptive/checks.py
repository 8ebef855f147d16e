"""Validation, when a test is defined, that its design is feasible with its item bank."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from steelyard.adaptive.design import Design
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.precision import compute_min_length
from steelyard.adaptive.selection.assembly import (
    AssemblyConstraints,
    FormAssembler,
    SolverLimitError,
)
from steelyard.adaptive.selection.blueprint import Blueprint
from steelyard.adaptive.selection.selector import Selector
from steelyard.errors import FieldError, InvalidInput
from steelyard.irt.arrays import Bools, Ints

_MAX_LISTED_NAMES = 12


def check_design(pool: Pool, design: Design, selector: Selector | None) -> None:
    if selector is None:
        raise InvalidInput.at("/bank", "The bank has no active item.")
    errors = [
        *_find_unknown_names(pool, design),
        *_find_enemy_conflicts(pool, selector.opening_items),
    ]
    errors += _find_cuts_out_of_range(pool, design)
    if (opening_count := len(selector.opening_items)) > design.stop.max_items:
        detail = f"{opening_count} opening items exceed max_items, {design.stop.max_items}."
        errors.append(FieldError("/selection/opening_items", detail))
    if (min_items := design.stop.get_guaranteed_length(pool.size)) > pool.size:
        detail = f"min_items is {min_items}, but the bank has only {pool.size} active items."
        errors.append(FieldError("/stop/min_items", detail))
    blueprint = selector.blueprint
    if not errors and blueprint is not None:
        try:
            errors = list(_find_count_conflicts(blueprint, design)) or list(
                _find_assembly_conflicts(blueprint, design, selector)
            )
        except SolverLimitError:
            detail = (
                f"No test that meets all {len(blueprint.names)} content rules was found within the "
                "search limit. Widen some rules' min and max, remove a tag's rules, or add items."
            )
            errors = [FieldError("/content", detail)]
    errors = errors or list(_find_infeasible_caps(pool, design, selector))
    if errors:
        suffix = f" ({len(errors) - 1} more listed)" if len(errors) > 1 else ""
        raise InvalidInput(errors[0].detail + suffix, errors)


def _find_unknown_names(pool: Pool, design: Design) -> Iterator[FieldError]:
    def build_unknown_tag_error(pointer: str, name: str) -> FieldError:
        tags_hint = (
            f"Its tags are {_format_name_list(list(pool.tags))}."
            if pool.tags
            else "It has no tags."
        )
        return FieldError(pointer, f"No item of the bank has the tag {name!r}. {tags_hint}")

    for index, rule in enumerate(design.content):
        if rule.tag not in pool.tags:
            yield build_unknown_tag_error(f"/content/{index}/tag", rule.tag)
        elif rule.value not in (values := pool.tags[rule.tag].value_codes):
            detail = f"No item has {rule}. The tag's values are {_format_name_list(list(values))}."
            yield FieldError(f"/content/{index}/value", detail)
    for index, name in enumerate(design.report.subscores):
        if name not in pool.tags:
            yield build_unknown_tag_error(f"/report/subscores/{index}", name)
    for index, name in enumerate(design.selection.opening_items):
        if name not in pool.index or not pool.active[pool.index[name]]:
            detail = f"The bank has no active item {name!r}."
            yield FieldError(f"/selection/opening_items/{index}", detail)


def _find_enemy_conflicts(pool: Pool, opening_items: Ints) -> Iterator[FieldError]:
    """Yield an error for each enemy pair within one testlet or within the opening items."""
    items, enemy_items = pool.enemies.expand_rows(np.arange(len(pool)))
    for pointer, location, is_conflict in (
        ("/bank", "in one set", pool.first_item_index[items] == pool.first_item_index[enemy_items]),
        (
            "/selection/opening_items",
            "opening items",
            np.isin([items, enemy_items], opening_items).all(axis=0),
        ),
    ):
        for index in np.flatnonzero(is_conflict & (items < enemy_items))[:_MAX_LISTED_NAMES]:
            names = f"{pool.ids[items[index]]!r} and {pool.ids[enemy_items[index]]!r}"
            yield FieldError(pointer, f"The items {names} are enemies, but are both {location}.")


def _find_cuts_out_of_range(pool: Pool, design: Design) -> Iterator[FieldError]:
    """Yield an error for each cut outside the range of the final estimator."""
    estimator, report = design.final_estimator, design.report
    if estimator.method in ("eap", "elo"):
        return
    low, high = estimator.compute_search_range(pool.items)
    cuts = {f"/report/bands/{index}/from": cut for index, cut in enumerate(report.band_cuts, 1)}
    for pointer, cut in {**cuts, "/report/cut": report.cut}.items():
        if cut is not None and not low < cut <= high:
            yield FieldError(
                pointer,
                f"No score can fall {'above' if cut > high else 'below'} the cut at {cut:g}: on "
                f"this bank, {estimator.method} gives {low:g} to {high:g} logits. Give the cut in "
                "logits, add items near it, or state the bank's population.",
            )


def _compute_required_length(blueprint: Blueprint, design: Design) -> int:
    """Return the length that the constraints must allow. A small bank may be exhausted earlier."""
    stop, size = design.stop, blueprint.pool.size
    has_shares = not np.isnan(blueprint.shares).all()
    if has_shares or (not stop.may_end_early and stop.max_items <= size):
        return blueprint.planned_length
    return stop.get_guaranteed_length(size)


def _find_count_conflicts(blueprint: Blueprint, design: Design) -> Iterator[FieldError]:
    length = blueprint.planned_length
    for rule_index, (low, high) in enumerate(zip(blueprint.low, blueprint.high, strict=True)):
        pointer, name = _describe_rule(blueprint, design, rule_index)
        requirement = f"The rule for {name} needs {low:.0f} of a test's {length} items"
        if low > blueprint.supply[rule_index]:
            yield FieldError(
                pointer, f"{requirement}, but the bank has {blueprint.supply[rule_index]:.0f}."
            )
        elif low > high:
            yield FieldError(pointer, f"{requirement}, but at most {high:.0f} are allowed.")
    required = _compute_required_length(blueprint, design)
    for tag_index, tag in enumerate(blueprint.tags):
        rules = np.flatnonzero(blueprint.tag_of == tag_index)
        names = _format_name_list([blueprint.names[rule_index][1] for rule_index in rules])
        pointer = _describe_rule(blueprint, design, rules[-1])[0]
        if len(rules) > 1 and (total := blueprint.low[rules].sum()) > length:
            detail = f"need {total:.0f} items in all, but a test has at most {length}."
            yield FieldError(pointer, f"The rules for {tag} = {names} {detail}")
        if (capacity := blueprint.compute_capacity(tag_index)) < required:
            detail = f"allow {capacity:.0f} items of this bank in all, but a test needs {required}."
            yield FieldError(pointer, f"The rules for {tag} = {names} {detail}")


def _find_assembly_conflicts(
    blueprint: Blueprint, design: Design, selector: Selector
) -> Iterator[FieldError]:
    """Assemble a form. If that is infeasible, report a minimal set of conflicting constraints."""
    pool, opening_items = blueprint.pool, selector.opening_items
    if (
        selector.shadow is None
        and not len(opening_items)
        and blueprint.low.sum() <= blueprint.length
    ):
        return
    length = _compute_required_length(blueprint, design)
    if selector.shadow is not None and selector.shadow.reference.length >= length:
        return
    assembler = selector.shadow.assembler if selector.shadow else FormAssembler(blueprint)
    opening_counts = blueprint.count_items(
        opening_items[None], np.zeros((1, len(opening_items)), int)
    )[0]
    excluded_items = np.concatenate(
        [opening_items, pool.first_item_index[pool.enemies.expand_rows(opening_items)[1]]]
    )
    units = np.setdiff1d(pool.units, excluded_items)

    def is_feasible(enforced: Bools, length: int) -> bool:
        low = np.where(enforced, blueprint.low - opening_counts, 0)
        high = np.where(enforced, blueprint.high - opening_counts, np.inf)
        min_length, max_length = (
            length - len(opening_items),
            blueprint.planned_length - len(opening_items),
        )
        if min_length <= 0 and (low <= 0).all() and (high >= 0).all():
            return True
        return assembler.is_feasible(units, AssemblyConstraints(low, high, min_length, max_length))

    enforced = np.ones(len(blueprint.names), bool)
    if is_feasible(enforced, length):
        return
    restrictions = {
        "enemies": bool(pool.enemies),
        "sets": pool.has_testlets,
        "opening items": len(opening_items),
    }
    restriction_names = " and ".join(name for name, present in restrictions.items() if present)

    def format_infeasibility(length: int, requirement: str) -> str:
        size = (
            f"{length}"
            if length == blueprint.planned_length
            else f"{length} to {blueprint.planned_length}"
        )
        detail = f"No test of {size} items from this bank can meet {requirement}"
        return detail + (f", given the {restriction_names}." if restriction_names else ".")

    if not is_feasible(~enforced, length):
        # Testlets or enemies alone limit the length, so no content constraint is the cause.
        length = design.stop.get_guaranteed_length(pool.size)
        if not is_feasible(~enforced, 1):
            detail = f"Every set has more items than max_items, {design.stop.max_items}."
            yield FieldError("/stop/max_items", detail)
            return
        if not is_feasible(~enforced, length):
            hint = " Lower min_items, or raise max_items to an attainable length."
            yield FieldError("/stop/min_items", format_infeasibility(length, "min_items") + hint)
            return
        if np.isnan(blueprint.shares).all() and is_feasible(enforced, length):
            return
        length = length if not is_feasible(enforced, length) else blueprint.planned_length
    # At the solver's limit, the `enforced` constraints still conflict, but may not be minimal.
    with suppress(SolverLimitError):
        for rule_index in range(len(enforced)):
            enforced[rule_index] = is_feasible(
                enforced & (np.arange(len(enforced)) != rule_index), length
            )
    conflicting_rules = [
        _describe_rule(blueprint, design, rule_index) for rule_index in np.flatnonzero(enforced)
    ]
    names = " together with ".join(name for _, name in conflicting_rules) or "the shares"
    for pointer in [pointer for pointer, _ in conflicting_rules] or ["/content"]:
        yield FieldError(pointer, format_infeasibility(length, f"the rule for {names}"))


def _find_infeasible_caps(pool: Pool, design: Design, selector: Selector) -> Iterator[FieldError]:
    """Check the exposure caps: a cap c on n items supplies c * n items per test.

    Opening items are exempt from the cap.
    """
    selection, opening_items, blueprint = (
        design.selection,
        selector.opening_items,
        selector.blueprint,
    )
    length = compute_min_length(pool, design)
    requirements = [
        (
            "",
            pool.size - len(opening_items),
            min(length, blueprint.length if blueprint else length) - len(opening_items),
        )
    ]
    if blueprint is not None:
        opening_counts = blueprint.count_items(
            opening_items[None], np.zeros((1, len(opening_items)), int)
        )[0]
        low = blueprint.compute_bounds(np.array([length]))[0][0]
        for rule_index in range(len(low)):
            scope = f" with {_describe_rule(blueprint, design, rule_index)[1]}"
            requirements.append(
                (
                    scope,
                    int(blueprint.supply[rule_index] - opening_counts[rule_index]),
                    int(low[rule_index] - opening_counts[rule_index]),
                )
            )
    caps = {
        "/selection/max_exposure": selection.max_exposure,
        "/selection/range_exposure/max": selection.range_exposure and selection.range_exposure.max,
    }
    is_length_set_by_se = design.stop.may_end_early and length > design.stop.min_items
    reason = f" to reach stop.se {design.stop.se}" if is_length_set_by_se else ""
    for pointer, cap in caps.items():
        for scope, supply, required in requirements:
            if cap and cap * supply < required - 1e-9:
                min_cap = np.ceil(1000 * required / supply) / 1000
                yield FieldError(
                    pointer,
                    f"An exposure cap of {cap:g} cannot be met: {supply} items{scope} x {cap:g} = "
                    f"{cap * supply:g} items per test, but a test needs at least "
                    f"{required}{reason}. Raise the cap to {required} / {supply} = "
                    f"{min_cap:g} or more, or add items.",
                )


def _describe_rule(
    blueprint: Blueprint, design: Design, rule_index: int | np.integer
) -> tuple[str, str]:
    """Return the JSON pointer and the name of the constraint at `rule_index`."""
    index = [(rule.tag, rule.value) for rule in design.content].index(blueprint.names[rule_index])
    return f"/content/{index}", str(design.content[index])


def _format_name_list(names: list[str]) -> str:
    suffix = f" and {len(names) - _MAX_LISTED_NAMES} more" if len(names) > _MAX_LISTED_NAMES else ""
    return ", ".join(map(repr, names[:_MAX_LISTED_NAMES])) + suffix
