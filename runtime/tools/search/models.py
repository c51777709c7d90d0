"""The models that the operator has chosen. A process keeps them loaded; they hold nothing of any tenant's."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import numpy as np

from graph_kernels.search.embedding import ONNX_FILES, Embedder, OnnxEmbedder, RemoteEmbedder, Vectors
from graph_kernels.search.hub import ModelUnavailable, model_files
from graph_kernels.search.reranking import RERANKER_FILES, CrossEncoder
from runtime.config import Settings
from runtime.tools.paging import Row

LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
# A search embeds this much itself, which takes a second or two. More is left to a job of its own.
INLINE_CHARACTERS = 60_000
# Rows that the cross-encoder reads, unless more are asked for.
RERANKED = 20
NO_MEANING = "Meaning was not used."

_OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_MODEL = "text-embedding-3-small"
_DOWNLOAD_PATIENCE_SECONDS = 3.5


@dataclass(frozen=True)
class Meaning:
    embedder: Embedder
    # Of the query.
    vector: Vectors

    @property
    def model(self) -> str:
        """An endpoint may put another model behind the same name, which its vectors' length then betrays."""
        return f"{self.embedder.identity}-{len(self.vector)}"


def meaning_of(settings: Settings, notes: list[str], query: str = "graph") -> Meaning | None:
    """None if there is no model, which is an error only where the operator has insisted on one."""
    if settings.embedding_provider == "lexical":
        return None
    try:
        embedder = _embedder(settings)
        return Meaning(embedder, embedder.embed([query])[0])
    except ModelUnavailable as error:
        if settings.embedding_provider != "auto":
            raise
        notes.append(f"{NO_MEANING} {error}")
        return None


def vector_to_rank_by(meaning: Meaning, query: str, notes: list[str]) -> Vectors | None:
    if meaning.embedder.can_read(query):
        return meaning.vector
    notes.append(f"{NO_MEANING} The embedding model does not read this script.")
    return None


def reranked(settings: Settings, query: str, rows: list[Row], texts: list[str]) -> list[Row]:
    files = model_files(settings.rerank_model, RERANKER_FILES, patience=None)
    scores = _loaded(CrossEncoder, _stamps(files), *files).scores(query, texts)
    return [
        rows[place] | {"rerank_score": float(f"{scores[place]:.6g}")}
        for place in np.argsort(-scores, kind="stable")
    ]


def _embedder(settings: Settings) -> Embedder:
    if settings.embedding_provider == "openai":
        key = settings.embedding_api_key and settings.embedding_api_key.get_secret_value()
        if not settings.embedding_base_url and not (key := key or os.environ.get("OPENAI_API_KEY")):
            raise ModelUnavailable(message="The operator has not set GRAPHRAY_EMBEDDING_API_KEY.")
        url, model = settings.embedding_base_url or _OPENAI_URL, settings.embedding_model or _OPENAI_MODEL
        return cast(Embedder, _loaded(RemoteEmbedder, (), url, model, key, settings.embedding_max_tokens))
    patience = _DOWNLOAD_PATIENCE_SECONDS if settings.embedding_provider == "auto" else None
    files = model_files(settings.embedding_model or LOCAL_MODEL, ONNX_FILES, patience)
    return cast(Embedder, _loaded(OnnxEmbedder, _stamps(files), *files, settings.embedding_max_tokens))


def _stamps(files: list[Path]) -> tuple[float, ...]:
    return tuple(path.stat().st_mtime for path in files)


@lru_cache(4)
def _loaded(kind: Any, stamps: tuple[float, ...], *arguments: object) -> Any:
    """`stamps` has a model loaded anew once its files are replaced."""
    return kind(*arguments)
