"""Trains without a session or a store, on the GPU where there is one."""

import tempfile
from pathlib import Path

import torch

from graph_kernels.learning.model_file import ModelFile
from graph_kernels.learning.problem import Problem, Trial
from graph_kernels.learning.recipes import recipe_for
from graph_kernels.learning.team import CPU, Team, device_for
from graph_kernels.learning.trial import run_trial

DEVICE = device_for(gpus=1)

__all__ = ["CPU", "DEVICE", "recipe_of", "trained"]


def recipe_of(graph, **settings):
    task = "pretrain" if "method" in settings else "node_classification"
    graph = getattr(graph, "union", graph)
    return recipe_for({"task": task, **settings}, graph.num_nodes, graph.num_edges)


def trained(folder, data, problem=None, *, seed=0, fold=0, path=None, on_epoch=id, device=DEVICE, **settings):
    path = path or Path(tempfile.mkdtemp(dir=folder)) / "model"
    trial = Trial(recipe_of(data, **settings), seed, fold, torch.get_num_threads())
    run_trial(Problem(lambda: data, **problem or {}), trial, path, Team(device), on_epoch)
    return ModelFile(path)
