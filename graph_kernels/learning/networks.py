"""Whole networks: a step on each node alone, some hops, and another step on each node."""

import math
from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from graph_kernels.learning.blocks import Block
from graph_kernels.learning.deferred import WORTH_DEFERRING, Deferred
from graph_kernels.learning.dense import (
    Input,
    Linear,
    dropout,
    entry_dropout,
    first_rows,
    glorot,
    relu_dropout,
)
from graph_kernels.learning.layers import BatchNorm, make_layer
from graph_kernels.learning.plugins import plugin_entry
from graph_kernels.learning.recipes import MODELS, Recipe
from graph_kernels.learning.sparse import Sparse

_WITHOUT_LOOPS = ("sage", "gen", "transformer")


class Network(nn.Module):
    # Whether a node's output is that of its hops taken one at a time, over any part of the graph.
    is_layered = True

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.loops = recipe.model in MODELS and recipe.model not in _WITHOUT_LOOPS

    @property
    def rate(self) -> float:
        return self.recipe.dropout * self.training

    def begin(self, x: Input) -> Input:
        """The papers drop words from bags of words. A few dense features are too precious to drop."""
        return entry_dropout(x, self.rate) if isinstance(x, Sparse) else x

    def hop(self, index: int, x: Any, first: Any, block: Block) -> Any:
        """`first` is what `begin` gave, for at least the block's targets."""
        raise NotImplementedError

    def end(self, x: Tensor) -> Tensor:
        return x

    def forward(self, x: Input, blocks: Sequence[Block]) -> Tensor:
        hidden: Any = self.begin(x)
        first = hidden
        for index, block in enumerate(blocks):
            hidden = self.hop(index, hidden, first, block)
        return self.end(hidden)


class Stack(Network):
    """Layers of one kind. The last has one head, unless its output is a node's vector."""

    def __init__(self, recipe: Recipe, inputs: int, outputs: int, *, gives_vectors: bool) -> None:
        super().__init__(recipe)
        widths = [inputs, *[recipe.hidden] * (recipe.layers - 1), outputs]
        heads = recipe.heads if "heads" in recipe.settings else 1
        self.layers = nn.ModuleList(
            make_layer(
                recipe,
                widths[index],
                widths[index + 1],
                heads if gives_vectors or index < recipe.layers - 1 else 1,
            )
            for index in range(recipe.layers)
        )
        between = range(recipe.layers - 1)
        self.norms = nn.ModuleList(BatchNorm(recipe.hidden) for _ in between if recipe.batch_norm)
        activation = nn.PReLU if recipe.method else nn.ELU if recipe.model in ("gat", "gatv2") else None
        self.activations = nn.ModuleList(activation() for _ in between if activation)
        # A sample's sources far outnumber its targets, so it is cheaper to sum them before the product.
        self._may_defer = recipe.model in ("gcn", "sage", "gat") and not (recipe.method or recipe.sampling)

    def hop(self, index: int, x: Input | Deferred, first: Input, block: Block) -> Tensor | Deferred:
        output: Tensor = self.layers[index](x, block)
        if index == len(self.layers) - 1:
            return output
        if self._may_defer and self.training and output.is_cpu and output.numel() >= WORTH_DEFERRING:
            norm = cast(BatchNorm, self.norms[index]) if self.norms else None
            return Deferred(output, norm, bool(self.activations), self.rate)
        if self.norms:
            output = self.norms[index](output)
        if self.activations:
            return dropout(self.activations[index](output), self.rate)
        return relu_dropout(output, self.rate)


class Appnp(Network):
    """Gasteiger et al., 2019: a perceptron's predictions, spread by personalised PageRank."""

    def __init__(self, recipe: Recipe, inputs: int, outputs: int) -> None:
        super().__init__(recipe)
        self.first, self.second = Linear(inputs, recipe.hidden), Linear(recipe.hidden, outputs)

    def begin(self, x: Input) -> Tensor:
        output: Tensor = self.second(relu_dropout(self.first(super().begin(x)), self.rate))
        return output

    def hop(self, index: int, x: Tensor, first: Tensor, block: Block) -> Tensor:
        spread = entry_dropout(block.normalized, self.recipe.edge_dropout * self.training) @ x
        return torch.lerp(spread, first_rows(first, block.num_targets), self.recipe.alpha)


class Gcnii(Network):
    """Chen et al., 2020: each hop recalls the first, and its linear map stays near the identity."""

    def __init__(self, recipe: Recipe, inputs: int, outputs: int) -> None:
        super().__init__(recipe)
        self.first, self.last = Linear(inputs, recipe.hidden), Linear(recipe.hidden, outputs)
        self.hops = nn.ParameterList(glorot(recipe.hidden, recipe.hidden) for _ in range(recipe.layers))
        self.register_buffer("identity", torch.eye(recipe.hidden), persistent=False)

    def begin(self, x: Input) -> Tensor:
        output: Tensor = self.first(super().begin(x)).relu()
        return output

    def hop(self, index: int, x: Tensor, first: Tensor, block: Block) -> Tensor:
        spread = block.normalized @ (x if index else dropout(x, self.rate))
        mixed = torch.lerp(spread, first_rows(first, block.num_targets), self.recipe.alpha)
        # Mixing the weights with the identity spares mixing the far larger outputs.
        share = math.log(self.recipe.theta / (index + 1) + 1)
        weight = torch.lerp(self.get_buffer("identity"), self.hops[index], share)
        return relu_dropout(mixed @ weight, self.rate)

    def end(self, x: Tensor) -> Tensor:
        output: Tensor = self.last(x)
        return output


class PlugIn(Network):
    """A module of the operator's, called as PyG's are: with every node's features and `edge_index`."""

    is_layered = False

    def __init__(self, recipe: Recipe, inputs: int, outputs: int) -> None:
        super().__init__(recipe)
        self.module = plugin_entry(str(recipe.model)).load()(inputs, outputs, recipe)

    def forward(self, x: Input, blocks: Sequence[Block]) -> Tensor:
        output = self.module(x.dense if isinstance(x, Sparse) else x, blocks[0].edge_index)
        return first_rows(output, blocks[-1].num_targets)


def make_network(recipe: Recipe, inputs: int, outputs: int | None = None) -> Network:
    """Without `outputs`, it gives each node a vector of the hidden width."""
    width = outputs or recipe.hidden
    if recipe.model not in MODELS:
        return PlugIn(recipe, inputs, width)
    if recipe.model in ("appnp", "gcnii"):
        return (Appnp if recipe.model == "appnp" else Gcnii)(recipe, inputs, width)
    return Stack(recipe, inputs, width, gives_vectors=outputs is None)
