"""Whether every node has a path to every other, which many methods need."""

from runtime.tools.analysis import Analysis
from runtime.tools.methods import unsuitable


def count_components(analysis: Analysis) -> int:
    """Strong ones, where the analysis follows direction."""
    from graph_kernels.algorithms.strong_components import strong_components
    from graph_kernels.algorithms.weak_components import weak_components

    return len((weak_components if analysis.undirected else strong_components)(analysis.graph).sizes)


def check_connected(analysis: Analysis, method: str) -> None:
    if (count := count_components(analysis)) != 1:
        kind, way_out = ("", "") if analysis.undirected else ("strong ", ", or pass treat_as_undirected=true")
        raise unsuitable(
            f"{method} needs a path from every node to every other, and this graph has {count:,} {kind}"
            f"components. Take the largest with subgraph_extraction{way_out}."
        )
