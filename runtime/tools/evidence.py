"""What an answer supports, so that it can be cited."""

from typing import Literal

from pydantic import BaseModel, Field

from runtime.tools.declaration import Result

Exactness = Literal["exact", "approximate", "bounded"]
WeightMeaning = Literal["cost", "capacity", "strength", "none"]


class Convergence(BaseModel):
    converged: bool
    iterations: int
    error_bound: float | None = Field(None, description="On the sum of all the scores' errors, where proven.")
    residual: float | None = Field(
        None,
        description="Of an eigenvector, relative to its eigenvalue.",
        exclude_if=lambda value: value is None,
    )


class Evidence(BaseModel):
    graph_version: int | None = Field(description="Null for a set of graphs.")
    direction: Literal["directed", "undirected"] = Field(description="How the edges were followed.")
    weights: WeightMeaning = Field("none", description="What the weights were taken to mean, if used.")
    parallel_edges: str = "native"
    exactness: Exactness = "exact"
    scope: str = "whole graph"
    convergence: Convergence | None = Field(None, exclude_if=lambda value: value is None)
    notes: list[str] = []
    elapsed_ms: float = 0
    cached: bool = False


class Evidenced(Result):
    evidence: Evidence
