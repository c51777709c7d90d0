"""What a caller may say about tables, and what construction says back. Importing this does not load numba."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_TABLES = 500
# All the nodes times all the node properties, and likewise for edges: each has a slot for every property.
MAX_PROPERTY_CELLS = 1 << 30

Origin = Literal["schema", "caller", "inferred"]


class Shaping(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    keys: dict[str, str | list[str]] = Field({}, description="By table. An empty list numbers the rows.")
    foreign_keys: dict[str, str | None] = Field(
        {}, description='{"Child.Column": "Parent.Column"}, or "Child.A,B": "Parent". Null: it is none.'
    )
    edge_tables: list[str] | dict[str, list[str]] = Field(
        [], description="Tables whose rows are edges; or for each, its source and target columns."
    )


class Wishes(Shaping):
    exclude: list[str] = Field([], description="Each Table or Table.Column to leave out.")


class TableReport(BaseModel):
    table: str
    rows: int
    becomes: Literal["nodes", "edges"]
    count: int = Field(description="The nodes or edges made. A row that lacks an end makes no edge.")
    key: list[str] = Field(description="Empty if the rows are numbered, or are edges that need no key.")
    key_origin: Origin


class ForeignKeyReport(BaseModel):
    column: str
    references: str
    origin: Origin
    reason: str | None
    end: Literal["source", "target"] | None = Field(description="Set in a table whose rows are edges.")
    matched: int
    null: int
    dangling: int = Field(description="Values that no row of the parent has.")
    dangling_example: str | None


class QuestionReport(BaseModel):
    number: int
    question: str
    joins: list[str] | None = Field(None, description="How the model understood it.")
    walk: list[str] | None = Field(None, description="Edge types that pair the same rows as those joins.")
    steps_by_rules: int | None = Field(None, description="Null if the rules alone give no such walk.")
    problem: str | None = None


class ProposalReport(BaseModel):
    proposal: dict[str, Any]
    reason: str = Field(description="The model's.")
    kept: bool
    verdict: str


class Report(BaseModel):
    notes: list[str] = []
    edge_table_candidates: list[str] = Field([], description="Their rows may be better as edges.")
    tables: list[TableReport] = []
    foreign_keys: list[ForeignKeyReport] = []
    files: list[str] = Field([], description="How each file was read.")
    questions: list[QuestionReport] = []
    proposals: list[ProposalReport] = Field([], description="In the order in which they were tried.")


_Name = Annotated[str, Field(min_length=1, max_length=200)]

# For each operation, its forms: the arguments that one needs, and those that it may have.
FORMS: dict[str, list[tuple[str, str]]] = {
    "collapse_node": [("node_type", "new_type"), ("node_type source_edge_type target_edge_type", "new_type")],
    "node_property_to_edge": [
        ("node_type property target_type", "target_property new_type"),
        ("node_type property edge_type", ""),
    ],
    "extract_property_node": [("node_type property", "target_type new_type")],
    "delete": [(chosen, "property") for chosen in ("node_type", "edge_type", "nodes", "edge_ids")],
    "reverse_edges": [("edge_type", ""), ("edge_ids", "")],
    "rename_type": [("node_type new_type", ""), ("edge_type new_type", "")],
}


def usage(op: str) -> str:
    forms = ([*needed.split(), *(f"[{name}]" for name in optional.split())] for needed, optional in FORMS[op])
    return "; or ".join(map(", ".join, forms))


class Operation(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    op: Literal[
        "collapse_node",
        "node_property_to_edge",
        "extract_property_node",
        "delete",
        "reverse_edges",
        "rename_type",
    ]
    node_type: _Name | None = None
    edge_type: _Name | None = None
    property: str | None = None
    new_type: _Name | None = None
    target_type: _Name | None = None
    target_property: str | None = None
    source_edge_type: _Name | None = None
    target_edge_type: _Name | None = None
    nodes: list[str] | None = None
    edge_ids: list[Annotated[int, Field(ge=0, le=2**53)]] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = {name for name, value in self if value not in (None, []) and name != "op"}
        if not any(given - {*optional.split()} == {*needed.split()} for needed, optional in FORMS[self.op]):
            raise ValueError(f"{self.op} takes {usage(self.op)}")
        return self


class Proposal(Shaping):
    reason: str = ""
    operations: list[Operation] = Field([], max_length=10)

    def changes(self) -> dict[str, Any]:
        return self.model_dump(exclude={"reason"}, exclude_defaults=True)
