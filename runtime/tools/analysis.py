"""What every analysis shares: its arguments, its view of the graph, and its stored, evidenced table."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pydantic import Field

from graph_kernels.arrays import Indices
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import Direction, ParallelEdges, Projection
from graph_kernels.sql.engine import Limits
from graph_kernels.tables import Table
from runtime.sessions.manifest import Manifest
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Cost, Estimate, Tool, tool
from runtime.tools.evidence import Evidence, Exactness, WeightMeaning
from runtime.tools.fields import GraphVersion, Nodes
from runtime.tools.filters import FilterArguments, filter_scope, filters_given, sql_tables
from runtime.tools.guide import SHARED_ARGUMENTS
from runtime.tools.paging import Page, Paged, Row, table_page

if TYPE_CHECKING:
    from graph_kernels.graph.adjacency import Adjacency

# An allowance for the views that an analysis builds from cold, and for its working arrays.
_BYTES_PER_EDGE = 96
_BYTES_PER_NODE = 128
# Each edge is in two partitions, and each of those is a copy.
_BYTES_PER_PARTITIONED_EDGE = 2 * (_BYTES_PER_EDGE + 32)
_MOST_PARTITIONS = 1024
# A method expected to take longer is refused, unless strict=true. The second is for a large-graph job.
PATIENCE_SECONDS = 60
LONG_PATIENCE_SECONDS = 1800


class AnalysisArguments(FilterArguments, Paged):
    graph_version: GraphVersion = None
    nodes: Nodes = None
    treat_as_undirected: bool = Field(False, description=SHARED_ARGUMENTS["treat_as_undirected"])
    use_weight: bool | None = Field(None, description=SHARED_ARGUMENTS["use_weight"])
    weight_property: str | None = Field(None, description=SHARED_ARGUMENTS["weight_property"])
    parallel_edges: ParallelEdges | None = Field(None, description=SHARED_ARGUMENTS["parallel_edges"])
    strict: bool = Field(False, description=SHARED_ARGUMENTS["strict"])
    _patience_seconds: float = PATIENCE_SECONDS

    def wait_longer(self) -> None:
        self._patience_seconds = LONG_PATIENCE_SECONDS

    def is_too_slow(self, seconds: float) -> bool:
        return seconds > self._patience_seconds and not self.strict


class Analysed(Page):
    result_id: str = Field(description="The whole table: page it with get_result, or download it.")


def graph_estimate(arguments: Any, manifest: Manifest) -> Estimate:
    version = manifest.version(getattr(arguments, "graph_version", None))
    memory_bytes = version.num_edges * _BYTES_PER_EDGE + version.num_nodes * _BYTES_PER_NODE
    if isinstance(arguments, FilterArguments) and (arguments.node_where or arguments.edge_where):
        # The conditions' database is closed before the analysis begins.
        memory_bytes = max(memory_bytes, Limits.for_graph(version.num_nodes, version.num_edges).memory_bytes)
    return Estimate(version.num_nodes + version.num_edges, memory_bytes)


def partitioned_estimate(arguments: Any, manifest: Manifest) -> Estimate:
    """For a method that asks `Analysis.partitions`. A narrowed graph is made in memory, and so has none."""
    estimate, version = graph_estimate(arguments, manifest), manifest.version(arguments.graph_version)
    if filters_given(arguments) or arguments.weight_property is not None:
        return estimate
    one_partition = version.num_edges * _BYTES_PER_PARTITIONED_EDGE // _MOST_PARTITIONS + 1
    return estimate._replace(least_memory_bytes=version.num_nodes * _BYTES_PER_NODE + one_partition)


def analysis_tool(**declared: Any) -> Callable[[Callable[[Any, Any], Any]], Tool]:
    return tool(Cost.TASK, **{"reads": (GRAPH,), "cacheable": True, "estimate": graph_estimate, **declared})


class Analysis:
    """One method's view of the graph, which is both what it computes on and what its evidence states."""

    def __init__(
        self,
        context: Context,
        arguments: AnalysisArguments,
        rule: str,
        meaning: WeightMeaning = "none",
        *,
        direction: Direction = "out",
        undirected: bool = False,
        weighted_by_default: bool = True,
        exactness: Exactness = "exact",
    ) -> None:
        _check_strict(arguments, exactness)
        self._whole = context.graph(arguments.graph_version)
        self.graph, self._kept_nodes = _narrowed(context, self._whole, arguments)
        self.rule = arguments.parallel_edges or rule
        undirected |= arguments.treat_as_undirected or direction == "both"
        self.undirected = undirected or not self.graph.is_directed
        self.direction: Direction = "both" if self.undirected else direction
        weighted_by_default |= arguments.weight_property is not None
        wanted = weighted_by_default if arguments.use_weight is None else arguments.use_weight
        self.weighted = (
            wanted and meaning != "none" and self.graph.weights is not None and self.rule != "simple"
        )
        self.notes = []
        if arguments.use_weight and self.graph.weights is None:
            self.notes.append("The graph has no weights, so each edge counted as 1.")
        if arguments.weight_property is not None:
            use = "gave the weights" if self.weighted else "was not used, since this counted edges"
            self.notes.append(f"The property {quoted(arguments.weight_property)} {use}.")
        if self.undirected and self.graph.is_directed:
            merged = (
                "each mirror pair counts once"
                if self.graph.storage_type == "symmetric"
                else "reciprocal edges are parallel edges"
            )
            self.notes.append(f"Computed on the undirected projection of a directed graph: {merged}.")
        if self.direction == "in":
            self.notes.append("Edges were followed backwards.")
        self._facts = {"weights": meaning if self.weighted else "none", "exactness": exactness}
        self.context = context
        self._arguments = arguments

    @property
    def projection(self) -> Projection:
        # Summing counts every edge, as `native` asks.
        rule: Any = "sum" if self.rule == "native" else self.rule
        return Projection(self.direction, rule, self.weighted)

    @property
    def partitions(self) -> int:
        """In how many to take the graph, or 0 if its views fit in a job's memory."""
        room = self.context.memory_bytes - self.graph.num_nodes * _BYTES_PER_NODE
        if self.graph is not self._whole or not 0 < room < self.graph.num_edges * _BYTES_PER_EDGE:
            return 0
        return max(
            self.graph.partitions, math.ceil(self.graph.num_edges * _BYTES_PER_PARTITIONED_EDGE / room)
        )

    @property
    def rows(self) -> "Adjacency":
        from graph_kernels.graph.adjacency import adjacency

        return adjacency(self.graph, self.projection)

    @property
    def plain_rows(self) -> "Adjacency":
        """Without weights or multiplicities, whatever the rule."""
        return self.rows._replace(weights=self.rows.weights[:0])

    @property
    def scaled_rows(self) -> "Adjacency":
        """For a method that only the weights' ratios matter to. Their sums cannot overflow."""
        from graph_kernels.graph.weights import in_safe_range

        return in_safe_range(self.graph, self.projection)

    def evidence(self, **facts: Any) -> Evidence:
        facts = {"direction": "undirected" if self.undirected else "directed", **self._facts, **facts}
        _check_strict(self._arguments, facts["exactness"])
        if filters_given(self._arguments):
            part = filter_scope(self._arguments, self.graph, self._whole)
            facts["scope"] = f"{facts['scope']}, among {part}" if "scope" in facts else part
        number = self._arguments.graph_version
        return self.context.evidence(self.graph, number, *self.notes, parallel_edges=self.rule, **facts)

    def conclude(self, table: Table, evidence: Evidence | None = None, **paging: Any) -> Row:
        """Stages the table, and returns the fields of `Analysed`."""
        evidence = evidence or self.evidence()
        if self._kept_nodes is not None and table.names is self.graph.names:
            table = table.in_whole(self._whole.names, self._kept_nodes)
        page = table_page(self.context, table, self._arguments, **{"nodes": self._arguments.nodes, **paging})
        return {**page, "result_id": self.context.stage_table(table, evidence), "evidence": evidence}


def _narrowed(context: Context, whole: Graph, arguments: AnalysisArguments) -> tuple[Graph, Indices | None]:
    """The graph that the filters leave and, if some nodes have gone, the index in `whole` of the others."""
    given = filters_given(arguments)
    if not given and arguments.weight_property is None:
        return whole, None
    from graph_kernels.graph.filters import Filter, filtered

    wanted = Filter(**given, weight_property=arguments.weight_property)
    graph, nodes = filtered(whole, wanted, sql_tables(context, whole))
    if graph.num_nodes == whole.num_nodes:
        return graph, None
    for role in ("node", "source", "target"):
        if isinstance(name := getattr(arguments, role, None), str) and find_node(whole, name) not in nodes:
            raise CodedError("NODE_NOT_FOUND", f"node_types or node_where leaves out {quoted(name)}.")
    return graph, nodes


def _check_strict(arguments: AnalysisArguments, exactness: str) -> None:
    if arguments.strict and exactness != "exact":
        raise CodedError("NOT_EXACT", f"This method's answer is {exactness}, which strict=true refuses.")
