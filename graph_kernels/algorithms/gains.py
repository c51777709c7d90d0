"""The choice that Louvain and Leiden both make for a node: which group of its neighbours' to join."""

from graph_kernels.arrays import Floats, Indices, Out
from graph_kernels.intrinsics import choose, signed
from graph_kernels.jit import subroutine


@subroutine
def best_group(
    groups: Indices, count: int, links: Out[Floats], strengths: Floats, cost: float, own: int, to_beat: float
) -> tuple[int, float]:
    """The best of `groups[:count]` and its gain, or `own` if none gains more than `to_beat`.

    Joining a group gains its item of `links`, the weight of the node's edges to it, less `cost` times its
    strength. The links are left at zero for the next node, so a group that is listed again cannot win again.
    """
    best = signed(own)
    best_gain = to_beat
    for position in range(count):
        group = groups[position]
        gain = links[group] - cost * strengths[group]
        links[group] = 0.0
        best = choose(gain > best_gain, group, best)
        best_gain = max(best_gain, gain)
    return best, best_gain
