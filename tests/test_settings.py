from dataclasses import fields
from pathlib import Path

import pytest

from steelyard.errors import InvalidInput
from steelyard.settings import Settings


def test_each_field_is_read_as_its_type_and_secrets_stay_out_of_its_text():
    settings = Settings.from_environment(
        {
            "STEELYARD_ADMIN_KEY": "hunter2",
            "STEELYARD_ABANDON_AFTER": "1.5",
            "STEELYARD_ALLOW_PRIVATE_DESTINATIONS": "True",
            "STEELYARD_PUBLIC_URL": "https://exam.example/",
            "STEELYARD_JOB_TIMEOUT": "",
        }
    )
    assert settings == Settings(
        admin_key="hunter2",
        abandon_after=1.5,
        allow_private_destinations=True,
        public_url="https://exam.example",
    )
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("STEELYARD_ABANDON_AFTER", "nan"),
        ("STEELYARD_JOB_TIMEOUT", "-1"),
        ("STEELYARD_JOB_TIMEOUT", "1h"),
        ("STEELYARD_ALLOW_PRIVATE_DESTINATIONS", "maybe"),
        ("STEELYARD_PUBLIC_URL", "exam.example"),
    ],
)
def test_a_bad_value_is_refused_by_name(name, text):
    with pytest.raises(InvalidInput, match=name):
        Settings.from_environment({name: text})


def test_every_setting_is_documented():
    manual = (Path(__file__).parents[1] / "docs" / "operations.md").read_text()
    assert [f.name for f in fields(Settings) if f"| `{f.name.upper()}` |" not in manual] == []
