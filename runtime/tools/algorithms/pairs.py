"""Scores for pairs of nodes: likely links, and likeness."""

import math
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from graph_kernels.algorithms.best_pairs import BestPairs
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import Direction
from graph_kernels.tables import Order, Table
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH
from runtime.tools.fields import MAX_PAGE_ROWS, Node, Whole
from runtime.tools.learning.subjects import THE_MODEL, Subject, open_vectors
from runtime.tools.methods import Answer, Answered, Method, Size, method_tool, run_method

# A search for the best pairs stops after this many steps of two hops.
_MAX_STEPS = 2e9
_SECONDS_PER_STEP = 2e-9
_SECONDS_PER_ELEMENT = 1e-7
_SECONDS_PER_VECTOR_PAIR = 6e-9
_SECONDS_PER_PRODUCT = 6e-11
_MOST_KNN_ROWS = 10_000_000


class PairArguments(AnalysisArguments):
    source: Node | None = Field(None, description="Alone: this node's best. Left out: the best overall.")
    target: Node | None = Field(None, description="With source: one pair's `value`.")
    top_k: Whole = Field(100, ge=1, le=MAX_PAGE_ROWS, description="How many of the best overall to store.")

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if self.target is not None and self.source in (None, self.target):
            raise ValueError("target needs a source that is another node")
        return self

    @property
    def max_steps(self) -> float:
        return math.inf if self.strict else _MAX_STEPS


def _seconds(size: Size) -> float:
    steps = 0 if size.arguments.source else min(size.edges * min(size.edges, size.nodes), _MAX_STEPS)
    return _SECONDS_PER_ELEMENT * (size.nodes + size.edges) + _SECONDS_PER_STEP * steps


def _table(analysis: Analysis, sources: Any, targets: Any, values: Any) -> Table:
    columns = {"source": np.asarray(sources, "u4"), "target": np.asarray(targets, "u4")}
    order = Order("value", descending=True)
    return Table(analysis.graph.names, {**columns, "value": np.asarray(values)}, order, ("source", "target"))


def _one_pair(analysis: Analysis, source: int, target: int, value: float) -> Answer:
    return Answer(value, _table(analysis, [source], [target], [value]), {"scope": "one pair"})


def _ranked(analysis: Analysis, arguments: PairArguments, best: BestPairs, kind: str) -> Answer:
    if arguments.source is None:
        facts = {"scope": f"the best {arguments.top_k:,} {kind} with a positive score"}
    else:
        facts = {"scope": f"the source's {kind} with a positive score"}
    if not best.is_complete:
        facts["exactness"] = "bounded"
        analysis.notes.append(
            "The search stopped early. Each score is exact, but better pairs may exist, and finding none "
            "proves nothing. Give a source, or pass strict=true to search them all."
        )
    return Answer(table=_table(analysis, best.sources, best.targets, best.values), facts=facts)


def _ends(analysis: Analysis, arguments: PairArguments) -> list[int]:
    names = (arguments.source, arguments.target)
    return [find_node(analysis.graph, name) for name in names if name is not None]


def _links(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.link_prediction import best_links, link_score, links_from

    graph, method = analysis.graph, arguments.method
    match _ends(analysis, arguments):
        case [source, target]:
            return _one_pair(analysis, source, target, link_score(graph, method, source, target))
        case [source]:
            best = links_from(graph, method, source)
        case _:
            best = best_links(graph, method, arguments.top_k, arguments.max_steps)
    return _ranked(analysis, arguments, best, "unlinked pairs")


_LINK_METHODS = dict.fromkeys(
    ("jaccard", "adamic_adar", "resource_allocation", "preferential_attachment", "common_neighbors"),
    Method(_links, direction="undirected", at_worst="bounded", seconds=_seconds),
)


@method_tool(_LINK_METHODS, default="jaccard")
def link_prediction_score(context: Context, arguments: PairArguments) -> Answered:
    """Scores possible links by shared neighbours, ignoring direction, weights and multiplicity. Rankings
    leave out pairs that are linked already. A score is not a probability."""
    return Answered(
        **run_method(_LINK_METHODS, context, arguments.model_copy(update={"parallel_edges": None}))
    )


class SimilarityArguments(PairArguments):
    direction: Direction = Field("out", description="Which neighbours are compared.")
    properties: list[str] | None = Field(None, min_length=1, description="knn: left out, the features.")
    model_id: str | None = Field(None, description="knn: a pretrained model's vectors.")
    allow_other_version: bool = False
    metric: Literal["cosine", "euclidean"] | None = Field(
        None, description="knn: left out, euclidean for properties."
    )
    k: Whole = Field(10, ge=1, description="knn: how many for each node.")


def _by_neighbors(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.similarity import neighborhood_overlap

    overlap = neighborhood_overlap(analysis.graph, analysis.projection, arguments.method)
    match _ends(analysis, arguments):
        case [source, target]:
            return _one_pair(analysis, source, target, overlap.around(source).value_of(target))
        case [source]:
            best = overlap.around(source)
        case _:
            best = overlap.best(arguments.top_k, arguments.max_steps)
    return _ranked(analysis, arguments, best, "pairs")


def _saved_vectors(analysis: Analysis, arguments: SimilarityArguments) -> np.ndarray:
    if arguments.properties:
        raise CodedError("INVALID_ARGUMENT", "Give either properties or model_id.")
    _, model = open_vectors(analysis.context, str(arguments.model_id))
    subject = Subject.of(analysis.context, "pretrain", arguments.graph_version)
    analysis.notes.append(subject.admit(model, arguments.allow_other_version))
    nodes, saved = model.saved_vectors(analysis.graph.names)
    vectors = np.full((analysis.graph.num_nodes, saved.shape[1]), np.nan)
    vectors[nodes] = saved
    return vectors


def _by_vectors(analysis: Analysis, arguments: SimilarityArguments) -> Answer:
    from graph_kernels.algorithms.nearest import nearest, node_numbers, similarities, usable_vectors

    graph = analysis.graph
    cosine = arguments.metric == "cosine" if arguments.metric else arguments.properties is None
    numbers = (
        _saved_vectors(analysis, arguments)
        if arguments.model_id
        else node_numbers(graph, arguments.properties)
    )
    nodes, vectors = usable_vectors(numbers, cosine)
    lacking = f"a missing or infinite value{', or only zeros' * cosine}"
    analysis.notes.append(f"The score is {'the cosine' if cosine else '1 / (1 + Euclidean distance)'}.")
    if len(nodes) < graph.num_nodes:
        analysis.notes.append(f"{graph.num_nodes - len(nodes):,} nodes were left out for {lacking}.")
    ends = _ends(analysis, arguments)
    for end in ends:
        if end not in nodes:
            raise CodedError("INVALID_ARGUMENT", f"{quoted(graph.names[end].as_py())} has {lacking}.")
    rows = np.searchsorted(nodes, ends) if ends else np.arange(len(nodes))
    if len(ends) == 2:
        return _one_pair(
            analysis, ends[0], ends[1], float(similarities(vectors, rows[:1], rows[1:], cosine)[0])
        )
    if len(rows) * min(arguments.k, len(nodes)) > _MOST_KNN_ROWS:
        raise CodedError("LIMIT_EXCEEDED", f"knn gives at most {_MOST_KNN_ROWS:,} rows. Lower k.")
    if arguments.is_too_slow(len(rows) * vectors.size * _SECONDS_PER_PRODUCT):
        message = (
            f"knn on {len(nodes):,} vectors this long would take minutes. Give a source, or strict=true."
        )
        raise CodedError("TOO_EXPENSIVE", message)
    sources, targets = nearest(vectors, rows, arguments.k)
    table = _table(analysis, nodes[sources], nodes[targets], similarities(vectors, sources, targets, cosine))
    return Answer(table=table, facts={"scope": f"the {arguments.k:,} nearest to each source"})


def _knn_seconds(size: Size) -> float:
    sources = 1 if size.arguments.source else size.nodes
    return size.nodes * (_SECONDS_PER_ELEMENT + sources * _SECONDS_PER_VECTOR_PAIR)


_SIMILARITY_METHODS = {
    **dict.fromkeys(
        ("jaccard", "overlap", "cosine"),
        Method(
            _by_neighbors,
            weights="strength",
            weighted_by_default=False,
            direction="as asked",
            takes=("direction", "top_k"),
            at_worst="bounded",
            seconds=_seconds,
        ),
    ),
    "knn": Method(
        _by_vectors,
        takes=("properties", "model_id", "allow_other_version", "metric", "k"),
        seconds=_knn_seconds,
        cheaper="Give a source.",
    ),
}


@method_tool(_SIMILARITY_METHODS, default="jaccard", reads=(GRAPH, THE_MODEL))
def node_similarity(context: Context, arguments: SimilarityArguments) -> Answered:
    """Finds nodes that are alike: by their sets of neighbours (weighted if use_weight=true), or with `knn`
    by numeric properties, features or a model's vectors."""
    is_weighted = (
        arguments.weight_property is not None if arguments.use_weight is None else arguments.use_weight
    )
    if is_weighted and arguments.parallel_edges is None:
        arguments = arguments.model_copy(update={"parallel_edges": "sum"})
    return Answered(**run_method(_SIMILARITY_METHODS, context, arguments))
