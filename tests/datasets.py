"""Real data that may not be copied into the project, found through STEELYARD_DATASETS."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATASETS = Path(os.environ.get("STEELYARD_DATASETS", ROOT.parent / "shared" / "data"))


def dataset(name):
    path = DATASETS / name
    if not path.exists():
        pytest.skip(f"{name} is not under STEELYARD_DATASETS ({DATASETS})")
    return path
