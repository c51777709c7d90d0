"""Sets of nodes that are all linked to each other."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from pydantic import Field

from graph_kernels.graph.names import find_node
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.answers import DEFAULT_MAX_RESULTS, MaxResults, enumerated, node_table, score_table
from runtime.tools.context import Context
from runtime.tools.fields import Node
from runtime.tools.methods import Answer, Answered, Method, method_tool, per_element, run_method
from runtime.tools.networkx_adapter import call_networkx

# Some 10 seconds of search. A graph can have exponentially many cliques, whatever its size suggests.
_MOST_CLIQUES_SEARCHED = 2_000_000


class CliqueArguments(AnalysisArguments):
    node: Node | None = Field(None, description="Only the cliques that hold this node.")
    max_results: MaxResults = DEFAULT_MAX_RESULTS


class _Search:
    """The maximal cliques: all of them if strict, and otherwise as many as can be found in good time."""

    def __init__(self, analysis: Analysis, arguments: CliqueArguments) -> None:
        holding = None if arguments.node is None else [find_node(analysis.graph, arguments.node)]
        self.cliques: Iterator[list[int]] = call_networkx(analysis, "find_cliques", holding, loops=False)
        self.first = islice(self.cliques, None if arguments.strict else _MOST_CLIQUES_SEARCHED)
        self._analysis = analysis

    def facts(self) -> dict[str, str]:
        if next(self.cliques, None) is None:
            return {}
        self._analysis.notes.append(
            "The search stopped early, so values are lower bounds. strict=true goes on."
        )
        return {"exactness": "bounded", "scope": f"the first {_MOST_CLIQUES_SEARCHED:,} maximal cliques"}


def _find_cliques(analysis: Analysis, arguments: CliqueArguments) -> Answer:
    cliques = map(sorted, _Search(analysis, arguments).cliques)
    return enumerated(analysis, "clique", cliques, arguments.max_results)


def _clique_number(analysis: Analysis, arguments: CliqueArguments) -> Answer:
    search = _Search(analysis, arguments)
    largest: list[int] = max(search.first, key=len, default=[])
    return Answer(len(largest), node_table(analysis, sorted(largest)), search.facts())


def _number_of_cliques(analysis: Analysis, arguments: CliqueArguments) -> Answer:
    search = _Search(analysis, arguments)
    memberships = np.zeros(analysis.graph.num_nodes, np.int64)
    count = 0
    while batch := list(islice(search.first, 50_000)):
        count += len(batch)
        np.add.at(memberships, np.fromiter(chain.from_iterable(batch), np.int64), 1)
    return Answer(count, score_table(analysis, memberships), search.facts())


_SEARCH = per_element(2e-5)
_METHODS = {
    "find_cliques": Method(
        _find_cliques, direction="undirected", takes=("node", "max_results"), networkx=True
    ),
    "clique_number": Method(
        _clique_number, direction="undirected", takes=("node",), networkx=True, seconds=_SEARCH
    ),
    "number_of_cliques": Method(
        _number_of_cliques, direction="undirected", takes=("node",), networkx=True, seconds=_SEARCH
    ),
}


@method_tool(_METHODS, default="find_cliques")
def clique_analysis(context: Context, arguments: CliqueArguments) -> Answered:
    """Maximal cliques, ignoring direction and weights. `find_cliques` lists them; `clique_number` gives the
    largest and its size; `number_of_cliques` counts them, in all and for each node."""
    return Answered(**run_method(_METHODS, context, arguments))
