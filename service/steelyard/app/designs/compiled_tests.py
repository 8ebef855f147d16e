"""A plan is one version of a test on one version of its bank, ready to run."""

from functools import cached_property
from typing import Any, NamedTuple

from steelyard.adaptive import Design, Engine
from steelyard.adaptive.simulation.forecast import forecast_test
from steelyard.app.banks import bank_version, shadow_forms, stored_designs
from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.service import Service
from steelyard.store.banks import designs
from steelyard.store.keys import BankKeys
from steelyard.store.sessions.session_record import Session


class TestVersion(NamedTuple):
    name: str
    version: int
    nbytes: int = 500


class Plan:
    """`design` is the test's design as `DesignSchema` loaded it."""

    def __init__(self, bank: BankVersion, test: dict[str, Any]) -> None:
        self.bank = bank
        self.name: str = test["name"]
        self.version: int = test["version"]
        self.design: dict[str, Any] = stored_designs.get_design(test, bank.pool.size)
        self.practice: bool = self.design["mode"] == "practice"
        self.trial_items: int = self.design["trial_items"]
        self.timing: dict[str, Any] = self.design.get("timing") or {}
        self.engine = Engine(bank.pool, Design.from_dict(self.design, population=bank.population))

    @cached_property
    def forecast(self) -> dict[str, float]:
        return forecast_test(self.engine)

    @property
    def nbytes(self) -> int:
        return int(self.engine.nbytes)


def load(service: Service, keys: BankKeys, bank_digest: str, uid: str, digest: str) -> Plan:
    bank = bank_version.load(service, keys, bank_digest)
    plan: Plan | None = bank.plans.get(digest)
    if plan is not None:
        return plan
    with service.banks.building((keys.tag, bank_digest)):
        if (plan := bank.plans.get(digest)) is None:
            plan = Plan(bank, designs.read_version(service.database, keys, uid, digest))
            if not plan.practice:
                shadow_forms.load_reference_forms(service, keys, plan.engine)
            for name in bank.plans.copy():
                if bank.nbytes + plan.nbytes <= service.banks.budget:
                    break
                bank.plans.pop(name, None)
            bank.plans[digest] = plan
            bank_version.remember(service, bank)
    return plan


def of(service: Service, session: Session) -> Plan:
    """The plan that a session began with."""
    head = session.head
    return load(service, session.keys, head["bank"], head["uid"], head["design"])


def test_of(service: Service, session: Session) -> TestVersion:
    """The name and version of a session's test, without loading its bank."""
    digest = session.head["design"]
    found: TestVersion | None = service.contents.get(digest)
    if found is None:
        test = designs.read_version(service.database, session.keys, session.head["uid"], digest)
        found = service.contents.put(digest, TestVersion(test["name"], test["version"]))
    return found


class _Mode(NamedTuple):
    name: str
    nbytes: int = 200


def is_practice_session(service: Service, session: Session) -> bool:
    """Reads the session's design without loading its bank."""
    head = session.head
    mode: _Mode | None = service.contents.get((__name__, head["design"]))
    if mode is None:
        test = designs.read_version(service.database, session.keys, head["uid"], head["design"])
        mode = service.contents.put((__name__, head["design"]), _Mode(test["design"]["mode"]))
    return mode.name == "practice"
