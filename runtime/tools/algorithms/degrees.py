"""How many edges nodes have."""

from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import BaseModel, Field

from graph_kernels.arrays import Floats, Indices
from graph_kernels.errors import CodedError
from graph_kernels.graph.projection import Direction
from graph_kernels.tables import Order, Table
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool, partitioned_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import Promise

_RULE = "native"
_MOST_BINS = 16
# Squares of degrees are summed.
_HEAVIEST = 1e140


def degrees_in_view(analysis: Analysis, direction: Direction) -> Floats:
    """Under the analysis's rules for weights and parallel edges. `both` is in plus out."""
    from graph_kernels.algorithms.degree import degrees, projected_degrees
    from graph_kernels.partitioned import degrees as partitioned

    graph, projection = analysis.graph, analysis.projection
    if analysis.rule == "native" and analysis.undirected != graph.is_directed:
        return degrees(graph, direction, weighted=analysis.weighted)
    merged = (
        partial(partitioned.projected_degrees, count=count)
        if (count := analysis.partitions)
        else projected_degrees
    )
    if analysis.undirected:
        return merged(graph, projection)
    if direction != "both":
        return merged(graph, replace(projection, direction=direction))
    # Edges that run opposite ways are not parallel.
    return degrees_in_view(analysis, "out") + degrees_in_view(analysis, "in")


def cores_in_view(analysis: Analysis) -> Indices:
    from graph_kernels.algorithms.core_number import core_numbers
    from graph_kernels.algorithms.directed_cores import directed_core_numbers

    if analysis.undirected:
        return core_numbers(analysis.graph)
    analysis.notes.append("Degree is in plus out. treat_as_undirected=true counts each neighbour once.")
    return directed_core_numbers(analysis.graph)


def refuse_huge(degrees: Floats) -> None:
    if not np.abs(degrees).max(initial=0) < _HEAVIEST:
        raise CodedError("LIMIT_EXCEEDED", "These weights are too large for statistics. Scale them down.")


class DegreeArguments(AnalysisArguments):
    direction: Direction = Field("both", description="Which edges count.")


class Bin(BaseModel):
    min: float
    max: float
    count: int


class Degrees(Analysed):
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    median: float | None = None
    standard_deviation: float | None = None
    num_zero: int = Field(0, description="Nodes of degree 0.")
    distribution: list[Bin] = Field([], description="How many nodes have each degree, or range of degrees.")


@analysis_tool(
    parallel_edges={"degree_analysis": _RULE},
    promises={"degree_analysis": Promise(splits_by="partition")},
    estimate=partitioned_estimate,
)
def degree_analysis(context: Context, arguments: DegreeArguments) -> Degrees:
    """The distribution of degrees, and each node's, highest first. With use_weight=true a degree is the sum
    of the edges' weights."""
    analysis = Analysis(context, arguments, _RULE, "strength", weighted_by_default=False)
    values = degrees_in_view(analysis, arguments.direction)
    refuse_huge(values)
    columns: dict[str, np.ndarray] = {"value": values}
    if not analysis.undirected:
        columns |= {
            "in_degree": degrees_in_view(analysis, "in"),
            "out_degree": degrees_in_view(analysis, "out"),
        }
    if not analysis.weighted:
        columns = {name: column.astype(np.int64) for name, column in columns.items()}
    concluded = analysis.conclude(Table(analysis.graph.names, columns, Order("value", descending=True)))
    if not len(values):
        return Degrees(**concluded)
    rising = np.sort(values)
    return Degrees(
        min=rising[0],
        max=rising[-1],
        mean=rising.mean(),
        median=(rising[len(rising) // 2] + rising[(len(rising) - 1) // 2]) / 2,
        standard_deviation=rising.std(),
        num_zero=len(rising) - int(np.count_nonzero(rising)),
        distribution=_distribution(rising),
        **concluded,
    )


def _distribution(rising: Floats) -> list[Bin]:
    starts = np.append(0, np.flatnonzero(np.diff(rising)) + 1)
    if len(starts) > _MOST_BINS:
        # Ranges widen by a constant ratio, which suits the long tail that degrees usually have.
        above_least = rising - rising[0]
        bounds = np.geomspace(above_least[starts[1]], above_least[-1], _MOST_BINS)[:-1]
        starts = np.union1d([0], np.searchsorted(above_least, bounds))
    ends = np.append(starts[1:], len(rising))
    return [
        Bin(min=rising[start], max=rising[end - 1], count=end - start)
        for start, end in zip(starts, ends, strict=True)
    ]
