"""Routes that return to where they began."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, model_validator

from graph_kernels.tables import Table
from runtime.sessions.manifest import Manifest
from runtime.tools.algorithms.routes import (
    LISTED,
    effort,
    first_routes,
    numbering,
    search_facts,
)
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool, graph_estimate
from runtime.tools.answers import DEFAULT_MAX_RESULTS, MaxResults, most_results
from runtime.tools.context import Context
from runtime.tools.declaration import MAY_BE_BOUNDED, Estimate
from runtime.tools.fields import Real, Whole

if TYPE_CHECKING:
    from graph_kernels.algorithms.circuits import Circuits
    from graph_kernels.algorithms.cycles import CycleCourse

# The search passes over the edges once for each band of lengths.
_TYPICAL_PASSES = 8


class CycleArguments(AnalysisArguments):
    min_length: Whole = Field(1, ge=1, description="In edges.")
    max_length: Whole | None = None
    time_property: str | None = Field(None, description="Each edge's date, timestamp or number.")
    max_span: Real | None = Field(None, ge=0, description="From first edge to last; in days for dates.")
    max_results: MaxResults = DEFAULT_MAX_RESULTS

    @model_validator(mode="after")
    def _check_together(self) -> "CycleArguments":
        if self.max_length is not None and self.max_length < self.min_length:
            raise ValueError("max_length is below min_length")
        if self.max_span is not None and self.time_property is None:
            raise ValueError("max_span needs time_property")
        if self.time_property is not None and self.parallel_edges is not None:
            raise ValueError("with time_property each edge has its own time, so parallel_edges cannot apply")
        return self


class Cycles(Analysed):
    value: int = Field(description="The number of cycles found.")
    cycles: list[list[str]] = Field(description=LISTED)


class LongestCycle(Analysed):
    found: bool
    value: int = Field(description="The cycle's number of edges.")
    cycle: list[str] | None = Field(description="Left out if too long to show. The table has it.")


def _estimate(arguments: AnalysisArguments, manifest: Manifest) -> Estimate:
    estimate = graph_estimate(arguments, manifest)
    return Estimate(estimate.work * _TYPICAL_PASSES, estimate.memory_bytes * 2)


def _cycle_table(analysis: Analysis, course: "CycleCourse", found: "Circuits") -> Table:
    ends = found.sizes.cumsum()
    sources = np.roll(found.nodes, 1)
    sources[ends - found.sizes] = found.nodes[ends - 1]
    edges = {"source": sources, "target": found.nodes}
    ids = analysis.graph.ids_of_edges(course.positions[found.ranks])
    columns = {**numbering("cycle", found.sizes), "edge_id": ids, **edges}
    return Table(analysis.graph.names, columns, node_columns=tuple(edges))


def _course_in_time(analysis: Analysis, name: str, max_span: float | None) -> "CycleCourse":
    from graph_kernels.algorithms.cycles import timed_course
    from graph_kernels.graph.times import edge_times

    times = edge_times(analysis.graph, name, max_span)
    analysis.notes.append("Each edge is strictly later than the one before, so equal times do not follow.")
    if untimed := int(np.count_nonzero(~times.is_known)):
        analysis.notes.append(f"Edges without a time were left out: {untimed:,}.")
    return timed_course(analysis.graph, times, undirected=analysis.undirected)


@analysis_tool(
    parallel_edges={"find_cycles": "simple", "time_property": "native"},
    promises={"find_cycles": MAY_BE_BOUNDED},
    estimate=_estimate,
)
def find_cycles(context: Context, arguments: CycleArguments) -> Cycles:
    """Lists cycles that repeat no node, short ones first. With time_property, only rings whose edges follow
    each other in time, such as money that returns; only then does each parallel edge count."""
    from graph_kernels.algorithms.circuits import circuits
    from graph_kernels.algorithms.cycles import plain_course

    if arguments.time_property is None:
        analysis = Analysis(context, arguments, "simple")
        course = plain_course(analysis.graph, undirected=analysis.undirected)
    else:
        analysis = Analysis(context, arguments, "native")
        course = _course_in_time(analysis, arguments.time_property, arguments.max_span)
    lengths = arguments.min_length, arguments.max_length or analysis.graph.num_nodes
    found = circuits(course.course, *lengths, most_results(arguments), effort(analysis, arguments))
    facts = search_facts(analysis, found)
    if arguments.max_length is not None:
        analysis.notes.append(f"Cycles of more than {arguments.max_length:,} edges were not sought.")
    table = _cycle_table(analysis, course, found)
    return Cycles(
        value=len(found.sizes),
        cycles=first_routes(analysis, arguments, np.asarray(table.columns["source"]), found.sizes),
        **analysis.conclude(table, analysis.evidence(**facts)),
    )


@analysis_tool(
    parallel_edges={"maximum_cycle": "simple"}, promises={"maximum_cycle": MAY_BE_BOUNDED}, estimate=_estimate
)
def maximum_cycle(context: Context, arguments: AnalysisArguments) -> LongestCycle:
    """The cycle with the most edges that repeats no node. On most graphs the search is bounded, and gives the
    longest found."""
    from graph_kernels.algorithms.cycles import longest_cycle, plain_course

    analysis = Analysis(context, arguments, "simple")
    course = plain_course(analysis.graph, undirected=analysis.undirected)
    found = longest_cycle(course.course, effort(analysis, arguments))
    facts = {}
    if found.stopped_by:
        analysis.notes.append("The search stopped early, so a longer cycle may exist. strict=true goes on.")
        facts = {"exactness": "bounded", "scope": "the longest cycle found"}
    table = _cycle_table(analysis, course, found)
    shown = first_routes(analysis, arguments, np.asarray(table.columns["source"]), found.sizes)
    return LongestCycle(
        found=len(table) > 0,
        value=len(table),
        cycle=shown[0] if shown else None,
        **analysis.conclude(table, analysis.evidence(**facts)),
    )
