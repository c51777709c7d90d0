"""Scores for nodes."""

import math
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from graph_kernels.graph.projection import Direction
from graph_kernels.tables import Order, Table
from runtime.tools.algorithms.degrees import cores_in_view, degrees_in_view
from runtime.tools.algorithms.path_scores import PATH_METHODS
from runtime.tools.algorithms.sampling import SampledArguments
from runtime.tools.algorithms.walk_scores import DEFAULT_DAMPING, WALK_METHODS
from runtime.tools.analysis import Analysed, Analysis
from runtime.tools.answers import node_table, score_table
from runtime.tools.context import Context
from runtime.tools.fields import Real, Whole
from runtime.tools.methods import Answer, Method, method_tool, run_method


class CentralityArguments(SampledArguments):
    direction: Direction = Field("both", description="degree: which edges count.")
    damping: Real = Field(
        DEFAULT_DAMPING,
        ge=0,
        le=0.999999,
        description="pagerank, article_rank.",
    )
    personalization: dict[str, Annotated[Real, Field(ge=0)]] | None = Field(
        None, description="pagerank: each restart node's share."
    )
    alpha: Annotated[Real, Field(ge=0)] | None = Field(
        None, description="katz. Left out: 0.1, or less if that diverges."
    )
    state_property: str | None = Field(None, description="percolation: from 0 to 1.")
    count: Whole = Field(20, description="voterank: how many to elect.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.personalization is not None and not 0 < sum(self.personalization.values()) < math.inf:
            raise ValueError("the shares of personalization must have a positive, finite sum")
        return self


def _degree(analysis: Analysis, arguments: CentralityArguments) -> Answer:
    num_nodes = analysis.graph.num_nodes
    counts = degrees_in_view(analysis, arguments.direction)
    return Answer(
        table=score_table(analysis, counts / (num_nodes - 1) if num_nodes > 1 else np.ones(num_nodes))
    )


def _core_number(analysis: Analysis, _: CentralityArguments) -> Answer:
    return Answer(table=score_table(analysis, cores_in_view(analysis)))


def _triangles(analysis: Analysis, _: CentralityArguments) -> Answer:
    from graph_kernels.algorithms.triangles import triangles

    return Answer(table=score_table(analysis, triangles(analysis.graph)))


def _clustering(analysis: Analysis, _: CentralityArguments) -> Answer:
    from graph_kernels.algorithms.triangles import clustering

    return Answer(table=score_table(analysis, clustering(analysis.graph, analysis.projection)))


def _constraint(analysis: Analysis, _: CentralityArguments) -> Answer:
    from graph_kernels.algorithms.constraint import constraints

    scores = pa.array(constraints(analysis.scaled_rows), from_pandas=True)
    return Answer(table=Table(analysis.graph.names, {"value": scores}, Order("value", descending=True)))


def _voterank(analysis: Analysis, arguments: CentralityArguments) -> Answer:
    from graph_kernels.algorithms.voterank import voterank

    elected, votes = voterank(analysis.rows, arguments.count, undirected=analysis.undirected)
    analysis.notes.append("value is the votes with which a node won its round.")
    table = node_table(analysis, elected, value=votes, rank=np.arange(1, len(elected) + 1))
    return Answer(table=table, facts={"scope": f"the first {len(elected):,} nodes elected"})


_METHODS = {
    "degree": Method(
        _degree,
        "native",
        "strength",
        weighted_by_default=False,
        negative_weights=True,
        takes=("direction",),
        splits_by="partition",
    ),
    **WALK_METHODS,
    **PATH_METHODS,
    "core_number": Method(_core_number),
    "triangles": Method(_triangles, direction="undirected", splits_by="source"),
    "clustering": Method(_clustering, "max", "strength", weighted_by_default=False),
    "constraint": Method(_constraint, "sum", "strength", weighted_by_default=False, direction="undirected"),
    "voterank": Method(_voterank, "native", takes=("count",)),
}


@method_tool(_METHODS, default="pagerank")
def node_centrality(context: Context, arguments: CentralityArguments) -> Analysed:
    """Ranks nodes. Influence: pagerank, eigenvector, katz, which alone use weights by default. Brokers:
    betweenness, load, percolation, low constraint. Reach, by the paths into a node: closeness, harmonic.
    Path methods take weights as costs, and sample on large graphs. Cohesion: core_number, triangles,
    clustering. degree is divided by n - 1. hits gives authority as `value`. voterank elects spreaders."""
    return Analysed(**run_method(_METHODS, context, arguments))
