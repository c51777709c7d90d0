"""How the degrees of neighbours go together, as NetworkX defines each measure."""

import numpy as np

from graph_kernels.algorithms.degree import row_strengths
from graph_kernels.algorithms.products import multiply
from graph_kernels.arrays import Floats, Integers
from graph_kernels.graph.adjacency import UNIT_WEIGHTS, Adjacency
from graph_kernels.graph.edges import owners, without_loops


def average_neighbor_degrees(rows: Adjacency, *, undirected: bool) -> Floats:
    """The weighted mean of the out-degrees of each node's successors, or 0."""
    degrees = row_strengths(rows._replace(weights=UNIT_WEIGHTS), undirected)
    strengths = row_strengths(rows, undirected)
    return multiply(rows, degrees) / np.where(strengths, strengths, 1)


def degree_connectivity(rows: Adjacency, *, undirected: bool) -> tuple[Integers, Floats]:
    """The degrees that occur, in plus out, and for each the mean degree of such nodes' neighbours."""
    degrees, strengths = (
        row_strengths(view, undirected) + (0 if undirected else _arriving(view))
        for view in (rows._replace(weights=UNIT_WEIGHTS), rows)
    )
    classes = degrees.astype(np.int64)
    present = np.flatnonzero(np.bincount(classes))
    sums, totals = (np.bincount(classes, values)[present] for values in (multiply(rows, degrees), strengths))
    return present, sums / np.where(totals, totals, 1)


def rich_club_coefficients(symmetric: Adjacency) -> Floats:
    """Item k is the density among the nodes of degree above k, while there are two. Loops play no part."""
    rows = without_loops(symmetric)
    degrees = np.diff(rows.offsets)
    members = len(degrees) - np.bincount(degrees).cumsum()
    members = members[members > 1]
    lesser = np.minimum(degrees[owners(rows)], degrees[rows.neighbors])
    entries = len(lesser) - np.bincount(lesser, minlength=len(members)).cumsum()
    coefficients: Floats = entries[: len(members)] / (members * (members - 1))
    return coefficients


def _arriving(rows: Adjacency) -> np.ndarray:
    return np.bincount(rows.neighbors, rows.weights if len(rows.weights) else None, len(rows.offsets) - 1)
