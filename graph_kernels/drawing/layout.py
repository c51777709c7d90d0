"""A position for each node. Each component is laid out alone, and they are packed in rows, largest first."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from graph_kernels.algorithms.weak_components import weak_components
from graph_kernels.arrays import Floats, Indices
from graph_kernels.drawing.forces import relax
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS

_ASPECT = 1.45
_PIVOTS = 24
_SMALL = 12
_ROUNDS_OF_ALL_NODES = 1_000_000


class Positions(NamedTuple):
    """Neighbouring nodes lie about 1 apart."""

    x: Floats
    y: Floats


def layout(graph: Graph) -> Positions:
    """Direction, weights and parallel edges play no part. The same graph always gets the same positions."""
    if not graph.num_nodes:
        return Positions(np.empty(0), np.empty(0))
    components = weak_components(graph)
    order = np.argsort(components.labels, kind="stable")
    links = _links(graph)[order][:, order]
    ends = np.cumsum(components.sizes).tolist()
    rounds = int(np.clip(_ROUNDS_OF_ALL_NODES / graph.num_nodes, 80, 300))
    random = np.random.default_rng(0)
    pieces = [
        _component(links, start, end, rounds, random) for start, end in zip([0, *ends], ends, strict=False)
    ]
    points = np.empty((graph.num_nodes, 2))
    points[order] = np.concatenate(_packed(pieces))
    return Positions(*np.ascontiguousarray(points.T))


def _links(graph: Graph) -> scipy.sparse.csr_array:
    offsets, neighbors, _ = adjacency(graph, NEIGHBORS)
    rows = (np.ones(len(neighbors)), neighbors.astype(np.int32), offsets.astype(np.int32))
    return scipy.sparse.csr_array(rows, shape=(graph.num_nodes,) * 2)


def _component(
    links: scipy.sparse.csr_array, start: int, end: int, rounds: int, random: np.random.Generator
) -> Floats:
    count = end - start
    if count <= 2:
        return np.array([[0.0, 0.0], [0.8, 0.0]])[:count]
    entries = slice(links.indptr[start], links.indptr[end])
    degrees = np.diff(links.indptr[start : end + 1])
    sources: Indices = np.repeat(np.arange(count, dtype=np.uint32), degrees)
    targets, masses = (links.indices[entries] - start).astype(np.uint32), degrees + 1.0
    sources, targets = sources[sources < targets], targets[sources < targets]
    points = random.normal(size=(count, 2))
    if count > _SMALL:
        points = _by_distances(links[start:end, start:end]) + points * 0.01
    # At the balance the edges' energy is half the square of the mass, which gives the scale to start at.
    energy = np.square(points[sources] - points[targets]).sum()
    points *= masses.sum() / np.sqrt(2 * energy)
    x, y = np.ascontiguousarray(points.T)
    relax(x, y, masses, sources, targets, float(points.std()) * 0.3, rounds)
    return _tidied(np.column_stack([x, y]))


def _by_distances(links: scipy.sparse.csr_array) -> Floats:
    """Pivot MDS (Brandes and Pich, 2006). It unfolds meshes and trees, which forces alone leave tangled."""
    from scipy.sparse.csgraph import dijkstra

    distances, nearest, pivot = [], np.full(links.shape[0], np.inf), 0
    for _ in range(min(_PIVOTS, links.shape[0])):
        distances.append(dijkstra(links, indices=pivot, unweighted=True))
        nearest = np.minimum(nearest, distances[-1])
        pivot = int(nearest.argmax())
    squared = np.square(distances).T
    squared -= squared.mean(axis=0)
    squared -= squared.mean(axis=1, keepdims=True)
    points = _widest_first(squared)[:, :2]
    return np.asarray(points / points.std())


def _widest_first(centred: Floats) -> Floats:
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1])


def _tidied(points: Floats) -> Floats:
    """Lying on its long side, with far stragglers drawn in, and about a unit of area for each node."""
    points = points - np.median(points, axis=0)
    reach = np.hypot(*points.T) + 1e-12
    usual = np.quantile(reach, 0.9)
    drawn_in = np.minimum(reach, usual) + usual * 0.3 * np.log1p(np.maximum(reach / usual - 1, 0) / 0.3)
    points *= (drawn_in / reach)[:, None]
    points = _widest_first(points - points.mean(axis=0))
    points -= points.min(axis=0)
    width, height = points.max(axis=0)
    return np.asarray(points * np.sqrt((len(points) - 1) / (width * max(height, width / 3))))


def _packed(pieces: list[Floats]) -> list[Floats]:
    """In rows to the right of the first piece, and then in rows below it."""
    boxes = np.array([piece.max(axis=0) for piece in pieces]) + 1.3
    width = max(boxes[:, 0].max(), np.sqrt(boxes.prod(axis=1).sum() * 1.1 * _ASPECT))
    first_width, first_height = boxes[0]
    x, top, row_height = first_width, 0.0, 0.0
    for number in np.argsort(-boxes[1:, 1], kind="stable") + 1:
        piece_width, piece_height = boxes[number]
        if x + piece_width > width:
            top, row_height = top + row_height, 0.0
            fits_beside = top < first_height and first_width + piece_width <= width
            x, top = (first_width, top) if fits_beside else (0.0, max(top, first_height))
        pieces[number] += (x, top)
        x, row_height = x + piece_width, max(row_height, piece_height)
    return pieces


def spread(points: Floats, radii: Floats, gap: float) -> Floats:
    """Pushes overlapping discs apart. A very crowded place may keep some overlap."""
    from scipy.spatial import KDTree

    points = points + np.random.default_rng(0).normal(0, 1e-3, points.shape)
    # The few largest discs would make every search wide, so they have a search of their own.
    usual = np.quantile(radii, 0.98)
    large = np.flatnonzero(radii > usual)
    for _ in range(int(np.clip(200_000 / len(points), 15, 60))):
        tree = KDTree(points)
        near = KDTree(points[large]).sparse_distance_matrix(
            tree, 2 * radii.max() + gap, output_type="ndarray"
        )
        usual_pairs = tree.query_pairs(2 * usual + gap, output_type="ndarray").T
        first, second = np.concatenate([usual_pairs, [large[near["i"]], near["j"]]], axis=1)
        apart = points[first] - points[second]
        distances = np.hypot(*apart.T) + 1e-9
        overlaps = np.maximum(radii[first] + radii[second] + gap - distances, 0) * (first != second)
        if overlaps.max(initial=0) < gap / 2:
            break
        pushes = apart * (overlaps / distances / 2)[:, None]
        # Many small pushes in one direction would otherwise add up to a leap.
        damping = np.sqrt(
            np.bincount(np.append(first, second), np.tile(overlaps > 0, 2), len(points)).clip(1)
        )
        for axis, push in enumerate(pushes.T):
            moves = np.bincount(first, push, len(points)) - np.bincount(second, push, len(points))
            points[:, axis] += moves / damping
    return points
