"""Part of a graph with a place, a size and a colour for each node."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Floats, Indices, Mask
from graph_kernels.drawing import styles
from graph_kernels.drawing.layout import Positions, layout, spread
from graph_kernels.drawing.sampling import Part
from graph_kernels.graph.container import Graph
from graph_kernels.graph.subgraph import settled, subgraph

WIDTH = 1200
_TALLEST, _SIDE_MARGIN, _MARGIN = 900, 70, 36
# In pixels. A few nodes stay together rather than fill the picture.
_LONGEST_UNIT = 130


class Measure(NamedTuple):
    """A value, or null, for each node of the whole graph."""

    name: str
    values: pa.Array
    is_grouping: bool


@dataclass(frozen=True)
class Scene:
    """In pixels from the top left. Node i is node i of `graph`."""

    graph: Graph
    height: int
    points: Floats
    radii: Floats
    colors: styles.Colors
    highlighted: Mask


def scene_of(whole: Graph, part: Part, color: Measure | None, size: Measure, highlights: Indices) -> Scene:
    graph = settled(subgraph(whole, part.nodes, part.edges))
    key = hashlib.sha256(part.nodes.tobytes()).hexdigest()[:24]
    points = np.column_stack(whole.derived.get(f"layout-{key}", Positions, lambda: layout(graph)))
    usual = float(np.clip(125 / np.sqrt(graph.num_nodes + 1), 1, 13))
    radii = styles.radii(styles.as_floats(size.values.take(part.nodes)), usual)
    height = 2 * _MARGIN
    if graph.num_nodes:
        # A small graph's nodes all have labels, which need room.
        gap = usual * np.interp(graph.num_nodes, [100, 400], [2.4, 0.8])
        points = _framed(spread(_framed(points, _LONGEST_UNIT), radii, float(gap)), 1)
        height += round(np.ptp(points[:, 1]))
    if color is None:
        colors = styles.Colors([styles.PALETTE[0]] * graph.num_nodes, "plain", [])
    elif color.is_grouping:
        colors = styles.by_groups(color.values, part.nodes)
    else:
        colors = styles.by_scale(styles.as_floats(color.values.take(part.nodes)))
    return Scene(graph, height, points, radii, colors, np.isin(part.nodes, highlights))


def _framed(points: Floats, largest_scale: float) -> Floats:
    room = np.array([WIDTH - 2 * _SIDE_MARGIN, _TALLEST - 2 * _MARGIN])
    points = points - points.min(axis=0)
    points *= min(largest_scale, *(room / (points.max(axis=0) + 1e-9)))
    return np.asarray(points + np.array([(WIDTH - points[:, 0].max()) / 2, _MARGIN]))
