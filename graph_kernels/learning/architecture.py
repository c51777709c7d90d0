"""A stored model's layers, read from its file's header, and a picture of them. This does not load torch."""

import math
import re
from collections import Counter
from html import escape
from typing import NamedTuple

from graph_kernels.learning.model_file import ModelFile
from graph_kernels.learning.recipes import MODELS

_NOT_LEARNED = ("running_mean", "running_var", "num_batches_tracked")
_OF_A_LAYER = re.compile(r"(?:layers|norms|activations)\.(\d+)\.")
_ENDINGS = {
    "link_prediction": "scaled cosine of two nodes' vectors",
    "graph_classification": "{pooling} pooling and perceptron",
    "dgi": "PReLU; a discriminator in training",
    "graphmae": "PReLU; an attention decoder in training",
}
_WIDTH, _BOX, _GAP = 440, 46, 22


class Stage(NamedTuple):
    name: str
    kind: str
    # Of its output, for each node or graph.
    width: int
    parameters: int = 0


def stages_of(model: ModelFile) -> list[Stage]:
    card, recipe = model.card, model.card.recipe
    if card.encoding is None:
        learned = math.prod(model.shapes("vectors.")["values"]) if recipe.method == "node2vec" else 0
        kind = "skip-gram on random walks" if learned else "random projection, spread along edges"
        return [Stage("input", "edges", 0), Stage(str(recipe.method), kind, recipe.hidden, learned)]
    is_wrapped = recipe.task != "node_classification"
    inside, outside = Counter[str](), 0
    for name, shape in model.shapes("weights.").items():
        size = 0 if name.endswith(_NOT_LEARNED) else math.prod(shape)
        if is_wrapped and not name.startswith("network."):
            outside += size
        else:
            name = name.removeprefix("network.")
            inside[match[1] if (match := _OF_A_LAYER.match(name)) else name.partition(".")[0]] += size
    outputs = card.target.width if card.target and not recipe.method else 1
    stages = [Stage("input", card.encoding.origin, card.encoding.width)]
    stages += _network(model, inside, recipe.hidden if is_wrapped else outputs)
    if is_wrapped:
        kind = _ENDINGS[recipe.method or recipe.task].format(pooling=recipe.pooling)
        stages.append(Stage("output", kind, recipe.hidden if recipe.method else outputs, outside))
    return stages


def _network(model: ModelFile, sizes: Counter[str], outputs: int) -> list[Stage]:
    recipe = model.card.recipe
    name, hidden, count = str(recipe.model), recipe.hidden, recipe.layers
    if name not in MODELS:
        return [Stage("network", name, outputs, sizes.total())]
    first = Stage("first", "linear, ReLU", hidden, sizes["first"])
    if name == "appnp":
        hops = Stage("hops", f"{count} steps of personalised PageRank", outputs)
        return [first, Stage("second", "linear", outputs, sizes["second"]), hops]
    if name == "gcnii":
        hops = Stage("hops", f"{count} GCNII layers", hidden, sizes["hops"])
        return [first, hops, Stage("last", "linear", outputs, sizes["last"])]
    widths = [*[hidden] * (count - 1), outputs]
    return [Stage(f"layer {index + 1}", name, width, sizes[str(index)]) for index, width in enumerate(widths)]


def drawn(title: str, stages: list[Stage]) -> str:
    """As SVG."""
    middle, height = _WIDTH // 2, 44 + len(stages) * (_BOX + _GAP)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="13" text-anchor="middle">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{middle}" y="26" font-size="15" font-weight="bold">{escape(title[:50])}</text>',
    ]
    for index, stage in enumerate(stages):
        top = 44 + index * (_BOX + _GAP)
        sizes = [f"width {stage.width:,}"] * bool(stage.width)
        sizes += [f"{stage.parameters:,} parameters"] * bool(stage.parameters)
        arrow = f'<path d="M{middle} {top - _GAP}v{_GAP}m-4 -7l4 7l4 -7" fill="none" stroke="#475569"/>'
        parts += [
            arrow * bool(index),
            f'<rect x="20" y="{top}" width="{_WIDTH - 40}" height="{_BOX}" rx="6" stroke="#475569" '
            f'fill="{"#dbeafe" if stage.parameters else "#f1f5f9"}"/>',
            f'<text x="{middle}" y="{top + 19}">{escape(f"{stage.name}: {stage.kind}")}</text>',
            f'<text x="{middle}" y="{top + 36}" fill="#475569">{", ".join(sizes)}</text>',
        ]
    return "".join([*parts, "</svg>"])
