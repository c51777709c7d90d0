"""What a caller may say about a file, and what a reader says back. Importing this does not load numba."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt

ColumnType = Literal["text", "integer", "real", "decimal", "boolean", "date", "timestamp", "list"]
ExportFormat = Literal["csv", "parquet", "json", "npz", "graphml", "gexf"]
Delimiter = Literal[",", ";", "\t", "|", ":", " "]
Column = Annotated[StrictInt, Field(ge=1)] | str | None

_COLUMN = "by header name, or by position counted from 1"


class ReadOptions(BaseModel):
    """Everything is worked out from the file when left out. An error names the option that is needed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    directed: bool | None = Field(
        None, description="Whether edges run one way. Left out: as the file declares, else by its structure."
    )
    format: str | None = Field(None, description="Such as csv, edgelist, triples or gml. Left out: detected.")
    source_column: Column = Field(None, description=f"The column where edges start, {_COLUMN}.")
    target_column: Column = Field(None, description=f"The column where edges end, {_COLUMN}.")
    weight_column: Column = Field(None, description=f"The column of edge weights, {_COLUMN}.")
    type_column: Column = Field(None, description=f"The column of edge types or relations, {_COLUMN}.")
    name_column: str | None = Field(None, description="The node attribute or column that names the nodes.")
    sheet: str | None = Field(None, description="The sheet of an Excel workbook.")
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    column_types: dict[str, ColumnType] | None = Field(
        None, description="Types of property columns, by name. A text column is never taken as the weight."
    )
    delimiter: Delimiter | None = Field(
        None, description="What separates the columns. A space stands for any run of spaces and tabs."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark in numbers.")
    day_first: bool | None = Field(None, description="Whether the date 01/02/2024 is the 1st of February.")
    encoding: str | None = Field(None, description="The text encoding, such as cp1251 or shift_jis.")
    skip_lines: int = Field(0, ge=0, description="How many lines to ignore at the top of the file.")
    comments: bool | None = Field(None, description="Whether every line starting with # or % is a comment.")
    default_weight: float | None = Field(
        None, allow_inf_nan=False, description="The weight of a row whose weight is empty or NA."
    )


class SkippedRows(BaseModel):
    reason: str
    count: int
    first_line: int


class Reading(BaseModel):
    """How a file was read. Readers fill it in as they decide."""

    format: str
    compression: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    type_column: str | None = None
    node_key_column: str | None = None
    edge_properties: dict[str, str] = Field(default={}, description="The first few, with their types.")
    node_properties: dict[str, str] = Field(default={}, description="The first few, with their types.")
    direction: Literal["directed", "undirected", "unknown"] = "unknown"
    direction_reason: str = ""
    skipped: list[SkippedRows] = []
    notes: list[str] = []

    def note(self, text: str) -> None:
        if len(self.notes) < 8:
            self.notes.append(text)

    def skip(self, reason: str, count: int, first_line: int) -> None:
        self.skipped.append(SkippedRows(reason=reason, count=count, first_line=first_line))
