import numpy as np
import pytest

from steelyard.calibration import Choices, DifGroups, check_health
from steelyard.reports import health as report
from tests.calibration.samples import make_items, simulate_fixed_form

MARKUP = "<script>$x$</script>"


@pytest.fixture(scope="module")
def health():
    bank = make_items("rasch", 10)
    responses = simulate_fixed_form([bank[0] | {"a": -1}, *bank[1:]], 300)
    responses.items[0] = bank[0]["id"] = MARKUP
    groups = DifGroups(np.arange(300) % 2, [MARKUP, "b"])
    return check_health(
        responses, bank, groups=groups, choices=Choices(responses.score, [MARKUP, "A"])
    )


def test_report_has_all_sections_and_escapes_labels(health):
    html = report.render_health_report(health, MARKUP)
    assert "<script>" not in html
    assert "<h3>&lt;script&gt;$x$&lt;/script&gt;</h3>" in html
    assert html.count("<img") == 6
    assert "The key is probably wrong" in html


def test_item_curve_plots_expected_and_observed_scores(health):
    item = health["items"][0]
    expected, observed, *_ = report.plot_item_curve(item).axes[0].lines
    assert list(expected.get_ydata()) == [point["expected"] for point in item["curve"]]
    assert list(observed.get_ydata()) == [point["observed"] for point in item["curve"]]


def test_wright_map_counts_all_examinees_and_items(health):
    examinee_axes, item_axes = report.plot_wright_map(health).axes
    assert sum(bar.get_width() for bar in examinee_axes.patches) == 300
    assert sum(bar.get_width() for bars in item_axes.containers for bar in bars) == 10
