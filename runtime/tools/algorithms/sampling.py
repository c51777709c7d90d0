"""Methods that search from every node, or from a sample when that would take too long."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from graph_kernels.arrays import Indices
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.fields import Whole
from runtime.tools.methods import Answer, Method, Seconds, Size

# On one core. Beyond the first figure a sample is taken, of a size that takes the second.
_EXACT_SECONDS = 40
_SAMPLED_SECONDS = 10
_FEWEST_SAMPLES = 16
_SEARCHES_AT_ONCE = 512
_USUAL_DEPTH = 10


class SampledArguments(AnalysisArguments):
    samples: Annotated[Whole, Field(ge=1)] | None = Field(
        None, description="Search from this many nodes. Left out: all, if affordable."
    )
    seed: Whole = 42


def search_seconds(size: Size) -> float:
    """One search from one node."""
    return (5e-8 if _is_weighted(size) else 1e-8) * (size.nodes + size.edges)


def shared_search_seconds(size: Size) -> float:
    """The same for searches that run together, which share a pass over the edges at each depth."""
    if _is_weighted(size):
        return 1e-4 + search_seconds(size)
    depth: float = _USUAL_DEPTH
    if size.graph is not None:
        from graph_kernels.algorithms.distance_sums import search_depth

        depth = search_depth(size.graph)
    return search_seconds(size) * min(1, depth / _SEARCHES_AT_ONCE)


def all_pairs_seconds(size: Size) -> float:
    return size.nodes * shared_search_seconds(size)


def sampled_method(function: Any, per_source: Seconds, takes: tuple[str, ...] = ()) -> Method:
    """The row for `function(analysis, arguments, sources)`, which returns a table."""

    def run(analysis: Analysis, arguments: SampledArguments) -> Answer:
        graph = analysis.graph
        count = _num_sources(Size.of(analysis, arguments), per_source)
        sources: Indices = np.arange(graph.num_nodes, dtype=np.uint32)
        facts = {}
        if count < graph.num_nodes:
            facts["exactness"] = "approximate"
            # Refuses strict=true before the work is done.
            analysis.evidence(**facts)
            sources = np.sort(np.random.default_rng(arguments.seed).choice(sources, count, replace=False))
            analysis.notes.append(
                f"Estimated from the paths that start at {count:,} random nodes of {graph.num_nodes:,}. "
                "Raise samples for more accuracy, or leave it out and pass strict=true for all."
            )
        return Answer(table=function(analysis, arguments, sources), facts=facts)

    return Method(
        run,
        "min",
        "cost",
        weighted_by_default=False,
        takes=("samples", *takes),
        seconds=lambda size: _num_sources(size, per_source) * per_source(size),
        splits_by="source",
        cheaper="Pass fewer samples.",
    )


def _num_sources(size: Size, per_source: Seconds) -> int:
    if size.arguments.samples is not None:
        return min(size.nodes, int(size.arguments.samples))
    seconds = per_source(size)
    if size.arguments.strict or size.nodes * seconds <= _EXACT_SECONDS:
        return size.nodes
    return min(size.nodes, max(_FEWEST_SAMPLES, int(_SAMPLED_SECONDS / seconds)))


def _is_weighted(size: Size) -> bool:
    arguments = size.arguments
    wanted = arguments.weight_property is not None if arguments.use_weight is None else arguments.use_weight
    return wanted and (size.graph is None or size.graph.weights is not None)
