"""The short form of `make faults`: each fault once."""

import pytest

from benchmarks import faults
from tests.harness.faults import FAULTS
from tests.web.lms import PLATFORM_WARNING_FILTER

pytestmark = pytest.mark.filterwarnings(PLATFORM_WARNING_FILTER)


@pytest.mark.parametrize("topology", ["private", "small-disk", "sentinel", "cluster"])
def test_nothing_is_lost_or_doubled(topology):
    names = [name for name, fault in FAULTS.items() if fault.topology == topology]
    checks = faults.run(topology, names, times=1, patient=False)
    assert [check.finding for check in checks if not check.passed] == []
