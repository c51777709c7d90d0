"""Sets of nodes that are all linked to each other."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from graph_kernels.graph.names import find_node
from graph_kernels.tables import Table
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.answers import (
    DEFAULT_MAX_RESULTS,
    MOST_ROWS,
    MaxResults,
    most_results,
    node_table,
    score_table,
)
from runtime.tools.context import Context
from runtime.tools.fields import Node
from runtime.tools.methods import Answer, Answered, Method, method_tool, per_element, run_method

# Some 10 seconds. A graph can have exponentially many cliques, whatever its size suggests.
_MOST_STEPS = 3_000_000_000


class CliqueArguments(AnalysisArguments):
    node: Node | None = Field(None, description="Only the cliques that hold this node.")
    max_results: MaxResults = DEFAULT_MAX_RESULTS


def _search(analysis: Analysis, arguments: CliqueArguments, **options: Any) -> tuple[Any, dict[str, str]]:
    from graph_kernels.algorithms.cliques import maximal_cliques

    holding = None if arguments.node is None else find_node(analysis.graph, arguments.node)
    max_steps = None if arguments.strict else _MOST_STEPS
    found = maximal_cliques(analysis.graph, holding=holding, max_steps=max_steps, **options)
    if found.is_complete:
        return found, {}
    if "max_listed" in options:
        analysis.notes.append(f"The search stopped early, having found {found.total:,}.")
    else:
        analysis.notes.append("The search stopped early, so values are lower bounds. strict=true goes on.")
    return found, {"exactness": "bounded", "scope": "the cliques found first, around the hubs"}


def _find_cliques(analysis: Analysis, arguments: CliqueArguments) -> Answer:
    found, facts = _search(analysis, arguments, max_listed=most_results(arguments), max_rows=MOST_ROWS)
    columns = {"clique": np.repeat(np.arange(found.total), found.sizes), "node": found.nodes}
    return Answer(found.total, Table(analysis.graph.names, columns), facts)


def _clique_number(analysis: Analysis, arguments: CliqueArguments) -> Answer:
    found, facts = _search(analysis, arguments, only_largest=True)
    return Answer(len(found.largest), node_table(analysis, found.largest), facts)


def _number_of_cliques(analysis: Analysis, arguments: CliqueArguments) -> Answer:
    found, facts = _search(analysis, arguments)
    return Answer(found.total, score_table(analysis, found.memberships), facts)


_SEARCH = Method(
    _clique_number, direction="undirected", takes=("node",), at_worst="bounded", seconds=per_element(3e-7)
)
_METHODS = {
    "find_cliques": replace(_SEARCH, function=_find_cliques, takes=("node", "max_results")),
    "clique_number": _SEARCH,
    "number_of_cliques": replace(_SEARCH, function=_number_of_cliques),
}


@method_tool(_METHODS, default="find_cliques")
def clique_analysis(context: Context, arguments: CliqueArguments) -> Answered:
    """Maximal cliques, ignoring direction and weights. `find_cliques` lists them; `clique_number` gives the
    largest and its size; `number_of_cliques` counts them, in all and for each node."""
    return Answered(**run_method(_METHODS, context, arguments))
