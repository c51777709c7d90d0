"""Mean test scores of the default recipes over ten seeds, on Cora's public split and on MUTAG.

It runs on the GPU where there is one, in a process for each core. `python -m benchmarks.accuracy ROW...`
runs only some rows.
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
from graph_kernels.formats.graph_sets import read_graph_set
from graph_kernels.learning.recipes import AUTO_CANDIDATES, MODELS
from graph_kernels.learning.splits import Division
from tests.support.learning_data import graph_of, planetoid, tu_archive
from tests.support.training import trained

SEEDS = range(10)
FOLDS = 10
ROWS = {
    **{model: {"model": model} for model in MODELS},
    **{f"pyg-{model}": {"model": model} for model in ("gcn", "gat")},
    **{method: {"method": method} for method in ("dgi", "graphmae", "node2vec", "fastrp")},
    "links": {"task": "link_prediction"},
    "mutag": {"task": "graph_classification"},
}


@cache
def _cora():
    return graph_of(planetoid())


def _score(row, settings, seed):
    """Validation score, test score and seconds."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    graph, started = _cora(), time.perf_counter()
    if row.startswith("pyg"):
        case = Case(graph, **settings)
        return 0, PygRun(case, False, True, seed).fit(case.recipe), time.perf_counter() - started
    problem, metric = {"split_seed": seed}, "auc" if row.startswith("links") else "accuracy"
    with tempfile.TemporaryDirectory() as folder:
        if row.startswith("mutag"):
            Path(folder, "set.zip").write_bytes(tu_archive())
            graph, problem["division"] = read_graph_set(Path(folder, "set.zip")), Division(folds=FOLDS)
        folds = range(FOLDS if "division" in problem else 1)
        scores = [
            trained(folder, graph, problem, seed=seed, fold=fold, **settings).card.metrics for fold in folds
        ]
    means = [np.mean([each[f"{part}_{metric}"] for each in scores]) for part in ("val", "test")]
    return *means, time.perf_counter() - started


def _show(row, scores):
    val, test, seconds = np.mean(scores, axis=0)
    spread = np.std(np.array(scores)[:, 1])
    print(
        f"| {row} | {f'{val:.1%}' if val else ''} | {test:.2%} | {spread:.1%} | {seconds:.1f} |", flush=True
    )


def run(rows=ROWS, seeds=SEEDS):
    print("| Row | Validation | Test | Deviation | Seconds a seed |\n" + "|---" * 5 + "|")
    with multiprocessing.get_context("spawn").Pool(min(12, len(os.sched_getaffinity(0)))) as pool:
        pending = {
            row: pool.starmap_async(_score, [(row, rows[row], seed) for seed in seeds], 1) for row in rows
        }
        for row, scores in pending.items():
            _show(row, scores.get())
    if pending.keys() >= set(AUTO_CANDIDATES["node_classification"]):
        candidates = zip(
            *(pending[model].get() for model in AUTO_CANDIDATES["node_classification"]), strict=True
        )
        _show(
            "auto", [(*max(each, key=lambda score: score[0])[:2], np.sum(each, 0)[2]) for each in candidates]
        )


if __name__ == "__main__":
    run({row: ROWS[row] for row in sys.argv[1:] or ROWS})
