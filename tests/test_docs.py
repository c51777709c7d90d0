import json
import re
from pathlib import Path

from graphray.reference import reference
from runtime.config import Settings
from runtime.tenancy.quotas import Quotas
from runtime.tools.catalog import CATALOG, catalog_for, listed
from serve_app.mcp.listing import describe

DOCS = Path(__file__).parents[1] / "docs"
README = DOCS.parent / "README.md"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def links(page):
    """Each as the file and the anchor."""
    found = re.findall(r'(?:\]\(|src=")([^\s)"]+)', re.sub("`[^`\n]*`", "", prose(page)))
    local = [link.partition("#") for link in found if "://" not in link]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in local]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links(README)} == set()


def test_the_tool_reference_is_current():
    assert (DOCS / "tools.md").read_text() == reference(), "run: python -m graphray.reference > docs/tools.md"


def test_every_setting_and_quota_is_documented():
    text = (DOCS / "operations.md").read_text().lower()
    assert [name for name in (*Settings.model_fields, *Quotas.model_fields) if f"`{name}`" not in text] == []


def test_the_tool_list_fits_a_models_context():
    def described(backend):
        fields = {"name", "description", "input_schema"}
        return [
            describe(tool).model_dump(include=fields, by_alias=True) for tool in listed(catalog_for(backend))
        ]

    assert len(json.dumps(described("local"))) < 64 * 1024
    assert len(json.dumps(described("nebula"), separators=(",", ":"))) < 64_000


def test_every_listed_array_says_what_it_holds():
    def check(schema):
        assert schema.get("type") != "array" or "items" in schema, schema
        return schema

    for tool in listed(catalog_for("nebula")):
        json.loads(json.dumps(tool.input_schema), object_hook=check)


def test_the_tool_list_keeps_every_argument_with_its_type_and_choices():
    def shape(schema):
        inner = {name: shape(field) for name, field in schema.get("properties", {}).items()}
        parts = [shape(part) for part in (*schema.get("anyOf", ()), schema.get("items")) if part is not None]
        return [schema.get(key) for key in ("type", "enum", "const", "required")], inner, parts

    for tool in listed(CATALOG):
        assert shape(tool.input_schema) == shape(tool.full_input_schema), tool.name
