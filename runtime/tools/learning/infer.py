"""A stored model's predictions, or its saved vectors, as a table."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field, model_validator

from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.names import find_nodes
from graph_kernels.tables import Order, Table
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import Analysed, graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Cost, Estimate, tool
from runtime.tools.fields import MAX_PAGE_ROWS, GraphVersion, Node, Whole
from runtime.tools.learning.subjects import GRAPH_SET, THE_MODEL, Subject, open_model
from runtime.tools.paging import Paged, table_page

if TYPE_CHECKING:
    from graph_kernels.learning.model_file import ModelFile

_MOST_LINKS = 10_000_000


def _as_pair(value: object) -> object:
    return [value.get("source"), value.get("target")] if isinstance(value, dict) else value


Pair = Annotated[list[Node], Field(min_length=2, max_length=2), BeforeValidator(_as_pair)]


class InferArguments(Paged):
    model_id: str
    nodes: list[Node] | None = Field(
        None, min_length=1, max_length=MAX_PAGE_ROWS, description="For links: each one's top_k likeliest."
    )
    edges: list[Pair] | None = Field(None, min_length=1)
    graph_indices: list[Whole] | None = Field(None, min_length=1)
    split: Literal["train", "val", "test", "all"] | None = None
    top_k: Whole = Field(10, ge=1)
    graph_version: GraphVersion = None
    allow_other_version: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.nodes, self.edges, self.graph_indices, self.split))) > 1:
            raise ValueError("give only one of nodes, edges, graph_indices and split")
        return self


class Inferred(Analysed):
    model_id: str
    task: str


def _estimate(arguments: InferArguments, manifest: Manifest) -> Estimate:
    return (graph_estimate(arguments, manifest) if manifest.active else Estimate())._replace(work=math.inf)


@tool(Cost.TASK, reads=(GRAPH, GRAPH_SET, THE_MODEL), estimate=_estimate, uses_torch=True)
def infer(context: Context, arguments: InferArguments) -> Inferred:
    """A model's predictions or, for a pretrained one, its vectors: for all nodes or graphs, those named, or
    a split. A link model scores `edges`, else its test split."""
    asset, model = open_model(context, arguments.model_id)
    from graph_kernels.learning.trial import torch_on

    recipe = model.card.recipe
    tabulate, taken = _TASKS[recipe.task]
    for name in {"nodes", "edges", "graph_indices"} - set(taken):
        if getattr(arguments, name):
            message = f"A {recipe.task} model takes {', '.join(taken)} or split, and not {name}."
            raise CodedError("INVALID_ARGUMENT", message)
    subject = Subject.of(context, recipe.task, arguments.graph_version)
    notes = [subject.admit(model, arguments.allow_other_version)]
    with torch_on(context.allowance.threads):
        table = tabulate(subject, model, arguments, notes)
    is_named = bool(arguments.nodes or arguments.edges or arguments.graph_indices)
    scope = "those named" if is_named else f"the {arguments.split} split" if _has_part(arguments) else None
    evidence = subject.evidence(recipe, *notes, scope=scope or "all that the model covers")
    # Whoever names items wants them all.
    paged = Paged(limit=len(table)) if is_named and arguments.is_default_page else arguments
    return Inferred(
        **table_page(context, table, paged),
        model_id=asset.id,
        task=recipe.task,
        result_id=context.stage_table(table, evidence),
        evidence=evidence,
    )


def _has_part(arguments: InferArguments) -> bool:
    return arguments.split not in (None, "all")


def _part(subject: Subject, model: "ModelFile", name: str) -> np.ndarray:
    if not subject.trained(model):
        message = "A split belongs to what the model was trained on. Name the items instead."
        raise CodedError("MODEL_VERSION_MISMATCH", message)
    items = model.arrays("split.").get(name)
    if items is None or not len(items):
        raise CodedError("INVALID_ARGUMENT", f"The model keeps no {name} split. Name the items instead.")
    return items


def _nodes(subject: Subject, model: "ModelFile", arguments: InferArguments) -> np.ndarray:
    if arguments.nodes:
        return find_nodes(subject.graph, dict.fromkeys(arguments.nodes))
    if _has_part(arguments):
        return _part(subject, model, str(arguments.split)).astype(np.uint32)
    return np.arange(subject.graph.num_nodes, dtype=np.uint32)


def _supervised(
    subject: Subject, model: "ModelFile", outputs: np.ndarray, items: np.ndarray, labels: pa.Array | None
) -> dict[str, Any]:
    from graph_kernels.learning.prediction import part_names, prediction_columns

    assert model.card.target is not None
    columns = prediction_columns(model.card.target, outputs)
    if labels is not None:
        columns["label"] = labels.take(items)
    if subject.trained(model):
        columns["split"] = part_names(model.arrays("split."), items)
    return columns


def _of_nodes(subject: Subject, model: "ModelFile", arguments: InferArguments, notes: list[str]) -> Table:
    from graph_kernels.learning.labels import node_label_column
    from graph_kernels.learning.prediction import node_outputs

    graph, nodes, name = subject.graph, _nodes(subject, model, arguments), model.card.label_property
    is_labelled = name is None or name in graph.node_properties or name in graph.node_data
    labels = node_label_column(graph, name) if is_labelled else None
    columns = _supervised(subject, model, node_outputs(model, graph)[nodes], nodes, labels)
    return Table(graph.names, {"node": nodes, **columns})


def _of_graphs(subject: Subject, model: "ModelFile", arguments: InferArguments, notes: list[str]) -> Table:
    from graph_kernels.learning.prediction import graph_outputs

    graphs = subject.graphs
    assert graphs is not None
    indices = np.array([*dict.fromkeys(arguments.graph_indices or range(len(graphs)))])
    graphs.check_index(int(indices.max()))
    if _has_part(arguments):
        indices = _part(subject, model, str(arguments.split))
    columns = _supervised(subject, model, graph_outputs(model, graphs, indices), indices, graphs.labels)
    return Table(subject.graph.names, {"graph_index": indices, **columns}, node_columns=())


def _of_links(subject: Subject, model: "ModelFile", arguments: InferArguments, notes: list[str]) -> Table:
    from scipy.special import expit

    from graph_kernels.learning.links import without_links
    from graph_kernels.learning.prediction import LinkScorer

    graph, carrying, columns, order = subject.graph, subject.graph, {}, None
    if subject.trained(model):
        held = model.arrays("split.")
        carrying = without_links(graph, np.concatenate([held["val"], held["test"]]))
        notes.append("Held-out links carried no messages.")
    scorer = LinkScorer(model, carrying)
    pairs: np.ndarray
    if arguments.edges:
        pairs = find_nodes(graph, (name for pair in arguments.edges for name in pair)).reshape(-1, 2)
    elif arguments.nodes:
        if len(arguments.nodes) * min(arguments.top_k, graph.num_nodes) > _MOST_LINKS:
            raise CodedError("LIMIT_EXCEEDED", f"infer gives at most {_MOST_LINKS:,} links. Lower top_k.")
        pairs = scorer.best_pairs(graph, _nodes(subject, model, arguments), arguments.top_k)
        order = Order("value", descending=True)
    else:
        part = str(arguments.split) if _has_part(arguments) else "test"
        true, false = _part(subject, model, part), _part(subject, model, f"{part}_neg").reshape(-1, 2)
        pairs = np.concatenate([true, false])
        columns["label"] = pa.array(np.arange(len(pairs)) < len(true))
        notes.append(f"The pairs are the {part} links, and the pairs that they were told from.")
    notes.append(
        "A value is the chance of a link if links were as common as other pairs, ignoring direction."
    )
    values = expit(scorer.logits(pairs.astype(np.int64)).astype(np.float64))
    ends = dict(zip(("source", "target"), np.ascontiguousarray(pairs.T, np.uint32), strict=True))
    return Table(graph.names, {**ends, "value": values, **columns}, order, ("source", "target"))


def _of_vectors(subject: Subject, model: "ModelFile", arguments: InferArguments, notes: list[str]) -> Table:
    graph, wanted = subject.graph, _nodes(subject, model, arguments)
    known, vectors = model.saved_vectors(graph.names)
    is_known = np.isin(wanted, known)
    if not is_known.all():
        new = quoted(graph.names[int(wanted[~is_known][0])].as_py())
        if arguments.nodes:
            raise CodedError(
                "NODE_NOT_FOUND", f"The model has no vector for {new}. Pretrain on this version."
            )
        notes.append(f"{(~is_known).sum():,} nodes, such as {new}, are newer than the model and have no row.")
    rows = vectors[np.searchsorted(known, wanted[is_known])]
    column = pa.FixedSizeListArray.from_arrays(rows.ravel(), vectors.shape[1])
    return Table(graph.names, {"node": wanted[is_known], "vector": column})


_TASKS: Mapping[str, tuple[Callable[..., Table], tuple[str, ...]]] = {
    "node_classification": (_of_nodes, ("nodes",)),
    "graph_classification": (_of_graphs, ("graph_indices",)),
    "link_prediction": (_of_links, ("edges", "nodes")),
    "pretrain": (_of_vectors, ("nodes",)),
}
