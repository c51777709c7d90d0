"""Moves the nodes of one connected graph towards a balance of forces.

The forces are ForceAtlas2's (Jacomy and others, 2014): edges pull in proportion to their length, and nodes
push in proportion to their masses over their distance. A quadtree lets a far group push as one body (Barnes
and Hut, 1986), and the longest step shrinks to nothing, as in Fruchterman and Reingold's method.
"""

import numpy as np

from graph_kernels.arrays import Floats, Indices, Out
from graph_kernels.jit import kernel, subroutine

# A cell pushes as one body when its side is less than this share of its distance.
_OPENING = 0.9
_DEEPEST = 24
_MOMENTUM = 0.7
_MASS, _X, _Y, _SIDE = range(4)


@subroutine
def _fill_quadtree(x: Floats, y: Floats, masses: Floats, children: np.ndarray, cells: np.ndarray) -> None:
    """A child is 0 for nothing, the number of a cell, or `~node`."""
    left = right = x[0]
    top = bottom = y[0]
    for node in range(len(x)):
        left, right = min(left, x[node]), max(right, x[node])
        top, bottom = min(top, y[node]), max(bottom, y[node])
    whole = max(right - left, bottom - top) * 1.001 + 1e-9
    for field in range(4):
        children[0, field] = cells[0, field] = 0
    used = 1
    for node in range(len(x)):
        cell, side = 0, whole
        for _ in range(_DEEPEST):
            cells[cell, _MASS] += masses[node]
            cells[cell, _X] += masses[node] * x[node]
            cells[cell, _Y] += masses[node] * y[node]
            cells[cell, _SIDE] = side
            side /= 2
            quarter = int((x[node] - left) / side) % 2 + int((y[node] - top) / side) % 2 * 2
            child = children[cell, quarter]
            if child == 0:
                children[cell, quarter] = ~node
                break
            if child < 0:
                # The node that was alone here moves down into a new cell.
                other, child = ~child, used
                used += 1
                children[cell, quarter] = child
                for field in range(4):
                    children[child, field] = 0
                inner = int((x[other] - left) * 2 / side) % 2 + int((y[other] - top) * 2 / side) % 2 * 2
                children[child, inner] = ~other
                cells[child, _MASS] = masses[other]
                cells[child, _X] = masses[other] * x[other]
                cells[child, _Y] = masses[other] * y[other]
                cells[child, _SIDE] = side
            cell = child
    for cell in range(used):
        cells[cell, _X] /= cells[cell, _MASS]
        cells[cell, _Y] /= cells[cell, _MASS]


@kernel(fastmath=True)
def relax(
    x: Out[Floats],
    y: Out[Floats],
    masses: Floats,
    sources: Indices,
    targets: Indices,
    longest_step: float,
    rounds: int,
) -> None:
    count = len(x)
    children = np.empty((count * _DEEPEST + 1, 4), np.int32)
    cells = np.empty((count * _DEEPEST + 1, 4), np.float64)
    pending = np.empty(4 * _DEEPEST + 8, np.int32)
    force_x, force_y = np.zeros(count), np.zeros(count)
    step_x, step_y = np.zeros(count), np.zeros(count)
    for done in range(rounds):
        _fill_quadtree(x, y, masses, children, cells)
        for node in range(count):
            push_x = push_y = 0.0
            pending[0], height = 0, 1
            while height:
                height -= 1
                cell = pending[height]
                for quarter in range(4):
                    child = children[cell, quarter]
                    if child == 0:
                        continue
                    if child < 0:
                        dx, dy, mass, side = x[node] - x[~child], y[node] - y[~child], masses[~child], 0.0
                    else:
                        dx, dy = x[node] - cells[child, _X], y[node] - cells[child, _Y]
                        mass, side = cells[child, _MASS], cells[child, _SIDE]
                    squared = dx * dx + dy * dy + 1e-4
                    if side * side > _OPENING**2 * squared:
                        pending[height] = child
                        height += 1
                    else:
                        push_x += dx * mass / squared
                        push_y += dy * mass / squared
            force_x[node], force_y[node] = push_x * masses[node], push_y * masses[node]
        for edge in range(len(sources)):
            source, target = sources[edge], targets[edge]
            dx, dy = x[target] - x[source], y[target] - y[source]
            force_x[source] += dx
            force_y[source] += dy
            force_x[target] -= dx
            force_y[target] -= dy
        limit = longest_step * (1 - done / rounds) ** 2
        for node in range(count):
            # A node's mass is at least the stiffness of its edges, so this step does not overshoot.
            dx = _MOMENTUM * step_x[node] + force_x[node] / masses[node]
            dy = _MOMENTUM * step_y[node] + force_y[node] / masses[node]
            shrink = min(1.0, limit / (np.sqrt(dx * dx + dy * dy) + 1e-12))
            step_x[node], step_y[node] = dx * shrink, dy * shrink
            x[node] += step_x[node]
            y[node] += step_y[node]
