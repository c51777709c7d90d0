"""From statements of the form source, relation, target to a graph version."""

from typing import Annotated

import pyarrow as pa
from pydantic import Field

from runtime.sessions.manifest import Manifest
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, tool
from runtime.tools.fields import Node, Real
from runtime.tools.loading import Appendable, base_graph, load_estimate
from runtime.tools.versions import ActiveGraph, active_graph

_Name = Annotated[Node, Field(min_length=1)]
_BYTES_A_TRIPLE = 64


class Triple(Arguments):
    source: _Name
    relation: _Name
    target: _Name
    confidence: Real | None = None
    evidence: str | None = None


class TripleArguments(Appendable):
    triples: list[Triple] = Field(min_length=1)


def _estimate(arguments: TripleArguments, manifest: Manifest) -> Estimate:
    return load_estimate(len(arguments.triples) * _BYTES_A_TRIPLE, arguments, manifest)


@tool(Cost.TASK, writes=(GRAPH,), estimate=_estimate, starts_session=True)
def load_graph_from_triples(context: Context, arguments: TripleArguments) -> ActiveGraph:
    """Makes a directed graph with an edge for each triple. The relation is the edge's type; confidence and
    evidence are properties, not weights."""
    from graph_kernels.formats.triples import parts_of_triples
    from graph_kernels.graph.assembly import assemble

    triples = arguments.triples
    properties = {
        "confidence": pa.array([triple.confidence for triple in triples], pa.float64()),
        "evidence": pa.array([triple.evidence for triple in triples], pa.large_string()),
    }
    parts = parts_of_triples([(each.source, each.relation, each.target) for each in triples], properties)
    graph, _ = assemble(parts, onto=base_graph(context, arguments))
    return ActiveGraph(
        **active_graph(context, graph, context.stage_version(graph, "load_graph_from_triples"))
    )
