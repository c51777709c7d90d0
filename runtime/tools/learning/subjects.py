"""What a model is trained or used on, and whether that is what a stored model has seen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.graph.graph_set import GraphSet, open_graph_set
from graph_kernels.learning import require_torch
from graph_kernels.learning.fingerprint import fingerprint
from graph_kernels.learning.recipes import Recipe
from runtime.assets.records import Asset
from runtime.learning.training import MODEL_FILE
from runtime.replies import not_found
from runtime.tools.context import Context
from runtime.tools.evidence import Evidence

if TYPE_CHECKING:
    from graph_kernels.learning.model_file import ModelFile

GRAPH_SET = "graph_set"
MODELS = "models"
THE_MODEL = "model:{model_id}"


def bound_set(context: Context) -> GraphSet:
    if context.manifest.graph_set is None:
        message = "This session has no set of graphs yet. Call load_graph_classification_dataset first."
        raise CodedError("GRAPH_NOT_LOADED", message)
    return open_graph_set(context.blobs.path(context.session_id, context.manifest.graph_set))


def open_model(context: Context, model_id: str) -> tuple[Asset, "ModelFile"]:
    asset = context.assets.open("model", model_id)
    require_torch()
    from graph_kernels.learning.model_file import ModelFile

    path = context.assets.path(asset, MODEL_FILE)
    if not path.exists():
        # Leases order only one user's calls, so the owner of a shared one may just have deleted it.
        raise not_found("model", model_id, "See list_models.")
    return asset, ModelFile(path)


@dataclass(frozen=True)
class Subject:
    """A version of the graph or, for graph classification, the session's set of graphs."""

    context: Context
    graph: Graph
    # The snapshot's id, or the set's blob.
    key: str
    version: int | None = None
    graphs: GraphSet | None = None

    @classmethod
    def of(cls, context: Context, task: str, number: int | None) -> "Subject":
        if task == "graph_classification":
            graphs = bound_set(context)
            return cls(context, graphs.union, str(context.manifest.graph_set), graphs=graphs)
        version = context.manifest.version(number)
        if not version.num_nodes:
            raise CodedError("UNSUPPORTED_GRAPH", "The graph is empty, so there is nothing to learn from.")
        return cls(context, context.graph(number), version.snapshot_id, version.graph_version)

    @property
    def origin(self) -> dict[str, Any]:
        """What a model keeps of it."""
        return {
            "graph_version": self.version,
            "session_id": self.context.session_id,
            "fingerprint": fingerprint(self.graph),
            "num_nodes": self.graph.num_nodes,
            "num_edges": self.graph.num_edges,
        }

    def trained(self, model: "ModelFile") -> bool:
        return bool(model.card.origin["fingerprint"] == fingerprint(self.graph))

    def admit(self, model: "ModelFile", knowingly: bool) -> str:
        """Refuses another graph than the model's own, unless the caller knows. Returns a note."""
        origin, is_same = model.card.origin, self.trained(model)
        if self.graphs:
            return f"The model was trained on {'this' if is_same else 'another'} set of graphs."
        is_here = origin["session_id"] == self.context.session_id
        seen = f"The model was trained on version {origin['graph_version']}"
        seen += "" if is_here else " of another session"
        if is_same:
            is_itself = is_here and origin["graph_version"] == self.version
            return f"{seen}." if is_itself else f"{seen}, which is identical to this one."
        if not knowingly:
            is_kept = is_here and origin["graph_version"] in self.context.manifest.versions
            message = (
                f"{seen}, and version {self.version} differs from it. Pass "
                + f"graph_version={origin['graph_version']}, or " * is_kept
                + "allow_other_version=true to use it on this one."
            )
            raise CodedError("MODEL_VERSION_MISMATCH", message)
        return f"{seen}, which differs from this one, so its test scores may not hold here."

    def evidence(self, recipe: Recipe, *notes: str, **facts: Any) -> Evidence:
        direction = "directed" if recipe.directed and self.graph.is_directed else "undirected"
        facts |= {"direction": direction, "parallel_edges": "simple", "exactness": "approximate"}
        evidence = self.context.evidence(self.graph, self.version, *notes, **facts)
        return evidence.model_copy(update={"graph_version": self.version})


def open_vectors(context: Context, model_id: str) -> tuple[Asset, "ModelFile"]:
    asset, model = open_model(context, model_id)
    if model.card.recipe.task != "pretrain":
        message = f"{quoted(asset.name)} has no vectors of its own. Name a model made with task=pretrain."
        raise CodedError("INVALID_ARGUMENT", message)
    return asset, model
