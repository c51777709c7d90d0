"""What the tools that list paths and cycles share. Routes come laid end to end, with their sizes."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from graph_kernels.arrays import Indices, Integers
from graph_kernels.tables import Table
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.fields import MAX_PAGE_ROWS
from runtime.tools.paging import Paged, fitting

if TYPE_CHECKING:
    from graph_kernels.algorithms.circuits import Circuits

# The routes and the first rows of their table share one reply.
_LISTED_BYTES = 2000
LISTED = "The first few, each whole. The table has all."
STOPPED = {
    "count": "There are more: the search stopped at max_results.",
    "size": "There may be more: the search stopped at the most rows that a table holds.",
    "effort": "The search stopped early, so finding no more proves nothing. strict=true goes on.",
}


def numbering(heading: str, sizes: Integers) -> dict[str, Integers]:
    """The columns that give each row's route, and its position in that route."""
    starts = np.repeat(sizes.cumsum() - sizes, sizes)
    return {heading: np.repeat(np.arange(len(sizes)), sizes), "position": np.arange(len(starts)) - starts}


def path_table(analysis: Analysis, nodes: Indices, sizes: Integers, **columns: Any) -> Table:
    return Table(analysis.graph.names, {**numbering("path", sizes), "node": nodes, **columns})


def first_routes(analysis: Analysis, arguments: Paged, nodes: Indices, sizes: Integers) -> list[list[str]]:
    ends = sizes[: arguments.page_size].cumsum()
    ends = ends[ends <= (_LISTED_BYTES if arguments.is_default_page else MAX_PAGE_ROWS)].tolist()
    names = analysis.graph.names.take(nodes[: max(ends, default=0)]).to_pylist()
    routes = [names[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return fitting(routes, _LISTED_BYTES) if arguments.is_default_page else routes


def effort(analysis: Analysis, arguments: AnalysisArguments) -> float:
    """In edges read: a second or two, and more on a large graph."""
    return math.inf if arguments.strict else 2e8 + 100 * analysis.graph.num_edges


def search_facts(analysis: Analysis, found: "Circuits") -> dict[str, Any]:
    """What the evidence says of a search that may have stopped early."""
    if found.stopped_by is None:
        return {}
    analysis.notes.append(STOPPED[found.stopped_by])
    return {"exactness": "bounded", "scope": f"the first {len(found.sizes):,} found, fewest edges first"}
