"""One hop of each kind of network. A layer maps its block's sources to its targets."""

import torch
from torch import Tensor, nn

from graph_kernels.learning.attention import Attention
from graph_kernels.learning.blocks import Block
from graph_kernels.learning.deferred import Deferred
from graph_kernels.learning.dense import Input, Linear, first_rows, glorot
from graph_kernels.learning.recipes import Recipe
from graph_kernels.learning.sparse import Sparse


def _spread(matrix: Sparse, x: Input | Deferred, weight: Tensor) -> Tensor:
    """Neighbours are summed on the narrower side of the linear map."""
    if isinstance(x, Tensor) and weight.shape[0] <= weight.shape[1]:
        is_input = torch.is_grad_enabled() and not x.requires_grad
        return (matrix.times_constant(x) if is_input else matrix @ x) @ weight
    return matrix @ (x @ weight)


class BatchNorm(nn.BatchNorm1d):
    def forward(self, input: Tensor) -> Tensor:
        """One row has no spread, so it is normalised as in evaluation."""
        if len(input) > 1:
            return super().forward(input)
        return nn.functional.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)


class Gcn(Linear):
    """Kipf and Welling, 2017."""

    def forward(self, x: Input | Deferred, block: Block) -> Tensor:  # type: ignore[override]
        return _spread(block.normalized, x, self.weight).add_(self.bias)


class Sage(Linear):
    """Hamilton et al., 2017, with the mean."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.own = glorot(inputs, outputs)

    def forward(self, x: Input | Deferred, block: Block) -> Tensor:  # type: ignore[override]
        if isinstance(x, Tensor):
            output = _spread(block.mean, x, self.weight).addmm_(first_rows(x, block.num_targets), self.own)
        else:
            offered, own = x.products(self.weight, self.own)
            output = (block.mean @ offered).add_(first_rows(own, block.num_targets))
        return output.add_(self.bias)


class Gin(Linear):
    """Xu et al., 2019: GIN-0, whose sum takes in the node itself."""

    def __init__(self, inputs: int, outputs: int, recipe: Recipe) -> None:
        super().__init__(inputs, recipe.hidden)
        self.norm = BatchNorm(recipe.hidden) if recipe.batch_norm else nn.Identity()
        self.second = Linear(recipe.hidden, outputs)

    def forward(self, x: Input, block: Block) -> Tensor:  # type: ignore[override]
        output: Tensor = self.second(self.norm(_spread(block.sum, x, self.weight) + self.bias).relu())
        return output


class FromPyg(nn.Module):
    def __init__(self, inputs: int, outputs: int, heads: int, recipe: Recipe) -> None:
        from torch_geometric.nn import GATv2Conv, GENConv, TransformerConv

        super().__init__()
        attention = {"out_channels": outputs // heads, "heads": heads, "dropout": recipe.edge_dropout}
        if recipe.model == "gatv2":
            self.layer = GATv2Conv(inputs, add_self_loops=False, **attention)
        elif recipe.model == "transformer":
            self.layer = TransformerConv(inputs, **attention)
        else:
            # As narrow as the classes, its perceptron would learn little.
            self.layer = GENConv(inputs, recipe.hidden, learn_t=True, norm="layer")
        is_mapped = recipe.model == "gen" and outputs != recipe.hidden
        self.head = Linear(recipe.hidden, outputs) if is_mapped else nn.Identity()

    def forward(self, x: Input, block: Block) -> Tensor:
        x = x.dense if isinstance(x, Sparse) else x
        output: Tensor = self.head(self.layer((x, first_rows(x, block.num_targets)), block.edge_index))
        return output


def make_layer(recipe: Recipe, inputs: int, outputs: int, heads: int) -> nn.Module:
    match recipe.model:
        case "gcn":
            return Gcn(inputs, outputs)
        case "sage":
            return Sage(inputs, outputs)
        case "gin":
            return Gin(inputs, outputs, recipe)
        case "gat":
            return Attention(inputs, outputs, heads, recipe.edge_dropout)
    return FromPyg(inputs, outputs, heads, recipe)
