"""From a description to the nodes or edges that it may mean."""

import math
from functools import partial

import numpy as np

from graph_kernels.graph import lookup
from graph_kernels.graph.container import Graph
from graph_kernels.search import entities
from graph_kernels.search.descriptions import Kind
from graph_kernels.search.word_index import Singles
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Cost, tool
from runtime.tools.lookups import GraphArguments, Shown, edge_row
from runtime.tools.paging import Row, abridged, fitting
from runtime.tools.search.arguments import EdgeFilters, EdgeSort, NodeFilters, NodeSort, Query, passing
from runtime.tools.search.ranking import Found, Search, SearchArguments, estimate
from runtime.tools.search.vectors import cosines_to, has_vectors

# On a larger graph, an exact name is answered at once, and a name with one typo without weighing meaning.
_MOST_NODES_ALWAYS_SCORED = 20_000
_MOST_ROWS_AT_HAND = 50
_NEIGHBORS_SHOWN = 3
# An end of an edge may be any node that scores this share of the best one's score.
_NEARLY_BEST = 0.85
_PARALLEL_EDGES_SHOWN = 100


class NodeSearch(SearchArguments):
    filters: NodeFilters | None = None
    sort: NodeSort | None = None


@tool(Cost.LOOKUP, reads=(GRAPH,), estimate=estimate("node"))
def search_node(context: Context, arguments: NodeSearch) -> Found:
    """Finds nodes by name, misspelling, words or meaning, in names, types, text and properties. Without a
    query it filters and sorts. If `ambiguous`, refine before using `best`."""
    search = Search(context, arguments, "node")
    graph, query = search.graph, search.query
    is_plain = not (arguments.filters or arguments.sort or arguments.rerank or arguments.offset)
    exact = entities.exact_node(graph, query) if query else None
    if exact is not None and is_plain and graph.num_nodes > _MOST_NODES_ALWAYS_SCORED:
        return _by_exact_name(search, exact)
    context.spend(math.inf)
    allowed = passing(graph, "node", arguments.filters, search.notes)
    if not query:
        _note_stored_vectors(search)
        scores = np.ones(graph.num_nodes, np.float32) if allowed is None else allowed.astype(np.float32)
        return search.reply(
            scores, arguments.sort, lambda node, score: _node_row(graph, node, score, "filter")
        )
    search.methods += ["exact", "spelling", "words"]
    found = entities.score_nodes(graph, query, allowed, partial(_node_cosines, search, query))
    return search.reply(
        found.total, arguments.sort, lambda node, score: _node_row(graph, node, score, found.match(node))
    )


def _by_exact_name(search: Search, exact: int) -> Found:
    search.context.spend(math.inf if search.arguments.top_k > _MOST_ROWS_AT_HAND else 0)
    search.methods += ["exact", "words"]
    _note_stored_vectors(search)
    others, scores = entities.namesakes(search.graph, search.query)
    return search.reply(
        np.append(np.float32(1), scores[others != exact]),
        None,
        lambda node, score: _node_row(search.graph, node, score, "exact" if node == exact else "words"),
        items=np.append(exact, others[others != exact]),
    )


def _note_stored_vectors(search: Search) -> None:
    is_wanted = search.context.settings.embedding_provider != "lexical"
    search.semantic_enabled = is_wanted and has_vectors(search.context.manifest, search.version, search.kind)


def _node_cosines(search: Search, query: str, is_named: bool) -> Singles | None:
    is_large = search.graph.num_nodes > _MOST_NODES_ALWAYS_SCORED
    # Vectors that are still to be built are asked for even so, which starts their build.
    if is_named and is_large and has_vectors(search.context.manifest, search.version, "node"):
        _note_stored_vectors(search)
        return None
    return _cosines(search, "node", query)


def _cosines(search: Search, kind: Kind, query: str) -> Singles | None:
    cosines = cosines_to(search.context, search.version, kind, query, search.notes)
    search.semantic_enabled = cosines is not None
    if cosines is not None and "meaning" not in search.methods:
        search.methods.append("meaning")
    return cosines


def _node_row(graph: Graph, node: int, score: float, match: str) -> Row:
    index, degrees = lookup.incidence(graph), lookup.degrees_of(graph, node)
    leaving = index.out_edges[index.out_offsets[node] : index.out_offsets[node + 1]][:10]
    arriving = index.in_edges[index.in_offsets[node] : index.in_offsets[node + 1]][:10]
    near = list(dict.fromkeys([*graph.targets[leaving].tolist(), *graph.sources[arriving].tolist()]))
    sides = {"in_degree": degrees.arriving, "out_degree": degrees.leaving} if graph.is_directed else {}
    return {
        "node": graph.names[node].as_py(),
        "score": score,
        "match": match,
        "degree": degrees.leaving + degrees.arriving,
        **sides,
        **_shown().item(graph, graph.node_data, graph.node_properties, node),
        "neighbors": fitting(
            [abridged(graph.names[other].as_py()) for other in near[:_NEIGHBORS_SHOWN]], 150
        ),
    }


def _shown() -> Shown:
    return Shown(GraphArguments())


class EdgeSearch(SearchArguments):
    source_query: Query = ""
    target_query: Query = ""
    filters: EdgeFilters | None = None
    sort: EdgeSort | None = None


@tool(Cost.TASK, reads=(GRAPH,), estimate=estimate("edge"))
def search_edge(context: Context, arguments: EdgeSearch) -> Found:
    """Finds edges by words or meaning, or by their ends, which are found as by search_node. Each parallel
    edge is a row with its own edge_id."""
    search = Search(context, arguments, "edge")
    graph = search.graph
    _note_stored_vectors(search)
    sources, targets = (_ends(search, query) for query in (arguments.source_query, arguments.target_query))
    scores = sources[graph.sources] * targets[graph.targets]
    if not graph.is_directed:
        scores = np.maximum(scores, sources[graph.targets] * targets[graph.sources])
    if (allowed := passing(graph, "edge", arguments.filters, search.notes)) is not None:
        scores *= allowed
    found = None
    if search.query:
        search.methods += [method for method in ("spelling", "words") if method not in search.methods]
        found = entities.score_edges(graph, search.query, _cosines(search, "edge", search.query))
        scores *= found.total

    def row_of(edge: int, score: float) -> Row:
        parallel = lookup.edges_between(graph, graph.sources[edge], graph.targets[edge], math.inf)
        match = found.match(edge) if found else "ends" if search.methods else "filter"
        return edge_row(graph, edge, _shown()) | {
            "score": score,
            "match": match,
            "num_parallel": len(parallel),
        }

    is_pair = arguments.source_query and arguments.target_query and "top_k" not in arguments.model_fields_set
    return search.reply(scores, arguments.sort, row_of, top_k=_PARALLEL_EDGES_SHOWN if is_pair else None)


def _ends(search: Search, query: str) -> Singles:
    """How well each node fits as this end."""
    graph = search.graph
    if not query.strip():
        return np.ones(graph.num_nodes, np.float32)
    exact = entities.exact_node(graph, query)
    methods = ("exact",) if exact is not None else ("exact", "spelling", "words")
    search.methods += [method for method in methods if method not in search.methods]
    if exact is not None:
        return np.asarray(np.arange(graph.num_nodes) == exact, np.float32)
    search.is_doubtful |= len(query.strip()) < 3
    scores = entities.score_nodes(graph, query, None, partial(_node_cosines, search, query)).total
    best = scores.max(initial=0)
    fitting_well: Singles = scores * (scores >= (best if best >= entities.SAME_NAME else _NEARLY_BEST * best))
    return fitting_well
