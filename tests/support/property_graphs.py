"""Graphs with types and properties, and their contents as plain rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from graph_kernels.graph.subgraph import settled
from tests.support.graphs import random_graph


def property_graph(kind="directed", num_nodes=40, num_edges=160, seed=0):
    graph = random_graph(num_nodes, num_edges, kind, "real", seed)
    random = np.random.default_rng(seed)
    nodes, edges = graph.num_nodes, graph.num_edges
    return settled(
        replace(
            graph,
            node_data={"type": pa.array(random.choice(["person", "firm"], nodes)).dictionary_encode()},
            edge_data={"type": pa.array(random.choice(["pays", "owns", "knows"], edges)).dictionary_encode()},
            node_properties={"age": pa.array(random.integers(0, 90, nodes), mask=random.random(nodes) < 0.1)},
            edge_properties={
                "amount": pa.array(random.integers(1, 100, edges)),
                "fee": pa.array(random.random(edges), mask=random.random(edges) < 0.2),
                "flagged": pa.array(random.random(edges) < 0.5),
            },
        )
    )


def active_graph(bench):
    return bench.graphs.open("session", bench.manifest.version().snapshot_id)


def node_rows(graph):
    return pa.table({"node": graph.names, **graph.node_data, **graph.node_properties}).to_pylist()


def edge_rows(graph):
    columns = {
        "edge_id": graph.ids_of_edges(),
        "source": graph.names.take(graph.sources),
        "target": graph.names.take(graph.targets),
        **({} if graph.weights is None else {"weight": graph.weights}),
    }
    return pa.table({**columns, **graph.edge_data, **graph.edge_properties}).to_pylist()
