"""Tools with many methods, each declared by one row of a table.

    def _girth(analysis: Analysis, arguments: MyArguments) -> Answer:
        return Answer(call_networkx(analysis, "girth"))

    _METHODS = {
        "girth": Method(_girth, direction="undirected", networkx=True, seconds=per_pair(2e-7)),
        "bfs_tree": Method(_bfs_tree, requires=("source",), takes=("max_depth",)),
    }

    @method_tool(_METHODS, default="girth")
    def my_tool(context: Context, arguments: MyArguments) -> Answered:
        '''What callers read.'''
        return Answered(**run_method(_METHODS, context, arguments))

`method_tool` adds the argument `method`, refuses an argument that only other methods take, and derives the
tool's estimate and parallel-edge rules. `run_method` opens the `Analysis` that the row describes, refuses an
unsuitable graph or too long a run, calls the row's function, and stages its table.
"""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_type_hints

import numpy as np
import pyarrow as pa
from pydantic import Field, create_model, model_validator

from graph_kernels.arrays import Floats
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import ParallelEdges, Projection
from graph_kernels.tables import Table
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import (
    LONG_PATIENCE_SECONDS,
    Analysed,
    Analysis,
    analysis_tool,
    graph_estimate,
    partitioned_estimate,
)
from runtime.tools.context import Context
from runtime.tools.declaration import Estimate, Promise, Tool
from runtime.tools.evidence import Exactness, WeightMeaning
from runtime.tools.networkx_adapter import networkx_bytes, networkx_run, networkx_seconds
from runtime.tools.paging import Row

WORK_PER_SECOND = 8_000_000
_IMPLIED_EXACTNESS = {"samples": "approximate", "max_results": "bounded"}


class Size(NamedTuple):
    """What a method's cost may depend on."""

    nodes: int
    edges: int
    arguments: Any
    # None while the lane is picked, when only the counts are known.
    graph: Graph | None = None

    @classmethod
    def of(cls, analysis: Analysis, arguments: Any) -> "Size":
        return cls(analysis.graph.num_nodes, analysis.graph.num_edges, arguments, analysis.graph)

    def degrees(self) -> Floats:
        """In plus out. Without the graph, one node stands for all, with the mean."""
        if self.graph is None or not self.nodes:
            return np.array([2 * self.edges / max(1, self.nodes)])
        from graph_kernels.algorithms.degree import degrees

        return degrees(self.graph, "both", weighted=False)


Seconds = Callable[[Size], float]


def per_element(seconds: float) -> Seconds:
    """The cost of one pass over the nodes and edges."""
    return lambda size: seconds * (size.nodes + size.edges)


def per_pair(seconds: float) -> Seconds:
    """The cost of one such pass from every node."""
    return lambda size: seconds * size.nodes * (size.nodes + size.edges)


@dataclass(frozen=True)
class Answer:
    value: Any = None
    # Left out: one row that holds `value`.
    table: Table | None = None
    # What the evidence says beyond the row, such as `exactness`, `scope` or `convergence`.
    facts: Mapping[str, Any] = field(default_factory=dict)
    # Further fields of the tool's result.
    fields: Row = field(default_factory=dict)


@dataclass(frozen=True)
class Method:
    function: Callable[[Analysis, Any], Answer]
    # `refused`: there is no natural rule, so on a multigraph the caller must choose one.
    rule: ParallelEdges | Literal["native", "refused"] = "simple"
    weights: WeightMeaning = "none"
    weighted_by_default: bool = True
    negative_weights: bool = False
    # `undirected` projects a directed graph; `directed` refuses an undirected one. `as asked` follows
    # edges as the argument `direction` says.
    direction: Literal["any", "directed", "undirected", "as asked"] = "any"
    # An argument that some row names is refused by the others.
    takes: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    # Other names that callers reach for, each with the argument that it stands for.
    synonyms: Mapping[str, str] = field(default_factory=dict)
    exactness: Exactness = "exact"
    # What an answer may fall to. Taking `samples` or `max_results` says so already.
    at_worst: Exactness | None = None
    # By source with `in_shares`, or by `Analysis.partitions`.
    splits_by: Literal["source", "partition"] | None = None
    # Adds the time and memory of building NetworkX's graph, and turns its exceptions into coded errors.
    networkx: bool = False
    # The expected time on one core. It picks the lane.
    seconds: Seconds = field(default=per_element(1 / WORK_PER_SECOND))
    # A sentence that a refusal offers.
    cheaper: str = "Narrow the graph with a filter or subgraph_extraction."

    def expected_seconds(self, size: Size) -> float:
        return self.seconds(size) + (networkx_seconds(size.nodes, size.edges) if self.networkx else 0)

    def promise(self) -> Promise:
        implied = [kind for name, kind in _IMPLIED_EXACTNESS.items() if name in self.takes]
        kinds = tuple(dict.fromkeys([self.exactness, self.at_worst or self.exactness, *implied]))
        return Promise(kinds, self.splits_by, lambda *size: self.expected_seconds(Size(*size)))


Methods = Mapping[str, Method]


class Answered(Analysed):
    value: bool | int | float | str | None = Field(None, description="The answer, where it is one value.")


def method_tool(
    methods: Methods, default: str | None = None, **declared: Any
) -> Callable[[Callable[[Any, Any], Any]], Tool]:
    def estimate(arguments: Any, manifest: Manifest) -> Estimate:
        method = methods[arguments.method]
        least = (partitioned_estimate if method.splits_by == "partition" else graph_estimate)(
            arguments, manifest
        )
        version = manifest.version(arguments.graph_version)
        size = Size(version.num_nodes, version.num_edges, arguments)
        if arguments.is_too_slow(method.expected_seconds(size)):
            # Unless its filters leave little it will be refused, and should not queue for that.
            return least
        memory_bytes = least.memory_bytes + (networkx_bytes(size.nodes, size.edges) if method.networkx else 0)
        work = max(least.work, method.expected_seconds(size) * WORK_PER_SECOND)
        return least._replace(work=work, memory_bytes=memory_bytes)

    def declare(function: Callable[[Any, Any], Any]) -> Tool:
        arguments = _with_methods(get_type_hints(function)["arguments"], methods, default)
        rules = {name: method.rule for name, method in methods.items()}
        promises = {name: method.promise() for name, method in methods.items()}
        derived = {
            "arguments": arguments,
            "parallel_edges": rules,
            "promises": promises,
            "estimate": estimate,
        }
        return analysis_tool(**(derived | declared))(function)

    return declare


def run_method(methods: Methods, context: Context, arguments: Any) -> Row:
    """Returns the fields of `Answered`, with the answer's own."""
    method = methods[arguments.method]
    analysis = Analysis(
        context,
        arguments,
        "native" if method.rule == "refused" else method.rule,
        method.weights,
        direction=arguments.direction if method.direction == "as asked" else "out",
        undirected=method.direction == "undirected",
        weighted_by_default=method.weighted_by_default,
        exactness=method.exactness,
    )
    _check_suitable(method, analysis, arguments)
    with networkx_run(arguments.method) if method.networkx else nullcontext():
        answer = method.function(analysis, arguments)
    table = answer.table
    if table is None:
        table = Table(analysis.graph.names, {"value": pa.array([answer.value])}, node_columns=())
    # To a method that needs them, `nodes` are its input, and do not ask for their rows.
    shown = None if "nodes" in method.requires else arguments.nodes
    concluded = analysis.conclude(table, analysis.evidence(**answer.facts), nodes=shown)
    return {"value": answer.value, **answer.fields, **concluded}


def unsuitable(message: str) -> CodedError:
    return CodedError("UNSUPPORTED_GRAPH", message)


def check_patience(size: Size, seconds: float, cheaper: str, *, is_exact: bool = True) -> None:
    """A method whose cost shows only once it has looked at the graph calls this itself."""
    if not size.arguments.is_too_slow(seconds):
        return
    message = (
        f"{size.arguments.method} would take about {_duration(seconds)} on {size.nodes:,} nodes and "
        f"{size.edges:,} edges. {cheaper}"
    )
    if is_exact:
        message += " Or pass strict=true to run it up to the deadline."
    elif seconds <= LONG_PATIENCE_SECONDS:
        message += " Or give it to run_large_graph_algorithm, which waits longer."
    raise CodedError("TOO_EXPENSIVE", message)


def _with_methods(base: Any, methods: Methods, default: str | None) -> Any:
    takers: dict[str, list[str]] = {}
    for name, method in methods.items():
        for argument in method.takes + method.requires:
            takers.setdefault(argument, []).append(name)
    defaults = {argument: base.model_fields[argument].default for argument in takers}

    # A tool that starts from one node takes it under either name.
    one_node = {"node": "source"} if "source" in base.model_fields else {"source": "node"}

    def rename(given: Any) -> Any:
        if not isinstance(given, dict) or not (method := methods.get(str(given.get("method", default)))):
            return given
        synonyms = {**one_node, **method.synonyms}
        free = {other: own for other, own in synonyms.items() if own in base.model_fields.keys() - given}
        return {free.get(name, name): value for name, value in given.items()}

    def check(arguments: Any) -> Any:
        for argument, names in takers.items():
            if arguments.method not in names and getattr(arguments, argument) != defaults[argument]:
                raise ValueError(f"{argument} applies only to method={' or '.join(names)}")
        for argument in methods[arguments.method].requires:
            if getattr(arguments, argument) is None:
                raise ValueError(f"method={arguments.method} needs {argument}")
        return arguments

    literal: Any = Literal
    validators: Any = {
        "_rename": model_validator(mode="before")(rename),
        "_check_method": model_validator(mode="after")(check),
    }
    choice = (literal[tuple(methods)], default or ...)
    return create_model(base.__name__, __base__=base, __validators__=validators, method=choice)


def _check_suitable(method: Method, analysis: Analysis, arguments: Any) -> None:
    from graph_kernels.graph.adjacency import adjacency
    from graph_kernels.graph.weights import refuse_negative_weights

    name, graph = arguments.method, analysis.graph
    if method.direction == "directed" and analysis.undirected:
        raise unsuitable(f"{name} needs a directed graph, and this one is undirected or is treated as such.")
    size = Size.of(analysis, arguments)
    is_sampled = (getattr(arguments, "samples", None) or size.nodes) < size.nodes
    is_exact = method.exactness == "exact" and not is_sampled
    check_patience(size, method.expected_seconds(size), method.cheaper, is_exact=is_exact)
    if method.rule == "refused" and arguments.parallel_edges is None:
        kinds = ", counting reciprocal ones" * (analysis.undirected and graph.is_directed)
        multiplicities = adjacency(graph, Projection(analysis.direction, "sum", weighted=False)).weights
        if len(multiplicities):
            raise CodedError(
                "UNSUPPORTED_MULTIGRAPH_OPERATION",
                f"{name} has no natural rule for parallel edges, and this graph has some{kinds}. "
                "Choose one with parallel_edges: min, max, sum or simple.",
            )
    if not method.negative_weights:
        refuse_negative_weights(graph, analysis.projection, name)


def _duration(seconds: float) -> str:
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
