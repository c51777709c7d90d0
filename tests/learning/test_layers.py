import copy

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
import torch
from torch.nn.functional import cross_entropy

from graph_kernels.learning import deferred, dense, networks, runner
from graph_kernels.learning.attention import Attention
from graph_kernels.learning.blocks import Surroundings
from graph_kernels.learning.networks import make_network
from graph_kernels.learning.optimizer import Adam
from graph_kernels.learning.recipes import MODELS
from graph_kernels.learning.runner import Runner
from tests.support.learning_data import graph_of
from tests.support.pyg import copy_parameters, edge_index_of, paired_parameters, pyg_network
from tests.support.training import CPU, DEVICE, recipe_of

NODES, CLASSES = 120, 5
PLAIN = {"hidden": 12, "heads": 3, "layers": 3, "dropout": 0, "edge_dropout": 0}


@pytest.fixture(scope="module")
def graph():
    """It has a hub, isolated nodes, self-loops, and parallel and reciprocal edges."""
    edges = np.random.default_rng(0).integers(NODES - 10, size=(2, 150))
    hub = np.stack([np.arange(30), np.full(30, 7)])
    edges = np.hstack([edges, edges[:, :9], edges[::-1, 9:20], hub, [[3, 4], [3, 4]]])
    return graph_of({"edge_index": edges, "num_nodes": NODES, "directed": True})


def close(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-5)


def compare(graph, recipe, width, is_sparse):
    random = np.random.default_rng(1)
    x = (random.standard_normal((NODES, width)) * (random.random((NODES, width)) < 0.3)).astype(
        np.float32
    ) / 4
    seeds = random.choice(NODES, 25, replace=False)
    labels = torch.from_numpy(random.integers(CLASSES, size=len(seeds))).to(DEVICE)
    torch.manual_seed(0)
    theirs, ours = (make(recipe, width, CLASSES).to(DEVICE) for make in (pyg_network, make_network))
    with torch.no_grad():
        for parameter in theirs.parameters():
            parameter += torch.randn_like(parameter) / 20
    copy_parameters(theirs, ours)

    wanted = theirs(torch.from_numpy(x).to(DEVICE), edge_index_of(graph, recipe.directed).to(DEVICE))[seeds]
    step = Runner(ours, graph, scipy.sparse.csr_array(x) if is_sparse else x, DEVICE).outputs_of(seeds)
    # The second step uses what the first has kept.
    _, found = step(), step()
    close(found, wanted)
    for logits in (found, wanted):
        cross_entropy(logits, labels).backward()
    for parameter, own, layout in paired_parameters(theirs, ours):
        close(own.grad, layout(parameter.grad))


@pytest.mark.parametrize("model", ["gcn", "sage", "gat", "gin", "appnp", "gcnii"])
@pytest.mark.parametrize(
    ("width", "is_sparse", "directed"), [(6, False, False), (40, False, True), (40, True, False)]
)
def test_logits_and_gradients_equal_pygs(graph, model, width, is_sparse, directed):
    compare(graph, recipe_of(graph, model=model, directed=directed, **PLAIN), width, is_sparse)


@pytest.mark.parametrize("model", ["gcn", "sage", "gat", "gin"])
def test_batch_normalisation_sees_every_node(graph, model):
    compare(graph, recipe_of(graph, model=model, batch_norm=True, **PLAIN), 6, False)


@pytest.mark.parametrize("batch_norm", [False, True])
@pytest.mark.parametrize("model", ["gcn", "sage", "gat"])
def test_a_large_graphs_way_equals_pygs_too(graph, monkeypatch, model, batch_norm):
    monkeypatch.setattr(networks, "WORTH_DEFERRING", 0)
    monkeypatch.setattr(runner, "_WORTH_ORDERING", 0)
    monkeypatch.setattr(deferred, "_VALUES_AT_ONCE", 200)
    compare(graph, recipe_of(graph, model=model, batch_norm=batch_norm, **PLAIN), 6, False)


@pytest.mark.parametrize("is_elu", [False, True])
def test_deferred_steps_drop_and_pass_back_what_the_plain_ones_do(monkeypatch, is_elu):
    monkeypatch.setattr(deferred, "_VALUES_AT_ONCE", 2**12)
    x, weight = (torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in ((900, 40), (40, 3)))
    outcomes = []
    for is_deferred in (False, True):
        torch.manual_seed(0)
        norm, activation = torch.nn.BatchNorm1d(40).double(), torch.nn.ELU() if is_elu else torch.nn.ReLU()
        hidden = (
            deferred.Deferred(x, norm, is_elu, 0.4)
            if is_deferred
            else dense.dropout(activation(norm(x)), 0.4)
        )
        output = hidden @ weight
        gradients = torch.autograd.grad(output.square().sum(), (x, weight, *norm.parameters()))
        outcomes.append((output, gradients, norm.running_mean, norm.running_var))
    close(*outcomes)


@pytest.mark.parametrize("model", MODELS)
def test_pruned_and_layer_wise_outputs_equal_the_whole_graphs(graph, model, monkeypatch):
    monkeypatch.setattr(runner, "_CELLS_AT_ONCE", 1000)
    x = np.random.default_rng(2).standard_normal((NODES, 6), np.float32)
    outputs = []
    for sampling in (False, True):
        torch.manual_seed(0)
        network = make_network(recipe_of(graph, model=model, sampling=sampling, **PLAIN), 6, CLASSES).to(
            DEVICE
        )
        outputs.append(Runner(network, graph, x, DEVICE).all_outputs())
    close(*outputs)
    seeds = np.array([119, 7, 50])
    close(Runner(network, graph, x, DEVICE).outputs_of(seeds)().cpu(), outputs[0][seeds])


def test_attentions_gradient_holds_under_dropout(graph):
    (block,) = Surroundings(graph, directed=False, loops=True, device=CPU).around(np.arange(6), [-1]).blocks
    layer = Attention(3, 4, heads=2, edge_dropout=0.5).double()

    def seeded(x):
        torch.manual_seed(0)
        return layer(x, block)

    assert torch.autograd.gradcheck(
        seeded, torch.randn(block.pattern.num_columns, 3).double().requires_grad_()
    )


@pytest.mark.parametrize("drop", [dense.dropout, dense.relu_dropout])
def test_dropout_keeps_the_mean_and_its_gradient_follows_its_mask(drop):
    torch.manual_seed(0)
    x = (torch.rand(500, 201, device=DEVICE) + 1).requires_grad_()
    output = drop(x, 0.6)
    output.sum().backward()
    assert (output == 0).float().mean().item() == pytest.approx(0.6, abs=0.01)
    assert output.mean().item() == pytest.approx(1.5, abs=0.02)
    close(x.grad, output / x)


def test_our_adam_takes_torchs_steps(graph):
    recipe = recipe_of(graph, weight_decay=0.1)
    ours = torch.nn.Linear(3, 2).to(DEVICE)
    theirs = copy.deepcopy(ours)
    own = Adam(ours, recipe)
    usual = torch.optim.Adam(theirs.parameters(), recipe.learning_rate, weight_decay=0.1)
    for x in torch.randn(5, 3, device=DEVICE):
        for model, optimizer in (ours, own), (theirs, usual):
            model(x).square().sum().backward()
            optimizer.step()
        usual.zero_grad()
    close(ours.state_dict(), theirs.state_dict())


def test_a_sample_is_even_without_repeats_and_stands_for_the_whole(graph):
    surroundings = Surroundings(graph, directed=False, loops=True, device=CPU)
    hub = np.array([7, 3])
    nodes, (whole,) = surroundings.around(hub, [-1])
    neighbors = set(nodes[whole.pattern.columns[1 : whole.pattern.offsets[1]]])
    counts, weight = np.zeros(NODES), 0
    for seed in range(600):
        nodes, (block,) = surroundings.around(hub, [5], seed)
        drawn = nodes[block.pattern.columns[1:6]]
        assert len(set(drawn)) == 5
        counts[drawn] += 1
        weight += block.normalized.dense[0].sum().item() / 600
    assert set(np.flatnonzero(counts)) == neighbors
    assert scipy.stats.chisquare(counts[counts > 0]).pvalue > 0.001
    assert weight == pytest.approx(whole.normalized.dense[0].sum().item(), rel=0.02)
