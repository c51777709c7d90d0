"""One full-batch training step, beside PyG at its best. It runs on the GPU where there is one.

Both sides start from the same weights, and their logits must agree. PyG gets fused Adam, cached
normalisation, and the quickest of the forms of adjacency and features that its layer accepts.
"""

import gc
import itertools
import os
import re
import warnings
from contextlib import suppress
from pathlib import Path

# As in the server's workers. torch reads it once.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from benchmarks.timing import best_of, time_once
from graph_kernels.learning.features import fit_encoding
from graph_kernels.learning.labels import node_label_column, read_labels
from graph_kernels.learning.networks import make_network
from graph_kernels.learning.runner import Runner
from graph_kernels.learning.splits import Division, split_nodes
from graph_kernels.learning.supervision import Supervision
from graph_kernels.learning.tasks.node_classification import NodeClassification
from graph_kernels.learning.team import Team
from tests.support.learning_data import graph_of, planetoid, planted
from tests.support.pyg import PygStack, copy_parameters, edge_index_of, utils
from tests.support.training import CPU, DEVICE, recipe_of

# The shape of ogbn-arxiv, and the settings of OGB's example for it.
_LARGE = {"nodes": 169_320, "edges": 1_166_000, "classes": 40, "width": 128}
_OGB = {"hidden": 256, "layers": 3, "batch_norm": True, "dropout": 0.5}
_CASES = {
    "Cora": {"gcn": {}, "sage": {}, "gat": {}},
    "large": {"gcn": _OGB, "sage": _OGB, "gat": {**_OGB, "hidden": 128, "heads": 4, "layers": 2}},
}


class Case:
    def __init__(self, graph, **settings):
        self.graph, self.recipe = graph, recipe_of(graph, **settings)
        _, self.features = fit_encoding(graph, None, "auto")
        self.labels = read_labels(node_label_column(graph, None), "auto")
        self.split, _ = split_nodes(graph, self.labels, Division(), 0, 0)
        self.shape = (self.recipe, self.features.shape[1], self.labels.target.width)

    @property
    def pyg_forms(self):
        """Whether the adjacency is compressed, and whether the features are."""
        if isinstance(self.features, np.ndarray):
            # GATConv turns a compressed adjacency back into a list of edges.
            return [(self.recipe.model != "gat", False)]
        return list(
            itertools.product((True, False), (False,) if self.recipe.model == "sage" else (True, False))
        )


class PygRun:
    def __init__(self, case, compressed_edges, compressed_features, seed=0):
        torch.manual_seed(seed)
        self.network = PygStack(*case.shape).to(DEVICE)
        self._drops_input = not isinstance(case.features, np.ndarray)
        x = torch.from_numpy(case.features.toarray() if self._drops_input else case.features).to(DEVICE)
        self._x = x.to_sparse_csr() if compressed_features else x
        edges = edge_index_of(case.graph).to(DEVICE)
        self._edges = utils.to_torch_csr_tensor(edges, size=len(x)) if compressed_edges else edges
        self._labels = torch.tensor(case.labels.values, device=DEVICE)
        self._split = [torch.tensor(part, device=DEVICE) for part in case.split]
        settings = {"lr": case.recipe.learning_rate, "weight_decay": case.recipe.weight_decay}
        self._optimizer = torch.optim.Adam(self.network.parameters(), fused=True, **settings)

    def step(self):
        self.network.train()
        self._optimizer.zero_grad()
        train = self._split[0]
        loss = cross_entropy(
            self.network(self._x, self._edges, self._drops_input)[train], self._labels[train]
        )
        loss.backward()
        self._optimizer.step()
        return loss.item()

    @torch.no_grad()
    def logits(self):
        return self.network.eval()(self._x, self._edges)

    def fit(self, recipe):
        """The test accuracy at the epoch that validation picks, by the same rule as ours."""
        best, least_loss, improved_at, (_, val, test) = (0, 0), np.inf, 0, self._split
        for epoch in range(1, recipe.epochs + 1):
            self.step()
            logits = self.logits()
            is_right = (logits.argmax(dim=1) == self._labels).float()
            loss = cross_entropy(logits[val], self._labels[val]).item()
            if (merit := (is_right[val].mean().item(), -loss)) > best:
                best, improved_at, accuracy = merit, epoch, is_right[test].mean().item()
            if loss < least_loss:
                least_loss, improved_at = loss, epoch
            if epoch - improved_at >= (recipe.patience or np.inf):
                break
        return accuracy


def memory_of(field, pid="self"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def _measure(prepare):
    """The best time of the step that `prepare` gives, and the most memory that both took."""
    gc.collect()
    if DEVICE == CPU:
        Path("/proc/self/clear_refs").write_text("5")
    else:
        torch.cuda.reset_peak_memory_stats()
    before = memory_of("VmRSS") if DEVICE == CPU else torch.cuda.memory_allocated()
    step = prepare()
    is_slow = time_once(step).seconds > 0.5
    seconds = best_of(step, repeats=2 if is_slow else 200, budget=5 if is_slow else 0.5).seconds
    return seconds, (memory_of("VmHWM") if DEVICE == CPU else torch.cuda.max_memory_allocated()) - before


def _compare(case):
    def ours():
        runner = Runner(make_network(*case.shape), case.graph, case.features, DEVICE)
        learner = NodeClassification(runner, Supervision(case.labels, case.split, None, DEVICE), Team(DEVICE))
        return lambda: learner.train_epoch(1, None)

    peers = []
    for form in case.pyg_forms:
        with suppress(NotImplementedError):
            peers.append(_measure(lambda: PygRun(case, *form).step))  # noqa: B023
    own = _measure(ours)
    peer, network = PygRun(case, *case.pyg_forms[0]), make_network(*case.shape).to(DEVICE)
    copy_parameters(peer.network, network)
    gap = (Runner(network, case.graph, case.features, DEVICE).all_outputs() - peer.logits().cpu()).abs().max()
    assert gap < 1e-5, f"the logits differ by {gap}"
    return min(peers), own


def run(names=tuple(_CASES)):
    warnings.simplefilter("ignore")
    print(
        f"On {torch.cuda.get_device_name() if DEVICE != CPU else f'{torch.get_num_threads()} CPU threads'}\n"
    )
    print(
        "| Graph | Model | PyG, ms | graphray, ms | Ratio | PyG, MiB | graphray, MiB |\n" + "|---" * 7 + "|"
    )
    for name in names:
        graph = graph_of(planetoid() if name == "Cora" else planted(**_LARGE))
        for model, settings in _CASES[name].items():
            (theirs, their_bytes), (ours, our_bytes) = _compare(Case(graph, model=model, **settings))
            memory = f"{their_bytes >> 20:,} | {our_bytes >> 20:,}" if name == "large" else " | "
            times = f"{theirs * 1e3:,.1f} | {ours * 1e3:,.2f} | {theirs / ours:.1f}"
            print(f"| {name} | {model} | {times} | {memory} |", flush=True)
