"""Mean test scores of the default recipes over ten seeds. It takes about an hour of processor time.

`python -m benchmarks.accuracy [DATA [ROW...]]` runs Cora and MUTAG, or the data set of that name under
GRAPHRAY_TEST_DATA: `citeseer` or `pubmed` as the server downloads them, or a TU set in PyG's layout.
It runs on the GPU where there is one, in a process for each core.
"""

import multiprocessing
import os
import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import torch

from benchmarks.learning import Case, PygRun
from graph_kernels.formats.built_in import citations
from graph_kernels.formats.graph_sets import read_graph_set
from graph_kernels.graph.assembly import assemble
from graph_kernels.learning.recipes import AUTO_CANDIDATES, MODELS
from graph_kernels.learning.splits import Division
from tests.support.learning_data import graph_of, planetoid, tu_archive
from tests.support.public_data import public_file
from tests.support.training import trained

SEEDS = range(10)
FOLDS = 10
ROWS = {
    **{model: {"model": model} for model in MODELS},
    **{f"pyg-{model}": {"model": model} for model in ("gcn", "gat")},
    **{method: {"method": method} for method in ("dgi", "graphmae", "node2vec", "fastrp")},
    "links": {"task": "link_prediction"},
    "graphs": {"task": "graph_classification"},
}
# Nodes and features.
_CITATIONS = {"citeseer": (3327, 3703), "pubmed": (19717, 500)}


@cache
def _data(name):
    if name == "Cora":
        return graph_of(planetoid())
    if name in _CITATIONS:
        return assemble(citations(public_file(name), *_CITATIONS[name]))[0]
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(tu_archive(name))
        return read_graph_set(Path(file.name))


def _score(name, row, seed):
    """Validation score, test score and seconds."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    data, settings, started = _data(name), ROWS[row], time.perf_counter()
    if row.startswith("pyg"):
        case = Case(data, **settings)
        return 0, PygRun(case, False, True, seed).fit(case.recipe), time.perf_counter() - started
    division, metric = (
        Division(folds=FOLDS if row == "graphs" else None),
        "auc" if row == "links" else "accuracy",
    )
    problem = {"split_seed": seed, "division": division}
    with tempfile.TemporaryDirectory() as folder:
        scores = [
            trained(folder, data, problem, seed=seed, fold=fold, **settings).card.metrics
            for fold in range(division.folds or 1)
        ]
    means = [np.mean([each[f"{part}_{metric}"] for each in scores]) for part in ("val", "test")]
    return *means, time.perf_counter() - started


def _show(name, row, scores):
    val, test, seconds = np.mean(scores, axis=0)
    cells = (
        f"{f'{val:.1%}' if val else ''} | {test:.2%} | {np.std(np.array(scores)[:, 1]):.1%} | {seconds:.1f}"
    )
    print(f"| {name} | {row} | {cells} |", flush=True)


def measure(name, *rows):
    is_one_graph = name in ("Cora", *_CITATIONS)
    rows = rows or [row for row in ROWS if (row != "graphs") == is_one_graph]
    print("| Data | Row | Validation | Test | Deviation | Seconds a seed |\n" + "|---" * 6 + "|")
    with multiprocessing.get_context("spawn").Pool(min(len(SEEDS), len(os.sched_getaffinity(0)))) as pool:
        pending = {row: pool.starmap_async(_score, [(name, row, seed) for seed in SEEDS], 1) for row in rows}
        for row, scores in pending.items():
            _show(name, row, scores.get())
    if pending.keys() >= set(candidates := AUTO_CANDIDATES["node_classification"]):
        by_seed = zip(*(pending[model].get() for model in candidates), strict=True)
        picks = [(*max(each, key=lambda score: score[0])[:2], np.sum(each, 0)[2]) for each in by_seed]
        _show(name, "auto", picks)


if __name__ == "__main__":
    for arguments in [sys.argv[1:]] if sys.argv[1:] else [["Cora"], ["MUTAG"]]:
        measure(*arguments)
