"""PyG's own versions of our networks: the oracle in tests, and the peer in benchmarks."""

import warnings

import numpy as np
import torch
from torch import nn
from torch.nn.functional import dropout, elu, relu

with warnings.catch_warnings(action="ignore"):
    from torch_geometric import nn as geometric
    from torch_geometric import utils


def edge_index_of(graph, directed=False):
    edges = torch.from_numpy(np.stack([graph.sources, graph.targets]).astype(np.int64))
    edges, _ = utils.remove_self_loops(edges)
    return utils.coalesce(edges) if directed else utils.to_undirected(edges)


class PygStack(nn.Module):
    def __init__(self, recipe, inputs, outputs):
        super().__init__()
        self.recipe = recipe
        widths = [inputs, *[recipe.hidden] * (recipe.layers - 1), outputs]
        self.layers = nn.ModuleList(
            self._layer(*widths[index : index + 2], recipe.heads if index < recipe.layers - 1 else 1)
            for index in range(recipe.layers)
        )
        self.norms = nn.ModuleList(self._norm() for _ in range(recipe.layers - 1))

    def _norm(self):
        return nn.BatchNorm1d(self.recipe.hidden) if self.recipe.batch_norm else nn.Identity()

    def _layer(self, inputs, outputs, heads):
        recipe = self.recipe
        if recipe.model == "gcn":
            return geometric.GCNConv(inputs, outputs, cached=True)
        if recipe.model == "sage":
            return geometric.SAGEConv(inputs, outputs)
        if recipe.model == "gat":
            return geometric.GATConv(inputs, outputs // heads, heads, dropout=recipe.edge_dropout)
        first, second = nn.Linear(inputs, recipe.hidden), nn.Linear(recipe.hidden, outputs)
        return geometric.GINConv(nn.Sequential(first, self._norm(), nn.ReLU(), second))

    def forward(self, x, edges, drops_input=False):
        rate = self.recipe.dropout * self.training
        if x.is_sparse_csr:
            x = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), dropout(x.values(), rate), x.shape)
        elif drops_input:
            x = dropout(x, rate)
        for layer, norm in zip(self.layers, self.norms, strict=False):
            x = dropout((elu if self.recipe.model == "gat" else relu)(norm(layer(x, edges))), rate)
        return self.layers[-1](x, edges)


class PygAppnp(nn.Module):
    def __init__(self, recipe, inputs, outputs):
        super().__init__()
        self.first, self.second = nn.Linear(inputs, recipe.hidden), nn.Linear(recipe.hidden, outputs)
        self.spread = geometric.APPNP(recipe.layers, recipe.alpha)

    def forward(self, x, edges):
        return self.spread(self.second(self.first(x).relu()), edges)


class PygGcnii(nn.Module):
    def __init__(self, recipe, inputs, outputs):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, recipe.hidden), nn.Linear(recipe.hidden, outputs)
        self.hops = nn.ModuleList(
            geometric.GCN2Conv(recipe.hidden, recipe.alpha, recipe.theta, index + 1)
            for index in range(recipe.layers)
        )

    def forward(self, x, edges):
        x = first = self.first(x).relu()
        for hop in self.hops:
            x = hop(x, first, edges).relu()
        return self.last(x)


def pyg_network(recipe, inputs, outputs):
    return {"appnp": PygAppnp, "gcnii": PygGcnii}.get(recipe.model, PygStack)(recipe, inputs, outputs)


# The end of a name of PyG's, and of ours.
_NAMES = {
    "lin.weight": "weight",
    "lin_l.weight": "weight",
    "lin_l.bias": "bias",
    "lin_r.weight": "own",
    "att_src": "source",
    "att_dst": "target",
    ".weight1": "",
    **{f"nn.0.{part}": part for part in ("weight", "bias")},
    **{f"nn.1.{part}": f"norm.{part}" for part in ("weight", "bias")},
    **{f"nn.3.{part}": f"second.{part}" for part in ("weight", "bias")},
}


def paired_parameters(theirs, ours):
    """Each of PyG's parameters, ours, and the function that gives a tensor of PyG's our layout."""
    own = dict(ours.named_parameters())
    for name, parameter in theirs.named_parameters():
        end = next((end for end in _NAMES if name.endswith(end)), None)
        new = _NAMES.get(end, "")
        is_linear = parameter.ndim == 2 and end != ".weight1"
        layout = torch.t if is_linear else (lambda tensor: tensor[0]) if parameter.ndim == 3 else torch.clone
        yield parameter, own.pop(name.removesuffix(end or "") + new), layout
    assert not own


def copy_parameters(theirs, ours):
    with torch.no_grad():
        for parameter, own, layout in paired_parameters(theirs, ours):
            own.copy_(layout(parameter))
