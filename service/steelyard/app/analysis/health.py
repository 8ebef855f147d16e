"""Checking a bank against its own log, as a job."""

from typing import Any

from steelyard.app import jobs
from steelyard.app.analysis import calibrations, findings
from steelyard.app.banks import bank_queries
from steelyard.app.service import Service


def submit(service: Service, tenant: str, name: str, asked: dict[str, Any]) -> dict[str, Any]:
    calibrations.check_tests(service, bank_queries.get(service, tenant, name), asked)
    return jobs.submit(service, tenant, "health", {**asked, "bank": name})


def job(
    service: Service, tenant: str, asked: dict[str, Any], progress: jobs.Progress
) -> dict[str, Any]:
    from steelyard.app.analysis.response_data import read_log
    from steelyard.calibration import Population, check_health, convert_to_logistic_metric
    from steelyard.reports.health import render_health_report

    bank = bank_queries.get(service, tenant, asked["bank"])
    log = read_log(service, bank, asked, lambda done: progress(0.3 * done))
    health = check_health(
        log.answers,
        convert_to_logistic_metric(log.items, bank.settings.get("metric", 1.0)),
        population=Population(*bank.population),
        groups=log.groups,
        choices=log.choices,
        progress=lambda done: progress(0.3 + 0.6 * done),
    )
    health["warnings"] += log.notes
    findings.save(service, bank, health)
    html = render_health_report(health, f"Health of {bank.name}, version {bank.version}")
    return {"bank": bank.name, "version": bank.version, **health, "report_html": html}
