"""A model comparison as table rows, for the terminal and the report page."""

from typing import Any

COMPARISON_COLUMNS = ("model", "parameters", "log-likelihood", "AIC", "outcome")


def format_comparison_row(fit: dict[str, Any]) -> list[Any]:
    outcome = "selected" if fit["selected"] else fit.get("detail", "")
    return [fit["model"], fit["parameters"], fit["log_likelihood"], fit["aic"], outcome]
