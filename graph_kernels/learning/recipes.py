"""Every setting of a training run, and the defaults that the papers give them. This does not load torch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Task = Literal["node_classification", "link_prediction", "graph_classification", "pretrain"]
Method = Literal["node2vec", "dgi", "graphmae", "fastrp"]
Share = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]

MAX_EPOCHS = 1_000_000
WITHOUT_NETWORK = ("node2vec", "fastrp")

# Above these, the recipes that were made for small citation graphs underfit.
_LARGE_NODES = 100_000
# Above these, training samples neighbours.
_FULL_BATCH_NODES = 500_000
_FULL_BATCH_EDGES = 5_000_000
_FULL_BATCH_BYTES = 8 * 2**30
# What a hop keeps for the backward pass, for each channel of a node, and of an edge in PyG's layers.
_BYTES_PER_CHANNEL = 16
_LAYERS_WITH_EDGE_MESSAGES = ("gatv2", "gen", "transformer")
_FANOUTS = (15, 10, 5)
# In channels of nodes, over all layers. With fewer, a step is over before another thread has woken.
_WORK_PER_THREAD = 500_000
# For adjacency, indices and the split.
_BYTES_PER_EDGE = 48
_LEAST_BYTES = 2**26


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    task: Task
    model: str | None = None
    method: Method | None = None
    epochs: int = Field(200, ge=1, le=MAX_EPOCHS)
    # Epochs without improvement before training stops. None never stops early.
    patience: int | None = Field(None, ge=1)
    learning_rate: Positive = 0.01
    weight_decay: float = Field(5e-4, ge=0)
    # All heads together.
    hidden: int = Field(64, ge=1, le=8192)
    layers: int = Field(2, ge=1, le=256)
    dropout: Share = 0.5
    batch_norm: bool = False
    sampling: bool = False
    batch_size: int = Field(1024, ge=1, le=2**31)
    # Neighbours drawn at each hop. -1 takes them all, and the last stands for any further hops.
    fanouts: tuple[Annotated[int, Field(ge=-1, le=1024)], ...] = Field(_FANOUTS, min_length=1)
    directed: bool = False
    scaling: Literal["auto", "rows", "standard", "none"] = "auto"
    target: Literal["auto", "classes", "real"] = "auto"
    heads: int = Field(8, ge=1, le=64)
    edge_dropout: Share = 0
    alpha: float = Field(0.1, ge=0, le=1)
    theta: Positive = 0.5
    hop_weight_decay: float = Field(0.01, ge=0)
    pooling: Literal["sum", "mean"] = "sum"
    mask_rate: float = Field(0.5, gt=0, lt=1)
    walk_length: int = Field(80, ge=2, le=10_000)
    window: int = Field(10, ge=1, le=1000)
    negatives: int = Field(5, ge=1, le=100)
    p: float = Field(1, ge=0.01, le=100)
    q: float = Field(1, ge=0.01, le=100)
    hop_weights: tuple[float, ...] = Field((0, 0, 1, 1), min_length=1, max_length=32)
    degree_exponent: float = Field(0, ge=-1, le=1)
    # Passed to a plug-in's factory.
    options: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "heads" in self.settings and self.hidden % self.heads:
            raise ValueError(f"hidden ({self.hidden}) must be a multiple of heads ({self.heads})")
        if self.directed and "directed" not in self.settings:
            raise ValueError(f"{self.method or self.task} takes every edge both ways; leave out `directed`")
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """Only those that bear on this task, model and method."""
        names = [*_SETTINGS_OF.get(self.method or self.task, ())]
        if self.model is not None:
            names += [*_NETWORK_SETTINGS, *_SETTINGS_OF.get(self.model, ("options",))]
        if self.sampling and self.model is not None and self.task != "graph_classification":
            names += ["batch_size", "fanouts"]
        return {name: getattr(self, name) for name in type(self).model_fields if name in names}


_NETWORK_SETTINGS = (
    *("epochs", "patience", "learning_rate", "weight_decay"),
    *("hidden", "layers", "dropout", "scaling"),
)
_ON_ONE_GRAPH = ("sampling", "directed", "target")
_ATTENTION = ("batch_norm", "heads", "edge_dropout")
_SETTINGS_OF: Mapping[str, tuple[str, ...]] = {
    "node_classification": _ON_ONE_GRAPH,
    "link_prediction": ("sampling",),
    "graph_classification": ("batch_size", "pooling", "target"),
    "dgi": _ON_ONE_GRAPH,
    "graphmae": (*_ON_ONE_GRAPH, "mask_rate", "heads"),
    "node2vec": (
        *("epochs", "learning_rate", "hidden", "directed", "target"),
        *("walk_length", "window", "negatives", "p", "q"),
    ),
    "fastrp": ("hidden", "directed", "target", "hop_weights", "degree_exponent"),
    **dict.fromkeys(("gcn", "sage", "gin", "gen"), ("batch_norm",)),
    **dict.fromkeys(("gat", "gatv2", "transformer"), _ATTENTION),
    "appnp": ("alpha", "edge_dropout"),
    "gcnii": ("alpha", "theta", "hop_weight_decay"),
}

_GAT = {"epochs": 1000, "patience": 100, "learning_rate": 0.005, "dropout": 0.6, "edge_dropout": 0.6}
MODELS: Mapping[str, Mapping[str, Any]] = {
    "gcn": {"hidden": 16},
    "sage": {},
    "gat": _GAT,
    "gatv2": _GAT,
    "gin": {},
    "appnp": {"epochs": 1000, "patience": 100, "layers": 10, "edge_dropout": 0.5},
    "gen": {},
    "transformer": {"heads": 4, "learning_rate": 0.005, "edge_dropout": 0.3},
    "gcnii": {"epochs": 1500, "patience": 100, "layers": 32, "dropout": 0.6},
}
# `auto` trains these, and validation data picks one. SAGE is for graphs whose neighbours are unalike.
AUTO_CANDIDATES: Mapping[str, tuple[str, ...]] = {
    "node_classification": ("gcnii", "appnp", "gat", "gcn", "sage"),
    "link_prediction": ("appnp", "gat", "gcn", "sage"),
    "graph_classification": ("gin", "gat", "gcn", "sage"),
    "pretrain": ("gat", "gcn", "sage"),
}

_UNREGULARISED = {"weight_decay": 0, "dropout": 0, "edge_dropout": 0, "hop_weight_decay": 0}
_FOR_TASK: Mapping[str, Mapping[str, Any]] = {
    "node_classification": {},
    "link_prediction": {**_UNREGULARISED, "epochs": 200, "patience": 50, "hidden": 64, "dropout": 0.2},
    "graph_classification": {
        **_UNREGULARISED,
        "epochs": 100,
        "patience": None,
        "hidden": 32,
        "layers": 4,
        "heads": 4,
        "batch_norm": True,
        "batch_size": 32,
        "learning_rate": 0.01,
    },
    "dgi": {
        **_UNREGULARISED,
        "epochs": 300,
        "patience": 20,
        "hidden": 512,
        "layers": 1,
        "learning_rate": 0.001,
    },
    "graphmae": {
        "epochs": 200,
        "patience": None,
        "hidden": 512,
        "layers": 2,
        "heads": 4,
        "dropout": 0.2,
        "edge_dropout": 0.1,
        "learning_rate": 0.001,
        "weight_decay": 2e-4,
    },
    # An epoch is one walk from every node.
    "node2vec": {"epochs": 10, "hidden": 128, "learning_rate": 0.025},
    "fastrp": {"epochs": 1, "hidden": 256},
}
_FOR_LARGE = {**_UNREGULARISED, "hidden": 128, "heads": 4, "dropout": 0.2}

_DEFAULT_MODEL = {"graph_classification": "gin", "graphmae": "gat"}
_SYNONYMS = {
    "lr": "learning_rate",
    **dict.fromkeys(("hidden_channels", "hidden_dim", "embedding_dim", "dimensions"), "hidden"),
    "num_layers": "layers",
    "num_neighbors": "fanouts",
}


def canonical(settings: Mapping[str, Any]) -> dict[str, Any]:
    """PyG's names for settings are accepted too."""
    return {_SYNONYMS.get(name, name): value for name, value in settings.items()}


def recipe_for(given: Mapping[str, Any], num_nodes: int, num_edges: int) -> Recipe:
    """`given` holds `task` and any other setting. The rest follow from it and from the graph's size."""
    kind = given.get("method") or given["task"]
    chosen = {**_FOR_TASK[kind]}
    if kind not in WITHOUT_NETWORK:
        model = given.get("model") or _DEFAULT_MODEL.get(kind, "gcn")
        chosen = {"model": model, **MODELS.get(str(model), {}), **chosen}
    if "model" in chosen and kind != "graph_classification":
        chosen |= _for_size(chosen, given, num_nodes, num_edges)
    if "epochs" in given:
        # Whoever asks for a number of epochs gets them all.
        chosen["patience"] = None
    return Recipe.model_validate(chosen | dict(given))


def _for_size(chosen: dict[str, Any], given: Mapping[str, Any], nodes: int, edges: int) -> dict[str, Any]:
    changes = dict(_FOR_LARGE) if nodes > _LARGE_NODES else {}
    recipe = Recipe.model_validate(chosen | changes | dict(given))
    is_too_large = needs_sampling(recipe, nodes, edges)
    is_asked_for = "batch_size" in given or "fanouts" in given
    if recipe.sampling if "sampling" in given else is_too_large or is_asked_for:
        changes |= {"sampling": True, "layers": min(recipe.layers, len(_FANOUTS))}
        if "fanouts" in given:
            changes["layers"] = len(recipe.fanouts)
        if is_too_large:
            changes |= {"epochs": 10, "patience": 3, "learning_rate": min(recipe.learning_rate, 0.003)}
    return changes


def needs_sampling(recipe: Recipe, num_nodes: int, num_edges: int) -> bool:
    return (
        num_nodes > _FULL_BATCH_NODES
        or num_edges > _FULL_BATCH_EDGES
        or full_batch_bytes(recipe, num_nodes, num_edges) > _FULL_BATCH_BYTES
    )


def useful_threads(recipe: Recipe, num_nodes: int, num_graphs: int = 1) -> int:
    nodes_a_step = num_nodes * min(1, recipe.batch_size / num_graphs)
    return 1 + int(nodes_a_step * recipe.hidden * recipe.layers / _WORK_PER_THREAD)


def working_bytes(recipe: Recipe, num_nodes: int, num_edges: int) -> int:
    """Roughly, and without the features, whose width only the graph itself tells."""
    by_layer = num_nodes * recipe.hidden * _BYTES_PER_CHANNEL
    is_whole = recipe.model and not recipe.sampling and recipe.task != "graph_classification"
    channels = full_batch_bytes(recipe, num_nodes, num_edges) if is_whole else by_layer
    return _LEAST_BYTES + num_edges * _BYTES_PER_EDGE + channels


def full_batch_bytes(recipe: Recipe, num_nodes: int, num_edges: int) -> int:
    messages = 2 * num_edges if recipe.model in _LAYERS_WITH_EDGE_MESSAGES else 0
    return (num_nodes + messages) * recipe.hidden * recipe.layers * _BYTES_PER_CHANNEL
