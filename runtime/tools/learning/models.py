"""The models that a user keeps across sessions."""

import shutil
from functools import partial
from typing import Any

from pydantic import Field

from graph_kernels.learning.metrics import on_test_data
from runtime.assets.records import Asset, Visibility
from runtime.tools.context import Context
from runtime.tools.datasets import LabelArguments, ListingArguments
from runtime.tools.declaration import Arguments, Cost, Result, tool
from runtime.tools.learning.subjects import MODELS, THE_MODEL, open_model
from runtime.tools.paging import Row, fitting, page_of

_LAYERS_BYTES = 3000


class ModelArguments(Arguments):
    model_id: str


class Model(Result):
    model_id: str
    name: str
    task: str
    model: str | None
    method: str | None
    graph_version: int | None = Field(description="That it was trained on, in its own session.")
    metrics: dict[str, float | None]
    visibility: Visibility
    owner: str
    size: int
    created_at: float


def _described(model: Asset) -> Row:
    return {
        "model_id": model.id,
        "name": model.name,
        **{fact: model.facts[fact] for fact in ("task", "model", "method", "graph_version", "metrics")},
        "visibility": model.visibility,
        "owner": model.owner.user,
        "size": model.size,
        "created_at": model.created_at,
    }


class Models(Result):
    rows: list[Row]
    total: int
    truncated: bool


@tool(Cost.TASK, reads=(MODELS,), starts_session=True)
def list_models(context: Context, arguments: ListingArguments) -> Models:
    """The user's trained models and those shared in the tenant, newest first."""
    models, total = context.assets.page("model", arguments.offset, arguments.page_size)
    rows = [_described(model) for model in models]
    for row, model in zip(rows, models, strict=True):
        names = (model.facts["deciding"], on_test_data(model.facts["deciding"]))
        row["metrics"] = {name: value for name, value in row["metrics"].items() if name in names}
    return Models(**page_of(rows, total, arguments.offset, arguments, max_bytes=7500))


class UpdateModelArguments(LabelArguments, ModelArguments):
    pass


@tool(Cost.TASK, writes=(MODELS, THE_MODEL), needs_approval=True)
def update_model(context: Context, arguments: UpdateModelArguments) -> Model:
    """Renames a model, shares it with the tenant, or makes it private."""
    model = context.assets.relabel("model", arguments.model_id, arguments.name, arguments.visibility)
    return Model(**_described(model))


@tool(Cost.TASK, writes=(MODELS, THE_MODEL), needs_approval=True)
def delete_model(context: Context, arguments: ModelArguments) -> Model:
    """Deletes a model for good. Its stored predictions are kept."""
    return Model(**_described(context.assets.delete("model", arguments.model_id)))


class ExportedModel(Result):
    artifact_id: str
    name: str
    media_type: str
    size: int


@tool(Cost.TASK, reads=(THE_MODEL,))
def export_model(context: Context, arguments: ModelArguments) -> ExportedModel:
    """Makes a model's safetensors file an artifact, to download."""
    asset, model = open_model(context, arguments.model_id)
    copy = partial(shutil.copyfile, model.path)
    artifact = context.stage_artifact(f"{asset.id}.safetensors", "application/octet-stream", copy)
    return ExportedModel(**vars(artifact))


class Architecture(Model):
    layers: list[Row]
    num_parameters: int
    config: dict[str, Any]
    notes: list[str]
    artifact_id: str = Field(description="An SVG picture of the layers.")


@tool(Cost.TASK, reads=(THE_MODEL,))
def visualize_model_architecture(context: Context, arguments: ModelArguments) -> Architecture:
    """A model's layers, settings and scores, and a picture as an artifact."""
    asset, model = open_model(context, arguments.model_id)
    from graph_kernels.learning.architecture import drawn, stages_of

    stages = stages_of(model)
    picture = context.stage_artifact(f"{asset.id}.svg", "image/svg+xml", drawn(asset.name, stages).encode())
    return Architecture(
        **_described(asset),
        layers=fitting([stage._asdict() for stage in stages], _LAYERS_BYTES),
        num_parameters=sum(stage.parameters for stage in stages),
        config=model.card.recipe.settings,
        notes=model.card.notes,
        artifact_id=picture.artifact_id,
    )
