"""The shape of an `analysis_report.v2`. Its text is plain, and holds users' names as they are."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Metric(_Part):
    label: str
    value: bool | int | float | str


class Chart(_Part):
    type: Literal["bar", "histogram"]
    title: str
    labels: list[str] | list[float] = Field(description="Of the bars; for a histogram, its columns' bounds.")
    values: list[int | float]
    colors: list[str] = Field([], exclude=True)


class ReportTable(_Part):
    title: str
    columns: list[str]
    rows: list[list[Any]]
    total: int = Field(description="How many rows there are in all.")


class Section(_Part):
    title: str
    result_id: str
    metrics: list[Metric] = []
    charts: list[Chart] = []
    tables: list[ReportTable] = []
    insights: list[str] = []
    limitations: list[str] = []


class DataSource(_Part):
    result_id: str
    tool: str
    arguments: dict[str, Any]
    graph_version: int
    direction: str
    weights: str
    parallel_edges: str
    exactness: str
    scope: str


class Report(_Part):
    version: Literal["analysis_report.v2"] = "analysis_report.v2"
    id: str
    intent: str
    title: str
    analysis_goal: str
    summary: str
    sections: list[Section]
    data_sources: list[DataSource]
    limitations: list[str] = Field(description="Those of every section, each once.")
