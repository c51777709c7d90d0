"""The shapes that methods' answers take: scores, nodes, edges, groups and bounded enumerations."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from graph_kernels.tables import Order, Table
from runtime.tools.analysis import Analysis
from runtime.tools.fields import Whole
from runtime.tools.methods import Answer

DEFAULT_MAX_RESULTS = 10_000
MaxResults = Annotated[
    Whole, Field(ge=1, description="An enumeration stops after this many; the evidence says so.")
]

# An enumeration also stops here, since each of its items may be as large as the graph.
MOST_ROWS = 5_000_000


def most_results(arguments: Any) -> int:
    """strict=true lifts the default limit, but not one that the caller gave."""
    lifted = arguments.strict and "max_results" not in arguments.model_fields_set
    return MOST_ROWS if lifted else min(int(arguments.max_results), MOST_ROWS)


def score_table(analysis: Analysis, scores: np.ndarray) -> Table:
    """Every node's score, best first."""
    return Table(analysis.graph.names, {"value": scores}, Order("value", descending=True))


def node_table(analysis: Analysis, nodes: Iterable[int], **columns: Any) -> Table:
    return Table(analysis.graph.names, {"node": _indices(nodes), **columns})


def pair_table(
    analysis: Analysis,
    pairs: Iterable[Sequence[int]] | np.ndarray,
    headings: tuple[str, ...] = ("source", "target"),
    **columns: Any,
) -> Table:
    """A row for each edge, or other tuple of nodes, with a heading for each member."""
    flat = pairs if isinstance(pairs, np.ndarray) else chain.from_iterable(pairs)
    members = np.ascontiguousarray(_indices(flat).reshape(-1, len(headings)).T)
    named = dict(zip(headings, members, strict=True))
    return Table(analysis.graph.names, named | columns, node_columns=headings)


def group_table(
    analysis: Analysis, heading: str, groups: Sequence[Collection[int]], *, ordered: bool = False
) -> Table:
    """A row for each member: its group's number under `heading`, its `position` if ordered, and `node`."""
    sizes = np.fromiter(map(len, groups), np.int64, len(groups))
    columns = {heading: np.repeat(np.arange(len(groups)), sizes)}
    if ordered:
        columns["position"] = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
    return Table(analysis.graph.names, {**columns, "node": _indices(chain.from_iterable(groups))})


def enumerated(
    analysis: Analysis,
    heading: str,
    groups: Iterable[Collection[int]],
    max_results: int,
    *,
    ordered: bool = False,
) -> Answer:
    """The first groups as a table, with their number as the value. `bounded` if there were more."""
    found: list[Collection[int]] = []
    rows, facts = 0, {}
    for group in groups:
        if len(found) == max_results or rows >= MOST_ROWS:
            limit = "max_results" if len(found) == max_results else f"the limit of {MOST_ROWS:,} rows"
            analysis.notes.append(f"There are more: the search stopped at {limit}.")
            facts = {"exactness": "bounded", "scope": f"the first {len(found):,} found"}
            break
        found.append(group)
        rows += len(group)
    return Answer(len(found), group_table(analysis, heading, found, ordered=ordered), facts)


def _indices(nodes: Iterable[int]) -> np.ndarray:
    return (
        nodes.astype(np.uint32, copy=False)
        if isinstance(nodes, np.ndarray)
        else np.fromiter(nodes, np.uint32)
    )
