"""Whether every node has a path to every other, which many methods need."""

from typing import TYPE_CHECKING

from runtime.tools.analysis import Analysis
from runtime.tools.methods import unsuitable

if TYPE_CHECKING:
    from graph_kernels.algorithms.partition import Partition


def components(analysis: Analysis) -> "Partition":
    """Strong ones, where the analysis follows direction."""
    from graph_kernels.algorithms.strong_components import strong_components
    from graph_kernels.algorithms.weak_components import weak_components
    from graph_kernels.partitioned import components as partitioned

    if analysis.undirected and analysis.partitions:
        return partitioned.weak_components(analysis.graph, analysis.partitions)
    return (weak_components if analysis.undirected else strong_components)(analysis.graph)


def check_connected(analysis: Analysis, method: str) -> None:
    if (count := len(components(analysis).sizes)) != 1:
        kind = "" if analysis.undirected else "strongly "
        way_out = "" if analysis.undirected else " and strong=true, or pass treat_as_undirected=true"
        raise unsuitable(
            f"{method} needs a path from every node to every other, and this graph has {count:,} {kind}"
            f"connected components. Use subgraph_extraction with largest_component{way_out}."
        )
