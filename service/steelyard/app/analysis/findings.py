"""What a bank's last health check found, kept so that one item's part can be read by itself."""

from typing import Any

from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.store.banks import findings as store
from steelyard.store.records import Record


def save(service: Service, bank: BankVersion, health: dict[str, Any]) -> None:
    """Findings are kept for as long as the job's report is."""
    items = {bank.serials[item["id"]]: item for item in health["items"] if item["answers"]}
    overview = {
        "version": bank.version,
        "at": rfc3339(service.clock()),
        "flags": {item["id"]: item["flags"] for item in health["items"] if item["flags"]},
    }
    store.replace_findings(
        service.database, bank.keys, overview, items, service.settings.keep_jobs_for
    )


def overview(service: Service, bank: BankVersion) -> Record | None:
    """The `version` checked, `at` what time, and `flags` by item id."""
    return store.read_finding(service.database, bank.keys, store.OVERVIEW)


def of_item(service: Service, bank: BankVersion, serial: int) -> Record | None:
    return store.read_finding(service.database, bank.keys, str(serial))
