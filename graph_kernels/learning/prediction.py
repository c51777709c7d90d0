"""Runs a stored model forward."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy.special import expit, softmax
from torch import nn
from torch.nn.functional import normalize

from graph_kernels.arrays import Integers
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.graph_set import GraphSet
from graph_kernels.graph.projection import NEIGHBORS
from graph_kernels.learning.features import encode
from graph_kernels.learning.labels import Target
from graph_kernels.learning.model_file import ModelFile
from graph_kernels.learning.networks import make_network
from graph_kernels.learning.recipes import needs_sampling
from graph_kernels.learning.runner import Runner
from graph_kernels.learning.splits import PARTS
from graph_kernels.learning.tasks.graph_classification import GraphModel
from graph_kernels.learning.tasks.link_prediction import LinkModel
from graph_kernels.learning.team import CPU

# With more classes, a table gives only the likeliest one's probability.
_MOST_PROBABILITIES = 256


def _runner(model: ModelFile, graph: Graph, outputs: int | None) -> Runner:
    recipe, encoding = model.card.recipe, model.card.encoding
    assert encoding is not None
    if recipe.task != "graph_classification":
        # The graph may have outgrown a full batch since training.
        recipe = recipe.model_copy(
            update={"sampling": needs_sampling(recipe, graph.num_nodes, graph.num_edges)}
        )
    vectors = model.vectors_for_all(graph.names) if encoding.origin == "vectors" else None
    network = make_network(recipe, encoding.width, outputs)
    return Runner(network, graph, encode(graph, encoding, vectors), CPU)


def _load(module: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})


def node_outputs(model: ModelFile, graph: Graph) -> np.ndarray:
    assert model.card.target is not None
    runner = _runner(model, graph, model.card.target.width)
    _load(runner.network, model.arrays("weights."))
    return runner.all_outputs().numpy()


def graph_outputs(model: ModelFile, graphs: GraphSet, indices: Integers) -> np.ndarray:
    assert model.card.target is not None
    runner = _runner(model, graphs.union, None)
    module = GraphModel(runner.network, model.card.target.width)
    _load(module, model.arrays("weights."))
    return module.evaluated(runner, graphs.node_offsets, indices).numpy()


def prediction_columns(target: Target, outputs: np.ndarray) -> dict[str, Any]:
    def as_column(values: np.ndarray) -> Any:
        flat = values.ravel()
        return flat if target.width == 1 else pa.FixedSizeListArray.from_arrays(flat, target.width)

    outputs = outputs.astype(np.float64)
    if target.kind == "real":
        return {"prediction": as_column(target.in_own_units(outputs))}
    if target.kind == "flags":
        return {
            "prediction": as_column((outputs > 0).astype(int)),
            "probabilities": as_column(expit(outputs)),
        }
    chances = softmax(outputs, axis=1)
    columns = {"prediction": pa.array(target.classes).take(chances.argmax(axis=1))}
    columns["confidence"] = chances.max(axis=1)
    return columns | ({"probabilities": as_column(chances)} if target.width <= _MOST_PROBABILITIES else {})


def part_names(split: Mapping[str, np.ndarray], items: np.ndarray) -> pa.Array:
    """For each item, the part of the split that it is in, or null."""
    codes = np.select([np.isin(items, split[part]) for part in PARTS], range(len(PARTS)), -1)
    return pa.array(PARTS).take(pa.array(codes, mask=codes < 0))


class LinkScorer:
    def __init__(self, model: ModelFile, graph: Graph) -> None:
        """`graph` carries the messages."""
        runner = _runner(model, graph, None)
        self._module = LinkModel(runner.network)
        _load(self._module, model.arrays("weights."))
        self._vectors = runner.all_outputs()

    def logits(self, pairs: Integers) -> np.ndarray:
        return self._module.logits(self._vectors, pairs)

    def best_pairs(self, graph: Graph, nodes: Integers, count: int) -> Integers:
        """For each node, pairs of it and the likeliest others that `graph` does not link it to."""
        offsets, neighbors, _ = adjacency(graph, NEIGHBORS)
        directions = normalize(self._vectors)
        pairs = [np.empty((0, 2), np.int64)]
        for node in nodes:
            cosines = (directions @ directions[node]).numpy()
            cosines[neighbors[offsets[node] : offsets[node + 1]]] = cosines[node] = -np.inf
            best = np.argpartition(-cosines, min(count, len(cosines)) - 1)[:count]
            pairs.append(np.stack(np.broadcast_arrays(node, best[cosines[best] > -np.inf]), axis=1))
        return np.concatenate(pairs)
