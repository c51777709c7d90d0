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
    from graph_kernels.graph.assembly import Parts, assemble

    def column(field: str, kind: pa.DataType) -> pa.Array:
        return pa.array([getattr(triple, field) for triple in arguments.triples], kind)

    text = pa.large_string()
    ends = [name for triple in arguments.triples for name in (triple.source, triple.target)]
    nodes = pa.array(ends, text).dictionary_encode()
    sources, targets = nodes.indices.to_numpy().reshape(-1, 2).T
    properties = {"confidence": column("confidence", pa.float64()), "evidence": column("evidence", text)}
    parts = Parts(
        nodes.dictionary,
        sources,
        targets,
        declared_directed=True,
        edge_data={"type": column("relation", text).dictionary_encode()},
        edge_properties={name: each for name, each in properties.items() if each.null_count < len(each)},
    )
    graph, _ = assemble(parts, onto=base_graph(context, arguments))
    return ActiveGraph(
        **active_graph(context, graph, context.stage_version(graph, "load_graph_from_triples"))
    )
