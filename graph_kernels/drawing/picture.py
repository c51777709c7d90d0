"""A scene as SVG, and SVG as PNG."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from graph_kernels.drawing.markup import INK, MUTED, escaped, fitted, svg, text, width_of
from graph_kernels.drawing.sampling import sample
from graph_kernels.drawing.scene import WIDTH, Scene

# More would only darken the picture.
MOST_LINES = 10_000
_MOST_ARROWS = 600
_ALL_LABELLED = 130
_MOST_LABELS = 40
# Later labels are left out rather than cover a node.
_ALWAYS_LABELLED = 15
_EDGE_COLOR = "#8792a5"
_INSET = 24


def picture(scene: Scene, color_name: str, caption: str) -> str:
    legend, bottom = _legend(scene, color_name, scene.height + 14)
    if scene.graph.num_edges > MOST_LINES:
        caption += f" A sample of {MOST_LINES:,} edges is drawn."
    parts = [
        f'<rect width="{WIDTH}" height="{bottom + 20}" fill="#fff"/>',
        *_edges(scene),
        *_nodes(scene),
        *_labels(scene),
        *legend,
        text(_INSET, bottom, fitted(caption, 14, WIDTH), 14, MUTED),
    ]
    return svg(WIDTH, bottom + 20, caption, parts)


def as_png(drawing: str) -> bytes:
    """The two packaged fonts cover most scripts, and the machine's own fonts serve for the rest."""
    import noto_cjk_sans_otc
    import pymupdf_fonts
    import resvg_py

    with tempfile.TemporaryDirectory() as folder:
        font = Path(folder, "FiraGO.ttf")
        font.write_bytes(pymupdf_fonts.myfont("figo"))
        return bytes(resvg_py.svg_to_bytes(drawing, font_files=[str(font), str(noto_cjk_sans_otc.FONT_PATH)]))


def _edges(scene: Scene) -> list[str]:
    graph, colors = scene.graph, scene.colors.colors
    drawn = sample(graph.num_edges, MOST_LINES)
    sources, targets = np.unique([graph.sources[drawn], graph.targets[drawn]], axis=1)
    has_arrows = graph.semantic_type == "directed" and len(sources) <= _MOST_ARROWS
    lines: dict[str, list[str]] = defaultdict(list)
    points, radii = scene.points.round(1).tolist(), scene.radii.tolist()
    for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
        (x, y), (to_x, to_y) = points[source], points[target]
        is_within = scene.colors.kind == "groups" and colors[source] == colors[target]
        color = colors[source] if is_within else _EDGE_COLOR
        color = INK if scene.highlighted[source] and scene.highlighted[target] else color
        if source == target:
            lines[color].append(f"M{x} {y}a{radii[source]:.1f} {radii[source]:.1f} 0 1 0 -.1 .1")
            continue
        lines[color].append(f"M{x} {y}L{to_x} {to_y}")
        if has_arrows:
            lines[color].append(_arrow(complex(x, y), complex(to_x, to_y), radii[target]))
    opacity = float(np.clip(2 * graph.num_nodes / (len(sources) + 1), 0.16, 0.7))
    # A width of at most a pixel is drawn several times as fast.
    usual = f'stroke-width="{1.4 if len(sources) <= 1000 else 0.9}" stroke-opacity="{opacity:.2f}"'
    styles = dict.fromkeys(lines, usual) | {INK: 'stroke-width="2" stroke-opacity="0.8"'}
    return [
        f'<path fill="none" stroke="{color}" {styles[color]} d="{"".join(lines[color])}"/>'
        for color in sorted(lines, key=lambda color: (color != _EDGE_COLOR) + (color == INK))
    ]


def _arrow(start: complex, end: complex, radius: float) -> str:
    back = (start - end) / (abs(start - end) or 1)
    tip = end + back * (radius + 1)
    corners = (tip + back * (7 + 3j), tip, tip + back * (7 - 3j))
    return "M" + "L".join(f"{corner.real:.1f} {corner.imag:.1f}" for corner in corners)


def _nodes(scene: Scene) -> list[str]:
    circles = []
    for node in np.lexsort([scene.radii, scene.highlighted]).tolist():
        (x, y), radius = scene.points[node], scene.radii[node]
        ring = f' stroke="{INK}" stroke-width="2.5"' if scene.highlighted[node] else ""
        circles.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{scene.colors.colors[node]}"{ring}>'
            f"<title>{escaped(scene.graph.names[node].as_py(), 80)}</title></circle>"
        )
    return [f'<g stroke="#fff" stroke-width="{1 if len(circles) < 2000 else 0}">', *circles, "</g>"]


def _labels(scene: Scene) -> list[str]:
    """Highlighted and large nodes choose first, among the places that cover no label and the fewest nodes."""
    count = scene.graph.num_nodes
    size = 15 if count <= 40 else 13
    boxes, labels = np.empty((0, 4)), list[str]()
    cores = scene.radii[:, None] * 0.6
    discs = np.column_stack([scene.points - cores, scene.points + cores])
    for node in np.lexsort([-scene.radii, ~scene.highlighted])[: 3 * _ALL_LABELLED].tolist():
        if count > _ALL_LABELLED and len(labels) >= _MOST_LABELS and not scene.highlighted[node]:
            break
        name = fitted(scene.graph.names[node].as_py(), size, 190)
        (x, y), reach = scene.points[node], scene.radii[node] + 3
        half = np.array([width_of(name, size) / 2 + 1, size * 0.6])
        centres = (x, y) + np.array([[1, 0], [-1, 0], [0, -1], [0, 1]]) * (half + reach)
        places = np.column_stack([centres - half, centres + half])
        is_free = ~_overlaps(places, boxes).any(axis=1) & (places[:, 0] > 0) & (places[:, 2] < WIDTH)
        covered = _overlaps(places, discs) @ scene.radii
        if len(labels) >= _ALWAYS_LABELLED and not scene.highlighted[node]:
            is_free &= covered == 0
        if is_free.any():
            best = np.where(is_free, covered, np.inf).argmin()
            boxes = np.vstack([boxes, places[best]])
            anchor = ("start", "end", "middle", "middle")[best]
            label_x = (x + reach, x - reach, x, x)[best]
            labels.append(text(label_x, centres[best, 1] + size * 0.35, name, size, anchor=anchor))
    halo = 'stroke="#fff" stroke-width="3" stroke-opacity="0.85" stroke-linejoin="round" paint-order="stroke"'
    return [f"<g {halo}>", *labels, "</g>"]


def _overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each pair of boxes, given as left, top, right and bottom."""
    starts_before_end = first[:, None, :2] < second[:, 2:]
    return np.asarray((starts_before_end & (second[:, :2] < first[:, None, 2:])).all(axis=2))


def _legend(scene: Scene, name: str, y: float) -> tuple[list[str], float]:
    """Its parts, and the height at which the next line goes."""
    if not scene.colors.keys:
        return [], y
    name = fitted(name, 14, 240)
    parts, left = [text(_INSET, y, name, 14)], _INSET + width_of(name, 14) + 18
    x = left
    for key in scene.colors.keys:
        label = fitted(key.label, 14, 180) + ("" if key.count is None else f" ({key.count:,})")
        if x + (width := width_of(label, 14) + 36) > WIDTH:
            x, y = left, y + 22
        parts += [
            f'<circle cx="{x + 6:.0f}" cy="{y - 5}" r="6" fill="{key.color}"/>',
            text(x + 17, y, label, 14),
        ]
        x += width
    return parts, y + 24
