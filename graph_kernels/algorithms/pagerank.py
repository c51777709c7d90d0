"""PageRank (Page, Brin, Motwani and Winograd, 1999), as NetworkX defines it, with a proven error bound.

The scores x add up to 1 and solve x = d P x + t(x) p. P follows an edge in proportion to its weight, d is the
damping and p the personalization. t(x) is the mass that jumps: 1 - d of all of it, and the rest of what lies
on dangling nodes, which have no weight going out.

Power iteration is quickest where walks mix fast. When it slows, the sweeps become block Gauss-Seidel (Arasu,
Novak, Tomkins and Tomlin, "PageRank Computation and the Structure of the Web", 2002): each wave of nodes
pulls, in parallel, from the newest scores of the other waves. After either sweep from x to y, only the terms
that used x are unmet, so the residual of y is at most d |y - x| + |t(y) - t(x)| in the L1 norm. The error is
at most the residual over 1 - d.

Where edges run both ways, those sweeps also overshoot each step by a factor w (Young's successive
over-relaxation). That adds (1 - 1 / w) |y - x| to the residual.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.pull_layout import PullLayout, pull_layout
from graph_kernels.arrays import Floats, Indices, Integers, Out
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import refuse_negative_weights
from graph_kernels.intrinsics import signed, stream_ahead, unsigned
from graph_kernels.jit import kernel, subroutine
from graph_kernels.teamwork import LEADER, first_task, next_task, post, team

MAX_ERROR = 1e-5

# Sweeps over a graph with fewer nodes and edges than this are cheap, so they go on much longer.
_SMALL_GRAPH = 250_000
_SMALL_GRAPH_ERROR = 1e-10
# Power iteration goes on while each sweep leaves no more than this share of the residual.
_QUICK_DECAY = 0.4
# With damping near 1, mass circles a cycle almost undamped, and rounding can keep it going for ever. A long
# run therefore now and then starts a sweep from the mean of the last two, in which such swings cancel.
_AVERAGE_AFTER = 64
_AVERAGE_EVERY = 8
_ROUNDING = 2.0**-53
_USUAL_SWEEPS = 10


class PageRank(NamedTuple):
    scores: Floats
    iterations: int
    # No less than the sum over all nodes of each score's error.
    error_bound: float
    # Whether that bound is under MAX_ERROR.
    converged: bool


def pagerank(
    graph: Graph, projection: Projection, *, damping: float, personalization: Floats | None
) -> PageRank:
    """`personalization` has an item for each node, on any scale. None weighs all nodes alike."""
    if not 0 <= damping < 1:
        raise CodedError("INVALID_ARGUMENT", f"damping must be at least 0 and below 1, not {damping:g}.")
    refuse_negative_weights(graph, projection, "PageRank")
    if not graph.num_nodes:
        return PageRank(np.empty(0), 0, 0.0, True)
    layout = pull_layout(graph, projection)
    jumps = np.empty(0) if personalization is None else distribution(personalization)[layout.order]

    # Each term of a sum can add one rounding to the residual: along a row, a column, a block and the blocks.
    terms = layout.longest_sums.sum() + np.diff(layout.block_starts).max() + len(layout.block_starts) + 8
    rounding = float(terms) * _ROUNDING
    wanted_error = (
        _SMALL_GRAPH_ERROR if graph.num_nodes + graph.num_edges < _SMALL_GRAPH else 0.99 * MAX_ERROR
    )
    wanted_residual = max(wanted_error * (1 - damping) - rounding, rounding)
    # Twice what power iteration needs at worst. Reaching it shows in the bound.
    max_sweeps = 2 * math.ceil(math.log(wanted_residual / 4) / math.log(max(damping, 0.5)))
    # What each node offers along an edge. It changes only between waves, so no thread sees another's writes.
    offers, by_row = np.empty((2, graph.num_nodes))
    shared = (layout, jumps, damping, np.empty(2), offers, by_row, np.empty(3 * len(layout.block_starts)))
    with team(partial(_pull_blocks, *shared), _USUAL_SWEEPS * len(layout.sources)) as board:
        scores, sweeps, residual = _solve(
            *shared, board, projection.is_symmetric(graph), wanted_residual, min(max_sweeps, 2**62)
        )
    error_bound = (residual + rounding) / (1 - damping)
    return PageRank(scores, sweeps, error_bound, error_bound < MAX_ERROR)


def distribution(values: Floats) -> Floats:
    if not (np.isfinite(values).all() and values.min() >= 0 and values.max() > 0):
        message = "personalization needs finite values of zero or more, and at least one above zero."
        raise CodedError("INVALID_ARGUMENT", message)
    # Scaled first, so that the sum cannot overflow.
    scaled: Floats = values / values.max()
    return scaled / float(scaled.sum())


@subroutine
def _term(sources: Indices, probabilities: Floats, entry: int, offers: Floats) -> float:
    offer: float = offers[sources[unsigned(entry)]]
    return offer * probabilities[unsigned(entry)] if len(probabilities) else offer


@subroutine
def _pull_row(sources: Indices, probabilities: Floats, entry: int, end: int, offers: Floats) -> float:
    pulled = 0.0
    # Four terms are added apart from the running sum, which each would otherwise wait for.
    while entry + 4 <= end:
        stream_ahead(sources, entry)
        stream_ahead(probabilities, entry)
        first_pair = _term(sources, probabilities, entry, offers)
        first_pair += _term(sources, probabilities, entry + 1, offers)
        second_pair = _term(sources, probabilities, entry + 2, offers)
        second_pair += _term(sources, probabilities, entry + 3, offers)
        pulled += first_pair + second_pair
        entry += 4
    while entry < end:
        pulled += _term(sources, probabilities, entry, offers)
        entry += 1
    return pulled


@kernel()
def _pull_blocks(
    layout: PullLayout,
    jumps: Floats,
    damping: float,
    factors: Floats,
    offers: Floats,
    scores: Out[Floats],
    sums: Out[Floats],
    board: Out[Integers],
    member: int,
) -> None:
    """Updates each block's scores, and stores their change, their total and their dangling total."""
    offsets, sources, probabilities, shares = layout[1:5]
    block = first_task(board, member)
    while block >= 0:
        jumping, overshoot = factors[0], factors[1]
        even_jump = jumping / len(scores)
        change = total = dangling = 0.0
        for row in range(unsigned(layout.block_starts[block]), unsigned(layout.block_starts[block + 1])):
            start, end = signed(offsets[row]), signed(offsets[row + unsigned(1)])
            pulled = _pull_row(sources, probabilities, start, end, offers)
            score = damping * pulled + (jumping * jumps[row] if len(jumps) else even_jump)
            is_dangling = shares[row] == 0
            score = max(score + (score - scores[row]) * ((overshoot - 1) * (not is_dangling)), 0.0)
            # No edge reads a dangling node, so its change is no part of the residual.
            change += abs(score - scores[row]) * (not is_dangling)
            total += score
            dangling += score * is_dangling
            scores[row] = score
        sums[3 * block] = change
        sums[3 * block + 1] = total
        sums[3 * block + 2] = dangling
        block = next_task(board, member)


@subroutine
def _settle_jumps(used: float, found: float, isolated: float) -> float:
    """Mass that lands on an isolated node just jumps again. Summing that series at once saves sweeps."""
    # Any share up to the true one converges. Near 1, it would magnify rounding.
    echo = min(isolated, 0.9)
    return (found - echo * used) / (1 - echo)


@subroutine
def _better_overshoot(overshoot: float, decay: float, damping: float) -> float:
    """The best factor for the decay just seen (Hageman and Young, "Applied Iterative Methods", 1981)."""
    if decay <= overshoot - 1:
        return overshoot
    # What a sweep of power iteration would leave of the slowest part of the error.
    radius = min((decay + overshoot - 1) / (overshoot * math.sqrt(decay)), damping)
    return max(overshoot, 2 / (1 + math.sqrt(1 - radius**2)))


@kernel()
def _solve(
    layout: PullLayout,
    jumps: Floats,
    damping: float,
    factors: Out[Floats],
    offers: Out[Floats],
    scores: Out[Floats],
    sums: Out[Floats],
    board: Out[Integers],
    may_overshoot: bool,
    wanted_residual: float,
    max_sweeps: int,
) -> tuple[Floats, int, float]:
    order, offsets, _, _, shares, block_starts, wave_starts, _ = layout
    num_nodes = len(order)
    dangling = 0.0
    isolated = 0.0
    for row in range(num_nodes):
        scores[row] = jumps[row] if len(jumps) else 1.0 / num_nodes
        offers[row] = scores[row] * shares[row]
        dangling += scores[row] * (shares[row] == 0)
        isolated += scores[row] * ((shares[row] == 0) & (offsets[row] == offsets[row + 1]))
    jumping = _settle_jumps(1.0, 1 - damping + damping * dangling, isolated)
    total = 1.0
    residual = np.inf
    sweeps = 0
    num_waves = len(wave_starts) - 1
    waves_at_once = 1 if may_overshoot else num_waves
    overshoot = 1.0
    earlier_scores = scores
    earlier_jumping = jumping
    while residual > wanted_residual and sweeps < max_sweeps:
        if sweeps >= _AVERAGE_AFTER and sweeps % _AVERAGE_EVERY == 0:
            earlier_scores = scores.copy()
            earlier_jumping = jumping
        elif sweeps >= _AVERAGE_AFTER and sweeps % _AVERAGE_EVERY == 1:
            for row in range(num_nodes):
                scores[row] = (scores[row] + earlier_scores[row]) / 2
                offers[row] = scores[row] * shares[row]
            jumping = (jumping + earlier_jumping) / 2
        factors[0], factors[1] = jumping, overshoot
        for wave in range(0, num_waves, waves_at_once):
            first = wave_starts[wave]
            last = wave_starts[wave + waves_at_once]
            post(board, first, last)
            _pull_blocks(layout, jumps, damping, factors, offers, scores, sums, board, LEADER)
            for row in range(unsigned(block_starts[first]), unsigned(block_starts[last])):
                offers[row] = scores[row] * shares[row]
        change = total = dangling = 0.0
        for block in range(len(block_starts) - 1):
            change += sums[3 * block]
            total += sums[3 * block + 1]
            dangling += sums[3 * block + 2]
        # The total drifts from 1, but the equation holds on any scale, so scores are scaled only at the end.
        next_jumping = (1 - damping) * total + damping * dangling
        next_residual = ((damping + 1 - 1 / overshoot) * change + abs(next_jumping - jumping)) / total
        decay = next_residual / residual
        if decay > _QUICK_DECAY:
            waves_at_once = 1
        # Overshooting ends for good in a long run, or if it falls behind the worst of power iteration.
        may_overshoot &= sweeps < _AVERAGE_AFTER and next_residual < 4 * damping**sweeps
        overshoot = _better_overshoot(overshoot, decay, damping) if may_overshoot else 1.0
        residual = next_residual
        jumping = _settle_jumps(jumping, next_jumping, isolated)
        sweeps += 1
    by_node = np.empty(num_nodes, np.float64)
    for row in range(num_nodes):
        by_node[order[row]] = scores[row] / total
    return by_node, sweeps, residual
