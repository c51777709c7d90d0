"""The real default models. A test that needs one skips if neither the hub nor its cache has it."""

import pytest

from graph_kernels.search.embedding import ONNX_FILES
from graph_kernels.search.hub import ModelUnavailable, model_files
from graph_kernels.search.reranking import RERANKER_FILES
from runtime.config import Settings
from runtime.tools.search.models import LOCAL_MODEL


def need_model(*, reranker=False):
    model = (Settings().rerank_model, RERANKER_FILES) if reranker else (LOCAL_MODEL, ONNX_FILES)
    try:
        model_files(*model, patience=120)
    except ModelUnavailable as error:
        pytest.skip(error.message)
