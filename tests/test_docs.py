import json
from pathlib import Path

from graphray.reference import reference
from runtime.config import Settings
from runtime.tenancy.quotas import Quotas
from runtime.tools.catalog import CATALOG, listed

DOCS = Path(__file__).parents[1] / "docs"


def test_the_tool_reference_is_current():
    assert (DOCS / "tools.md").read_text() == reference(), "run: python -m graphray.reference > docs/tools.md"


def test_every_setting_and_quota_is_documented():
    text = (DOCS / "operations.md").read_text().lower()
    assert [name for name in (*Settings.model_fields, *Quotas.model_fields) if f"`{name}`" not in text] == []


def test_the_tool_list_fits_a_models_context():
    described = [(tool.name, tool.description, tool.input_schema) for tool in listed(CATALOG)]
    assert len(json.dumps(described, separators=(",", ":"))) < 64_000
