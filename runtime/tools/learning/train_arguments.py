"""What `train` is asked, and the trials that this makes."""

import itertools
import math
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from graph_kernels.errors import listed
from graph_kernels.learning.problem import Trial
from graph_kernels.learning.recipes import (
    AUTO_CANDIDATES,
    MAX_EPOCHS,
    MODELS,
    WITHOUT_NETWORK,
    Method,
    Recipe,
    Task,
    canonical,
    recipe_for,
)
from graph_kernels.learning.splits import PARTS, Division
from runtime.replies import invalid_arguments
from runtime.tools.fields import GraphVersion, Title, Whole
from runtime.tools.paging import Paged

MAX_TRIALS = 1000
# They are arguments of their own.
_NOT_SETTINGS = {"task", "method", "seed"}


def _as_division(value: object) -> object:
    if value in ("public", "masks"):
        return {}
    if value == "random":
        return {"is_random": True}
    if isinstance(value, list) and len(value) == len(PARTS):
        return dict(zip(PARTS, value, strict=True))
    return {"name": value} if isinstance(value, str) else value


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) and value.lower() in (*MODELS, "auto") else value


class TrainArguments(Paged):
    task: Task
    model: Annotated[Title | None, BeforeValidator(_lower)] = Field(
        None, description=", ".join([*MODELS, "auto"])
    )
    method: Method | None = None
    epochs: Whole | None = Field(None, ge=1, le=MAX_EPOCHS)
    seed: Whole = 42
    feature_properties: list[str] | None = Field(None, min_length=1, max_length=1000)
    label_property: str | None = None
    upstream_model_id: str | None = None
    split: Annotated[
        Division, BeforeValidator(_as_division, json_schema_input_type=str | dict[str, Any] | list[float])
    ] = Field(default_factory=Division, description="A name, {train, val, test} fractions, or {folds}.")
    metric: Title | None = None
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({}, description="Of model or config.")
    seeds: list[Whole] | None = Field(None, min_length=1, max_length=MAX_TRIALS)
    num_gpus: Whole = 0
    num_workers: Whole | None = Field(None, ge=1)
    config: dict[str, Any] = Field({}, description="Such as hidden, layers, learning_rate, batch_size.")
    name: Title | None = None
    graph_version: GraphVersion = None
    allow_other_version: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_inputs()
        varied = math.prod(map(len, self.grid.values()))
        if varied > MAX_TRIALS or self.num_trials > MAX_TRIALS:
            raise ValueError(f"a sweep has at most {MAX_TRIALS:,} trials")
        known = Recipe.model_fields.keys() - _NOT_SETTINGS
        if unknown := sorted(self.named_settings - known):
            raise ValueError(f"no setting is called {listed(unknown)}; there are {', '.join(sorted(known))}")
        try:
            for choice in self.choices:
                self._recipe(choice, 0, 0)
        except ValidationError as error:
            raise ValueError(invalid_arguments(error.errors()).message.rstrip(".")) from None
        if self.workers > 1 and self.method in WITHOUT_NETWORK:
            raise ValueError(f"{self.method} runs on one worker")
        if self.workers > self.num_gpus > 0 and self.workers % self.num_gpus:
            raise ValueError("num_gpus counts all the job's GPUs, which its workers must share evenly")
        return self

    def _check_inputs(self) -> None:
        if not all(
            isinstance(model, str) for model in [self._given.get("model", ""), *self.grid.get("model", ())]
        ):
            raise ValueError("'model' is a name")
        if (self.task == "pretrain") != (self.method is not None):
            raise ValueError("task=pretrain, and no other, takes a method: node2vec, dgi, graphmae or fastrp")
        if self.method in WITHOUT_NETWORK and (self.feature_properties or "model" in self._given | self.grid):
            raise ValueError(f"{self.method} reads only the edges, so it takes no model or features")
        if self.upstream_model_id and self.task in ("pretrain", "graph_classification"):
            raise ValueError("upstream_model_id applies to node_classification and link_prediction")
        if self.upstream_model_id and self.feature_properties:
            raise ValueError("give either upstream_model_id or feature_properties")
        if self.label_property and self.task in ("link_prediction", "graph_classification"):
            raise ValueError(f"{self.task} takes no label_property")
        if self.label_property in (self.feature_properties or ()):
            raise ValueError("the label is among feature_properties, so the model would be told its answers")
        if self.split.name and self.task == "graph_classification":
            raise ValueError("a set of graphs has no named split; give fractions or folds")

    @property
    def named_settings(self) -> set[str]:
        return {*canonical(self.config), *canonical(self.grid)}

    @property
    def _given(self) -> dict[str, Any]:
        own = {"task": self.task, "model": self.model, "method": self.method, "epochs": self.epochs}
        return canonical(self.config) | {name: value for name, value in own.items() if value is not None}

    @property
    def choices(self) -> list[dict[str, Any]]:
        """The settings that differ between trials."""
        grid = canonical(self.grid)
        models = grid.get("model", [self._given.get("model")])
        if "auto" in models:
            grid["model"] = [*(model for model in models if model != "auto"), *AUTO_CANDIDATES[self.task]]
        return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]

    @property
    def num_trials(self) -> int:
        return len(self.choices) * len(self.seeds or [self.seed]) * (self.split.folds or 1)

    @property
    def workers(self) -> int:
        """Of each trial. A lone trial spreads over its GPUs, where a sweep gives each trial one."""
        return self.num_workers or (max(1, self.num_gpus) if self.num_trials == 1 else 1)

    def _recipe(self, choice: dict[str, Any], num_nodes: int, num_edges: int) -> Recipe:
        return recipe_for(self._given | choice, num_nodes, num_edges)

    def trials(self, num_nodes: int, num_edges: int) -> list[Trial]:
        recipes = [(self._recipe(choice, num_nodes, num_edges), choice) for choice in self.choices]
        return [
            Trial(recipe, seed, fold, choice=choice)
            for recipe, choice in recipes
            for seed in self.seeds or [self.seed]
            for fold in range(self.split.folds or 1)
        ]
