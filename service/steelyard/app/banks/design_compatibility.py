"""Keeps a bank edit from leaving a test that can no longer meet its rules."""

from collections.abc import Iterator, Sequence
from typing import Any

from steelyard.adaptive import Design, Engine, Pool
from steelyard.app.banks import shadow_forms, stored_designs
from steelyard.app.banks.bank_version import BankVersion, Item, pool_of, population_of
from steelyard.app.service import Service
from steelyard.errors import Conflict, InvalidInput
from steelyard.irt import Estimator
from steelyard.store.banks import designs

# A cap that can no longer be met is counted as breaches; it does not stop a test.
_NO_CAPS = {"max_exposure": 1, "range_exposure": None}
_SHAPE = ("status", "tags", "enemies", "set")


def refuse_if_broken(
    service: Service, bank: BankVersion, entries: Sequence[Item], settings: dict[str, Any]
) -> None:
    """Check the rules and cuts of the tests that follow this bank."""
    reshaped, pool = _reshapes(bank.entries, entries), None
    for name, design in _iterate_following_tests(service, bank):
        parsed = Design.from_dict(design)
        if not (_has_far_cuts(parsed) or (reshaped and _depends_on_shape(parsed, entries))):
            continue
        pool = pool or pool_of(entries, settings)
        error = _find_error(_build_engine(service, bank, pool, design, settings))
        # A withdrawal may have broken it already, which is no reason to refuse other edits.
        if error and not _find_error(
            _build_engine(service, bank, bank.pool, design, bank.settings)
        ):
            raise Conflict(
                f"This change would break the test {name!r}: {error} Change that test first, or "
                "pin it to the present bank_version."
            )


def store_reference_forms(
    service: Service, bank: BankVersion, entries: Sequence[Item], settings: dict[str, Any]
) -> None:
    """Assemble the forms for the bank's next version now, so that no examinee waits for them."""
    if len(entries) == len(bank.entries) and not _reshapes(bank.entries, entries):
        return
    pool, has_links = None, any("set" in item or "enemies" in item for item in entries)
    for _, design in _iterate_following_tests(service, bank):
        if has_links or design.get("content"):
            pool = pool or pool_of(entries, settings)
            _build_engine(service, bank, pool, design, settings)


def _iterate_following_tests(
    service: Service, bank: BankVersion
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and design of each scored test that uses the bank's newest version."""
    for name, test in designs.read_test_index(service.database, bank.tenant).items():
        if test["tag"] == bank.keys.tag and not test["pinned"]:
            stored = designs.read_version(service.database, bank.keys, test["uid"], test["digest"])
            if (design := stored_designs.get_design(stored))["mode"] != "practice":
                yield name, design


def _has_far_cuts(design: Design) -> bool:
    """Whether a cut is in range only thanks to the bank's difficulties or its population."""
    (low, high), report = Estimator().bounds, design.report
    return any(not low < cut <= high for cut in report.band_cuts + report.deciding_cuts)


def _depends_on_shape(design: Design, entries: Sequence[Item]) -> bool:
    """A bank that merely shrinks is let through: its short sessions are marked incomplete."""
    if design.content or design.selection.opening_items:
        return True
    active = (item for item in entries if item.get("status", "active") == "active")
    return design.stop.min_items > 1 and any("set" in item or "enemies" in item for item in active)


def _reshapes(old: Sequence[Item], new: Sequence[Item]) -> bool:
    return any("set" in item or "enemies" in item for item in new[len(old) :]) or any(
        before is not after and any(before.get(field) != after.get(field) for field in _SHAPE)
        for before, after in zip(old, new, strict=False)
    )


def _build_engine(
    service: Service,
    bank: BankVersion,
    pool: Pool,
    design: dict[str, Any],
    settings: dict[str, Any],
) -> Engine:
    uncapped = {**design, "selection": {**design["selection"], **_NO_CAPS}}
    engine = Engine(pool, Design.from_dict(uncapped, population=population_of(settings)))
    shadow_forms.load_reference_forms(service, bank.keys, engine)
    return engine


def _find_error(engine: Engine) -> InvalidInput | None:
    try:
        engine.check()
    except InvalidInput as error:
        return error
    return None
