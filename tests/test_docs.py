import json
from pathlib import Path

from graphray.reference import reference
from runtime.config import Settings
from runtime.tenancy.quotas import Quotas
from runtime.tools.catalog import CATALOG, listed
from serve_app.mcp.listing import describe

DOCS = Path(__file__).parents[1] / "docs"


def test_the_tool_reference_is_current():
    assert (DOCS / "tools.md").read_text() == reference(), "run: python -m graphray.reference > docs/tools.md"


def test_every_setting_and_quota_is_documented():
    text = (DOCS / "operations.md").read_text().lower()
    assert [name for name in (*Settings.model_fields, *Quotas.model_fields) if f"`{name}`" not in text] == []


def test_the_tool_list_fits_a_models_context():
    described = [(tool.name, tool.description, tool.input_schema) for tool in map(describe, listed(CATALOG))]
    assert len(json.dumps(described, separators=(",", ":"))) < 64_000


def test_the_tool_list_keeps_every_argument_with_its_type_and_choices():
    def shape(schema):
        inner = {name: shape(field) for name, field in schema.get("properties", {}).items()}
        parts = [shape(part) for part in (*schema.get("anyOf", ()), schema.get("items")) if part is not None]
        return [schema.get(key) for key in ("type", "enum", "const", "required")], inner, parts

    for tool in listed(CATALOG):
        assert shape(tool.input_schema) == shape(tool.full_input_schema), tool.name
