"""A graph to look at."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import orjson
import pyarrow as pa
from pydantic import BaseModel, Field

from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.names import find_nodes
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, tool
from runtime.tools.evidence import Evidenced
from runtime.tools.fields import GraphVersion, Node, Whole
from runtime.tools.paging import Row, fitting

if TYPE_CHECKING:
    from graph_kernels.drawing.scene import Scene

DEFAULT_NODES = 800
MOST_NODES = 50_000
# Placing and drawing a node, against reading an edge in a kernel.
WORK_PER_NODE = 2000
_LISTED_BYTES = 6000

Names = Annotated[list[Node], Field(max_length=MOST_NODES)]


class PictureArguments(Arguments):
    nodes: Names | None = Field(None, description="Draw only these, and those within `hops`.")
    hops: Annotated[Whole, Field(le=100)] = 0
    max_nodes: Annotated[Whole, Field(ge=1, le=MOST_NODES)] = DEFAULT_NODES
    color_by: str | None = Field(None, description="A result_id, a property, type, label or degree.")
    size_by: str | None = None
    highlights: Names = Field([])
    format: Literal["png", "svg", "json"] = "png"
    graph_version: GraphVersion = None


class Legend(BaseModel):
    name: str
    kind: Literal["groups", "scale"]
    keys: list[Row] = Field(description="Each has a `label`, a `color` and, for a group, its `count`.")


class Pictured(Evidenced):
    nodes: list[Row] = Field(description="`node`, `x`, `y`, `size` and `color`, in pixels, largest first.")
    edges: list[Row]
    num_nodes: int
    num_edges: int
    truncated: bool = Field(description="Whether the lists hold less than was drawn.")
    legend: Legend | None
    artifact_id: str = Field(description="The picture; for json, all the nodes and edges.")
    name: str
    media_type: str


def _estimate(arguments: PictureArguments, manifest: Manifest) -> Estimate:
    least = graph_estimate(arguments, manifest)
    drawn = min(arguments.max_nodes, manifest.version(arguments.graph_version).num_nodes)
    return least._replace(work=least.work + drawn * WORK_PER_NODE)


@tool(Cost.TASK, reads=(GRAPH,), estimate=_estimate)
def visualize_subgraph(context: Context, arguments: PictureArguments) -> Pictured:
    """Draws the graph, or its best-connected nodes, as an artifact. Also gives the positions: all of them if
    nodes or max_nodes is given."""
    from graph_kernels.drawing.picture import as_png, picture
    from graph_kernels.drawing.sampling import part_to_draw
    from graph_kernels.drawing.scene import scene_of
    from graph_kernels.drawing.styles import is_number
    from runtime.reports.measures import caption, degree_measure, measure

    number = context.manifest.version(arguments.graph_version).graph_version
    graph = context.graph(number)
    own_types = "type" if "type" in graph.node_data else None
    color_by, size_by = arguments.color_by or own_types, arguments.size_by
    color, color_notes = measure(context, graph, color_by) if color_by else (None, [])
    size, size_notes = measure(context, graph, size_by) if size_by else (degree_measure(graph), [])
    if not is_number(size.values.type):
        raise CodedError(
            "INVALID_ARGUMENT", f"size_by needs numbers, which {quoted(size.name)} does not hold."
        )
    highlights = find_nodes(graph, arguments.highlights)
    named = find_nodes(graph, arguments.nodes) if arguments.nodes else None
    part = part_to_draw(graph, named, arguments.hops, highlights, arguments.max_nodes)
    scene = scene_of(graph, part, color, size, highlights)
    notes = [*color_notes, *size_notes]
    if len(part.edges) < part.edges_among_nodes:
        notes.append(f"A sample of {len(part.edges):,} of their {part.edges_among_nodes:,} edges was kept.")
    legend = None
    if color and scene.colors.kind != "plain":
        keys = fitting([vars(key) for key in scene.colors.keys], 1500)
        legend = Legend(name=color.name[:60], kind=scene.colors.kind, keys=keys)
    nodes, edges = _rows(scene)
    if arguments.format == "json":
        media_type, content = "application/json", orjson.dumps({"nodes": nodes, "edges": edges})
    else:
        drawing = picture(scene, color.name if color else "", caption(graph, number, part, size))
        is_png = arguments.format == "png"
        media_type, content = (
            ("image/png", as_png(drawing)) if is_png else ("image/svg+xml", drawing.encode())
        )
    stem = "layout" if arguments.format == "json" else "graph"
    artifact = context.stage_artifact(f"{stem}-v{number}.{arguments.format}", media_type, content)
    if arguments.format == "json" or not {"nodes", "max_nodes"} & arguments.model_fields_set:
        nodes, edges = _first(nodes, edges, _LISTED_BYTES - (len(legend.model_dump_json()) if legend else 0))
    return Pictured(
        **vars(artifact),
        nodes=nodes,
        edges=edges,
        num_nodes=len(part.nodes),
        num_edges=len(part.edges),
        truncated=len(nodes) + len(edges) < len(part.nodes) + len(part.edges),
        legend=legend,
        evidence=context.evidence(graph, number, *notes, scope=part.scope),
    )


def _rows(scene: "Scene") -> tuple[list[Row], list[Row]]:
    graph, (x, y) = scene.graph, scene.points.round(1).T
    nodes: dict[str, Any] = {"node": graph.names, "x": x, "y": y, "size": scene.radii.round(1)}
    nodes["color"] = pa.array(scene.colors.colors, pa.string())
    order = [("size", "descending")]
    if scene.highlighted.any():
        nodes["highlighted"], order = scene.highlighted, [("highlighted", "descending"), *order]
    edges = {"source": graph.names.take(graph.sources), "target": graph.names.take(graph.targets)}
    edges |= {} if graph.weights is None else {"weight": graph.weights}
    edges |= {"type": graph.edge_data["type"]} if "type" in graph.edge_data else {}
    return pa.table(nodes).sort_by(order).to_pylist(), pa.table(edges).to_pylist()


def _first(nodes: list[Row], edges: list[Row], max_bytes: int) -> tuple[list[Row], list[Row]]:
    """The first nodes, and as many of the edges between them as then fit."""
    nodes = fitting(nodes, max_bytes * 3 // 5)
    names = {node["node"] for node in nodes}
    among = [edge for edge in edges if edge["source"] in names and edge["target"] in names]
    return nodes, fitting(among, max_bytes - len(orjson.dumps(nodes)))
