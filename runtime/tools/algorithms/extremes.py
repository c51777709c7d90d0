"""The greatest and least eccentricity, and the nodes that have them. A few searches often settle these."""

from typing import TYPE_CHECKING, Any

import numpy as np

from graph_kernels.arrays import Floats
from runtime.tools.algorithms.connectedness import check_connected
from runtime.tools.algorithms.sampling import all_pairs_seconds, search_seconds
from runtime.tools.analysis import Analysis
from runtime.tools.answers import node_table
from runtime.tools.methods import Answer, Method, Size, check_patience

if TYPE_CHECKING:
    from graph_kernels.algorithms.eccentricity import Bounds

# How long the searches for a diameter or radius may take on one core.
_SEARCH_SECONDS = 30
# Less for their nodes, since a refusal may follow.
_NODE_SEARCH_SECONDS = 3
_FEWEST_ROUNDS = 8
_ROUND_OVERHEAD_SECONDS = 1e-4

DIAMETER_IS_QUICKER = "global_metrics finds the diameter and the radius far sooner."


def nodes_at(analysis: Analysis, values: Floats, extreme: float) -> Answer:
    from graph_kernels.algorithms.eccentricity import TIE

    nodes = np.flatnonzero(np.abs(values - extreme) <= TIE * extreme)
    return Answer(float(extreme), node_table(analysis, nodes, value=values[nodes]))


def _bounds(analysis: Analysis, size: Size, seconds: float, *, greatest: bool, every_node: bool) -> "Bounds":
    from graph_kernels.algorithms.eccentricity import eccentricity_bounds

    check_connected(analysis, size.arguments.method)
    # No longer than a search from every node would take, so the two together take at most twice that.
    seconds = all_pairs_seconds(size) if size.arguments.strict else min(all_pairs_seconds(size), seconds)
    rounds = max(_FEWEST_ROUNDS, int(seconds / (search_seconds(size) + _ROUND_OVERHEAD_SECONDS)))
    return eccentricity_bounds(
        analysis.graph, analysis.projection, rounds, greatest=greatest, every_node=every_node
    )


def _extreme_distance(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.eccentricity import eccentricities

    size, greatest = Size.of(analysis, arguments), arguments.method == "diameter"
    lowers, uppers, is_settled = _bounds(analysis, size, _SEARCH_SECONDS, greatest=greatest, every_node=False)
    if not is_settled and (arguments.strict or all_pairs_seconds(size) <= _SEARCH_SECONDS):
        lowers = uppers = eccentricities(analysis.graph, analysis.projection)
    lower, upper = (float(values.max() if greatest else values.min()) for values in (lowers, uppers))
    value = lower if greatest else upper
    value = value if analysis.weighted else int(value)
    if lower == upper:
        return Answer(value)
    analysis.notes.append(
        f"The search stopped knowing that the {arguments.method} is from {lower:g} to {upper:g}. "
        "Pass strict=true to settle it."
    )
    return Answer(value, facts={"exactness": "bounded"})


def _extreme_nodes(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.eccentricity import eccentricities

    size, greatest = Size.of(analysis, arguments), arguments.method == "periphery"
    bounds = _bounds(analysis, size, _NODE_SEARCH_SECONDS, greatest=greatest, every_node=True)
    values = bounds.lower if greatest else bounds.upper
    if not bounds.is_settled:
        check_patience(size, all_pairs_seconds(size), DIAMETER_IS_QUICKER)
        values = eccentricities(analysis.graph, analysis.projection)
    return nodes_at(analysis, values, values.max() if greatest else values.min())


def _seconds(size: Size) -> float:
    return min(_SEARCH_SECONDS, 2 * _FEWEST_ROUNDS * search_seconds(size) + all_pairs_seconds(size))


EXTREME_DISTANCE = Method(
    _extreme_distance, "min", "cost", weighted_by_default=False, at_worst="bounded", seconds=_seconds
)
EXTREME_NODES = Method(_extreme_nodes, "min", "cost", weighted_by_default=False, seconds=_seconds)
