"""Turns texts into vectors of length one: by an ONNX model on this machine, or at an operator's endpoint."""

import hashlib
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from graph_kernels.search.chunks import estimated_token_starts
from graph_kernels.search.hub import ModelUnavailable, Wanted

Vectors = NDArray[np.float32]

ONNX_FILES: Wanted = (
    ("tokenizer.json",),
    ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"),
)
# The activations of a batch of this many tokens stay in a core's cache.
_BATCH_TOKENS = 384
_TEXTS_A_REQUEST = 64
_ATTEMPTS = 3
_PASSING_FAULTS = (429, 500, 502, 503, 504)
_LATIN = re.compile("[A-Za-z\xc0-\u024f]")


class Embedder(Protocol):
    # Vectors can be compared only if this and their length are the same.
    identity: str
    # Of a text, without the model's own marks.
    max_tokens: int

    def token_starts(self, text: str) -> Sequence[int]: ...

    def can_read(self, text: str) -> bool: ...

    def embed(self, texts: Sequence[str]) -> Vectors: ...


class OnnxEmbedder:
    """A sentence-transformers model with mean pooling."""

    def __init__(self, tokenizer_path: Path, model_path: Path, token_limit: int) -> None:
        # onnxruntime reports to Microsoft unless it finds this when it is loaded.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        # Its threads would not keep to a job's share of the cores.
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        # Threads take whole batches, which is faster than sharing each, and gives the same on any number.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(model_path, options, ["CPUExecutionProvider"])
            self._whole, self._cutting = (Tokenizer.from_file(str(tokenizer_path)) for _ in range(2))
        except Exception as error:
            raise ModelUnavailable(message="The embedding model's files are damaged.") from error
        self._whole.no_truncation()
        self._cutting.enable_truncation(token_limit)
        for tokenizer in (self._whole, self._cutting):
            tokenizer.no_padding()
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._is_latin_only = "[UNK]" in self._whole.encode("图数据库").tokens
        self.max_tokens: int = token_limit - self._whole.num_special_tokens_to_add(False)
        with model_path.open("rb") as file:
            self.identity = f"{hashlib.file_digest(file, 'sha256').hexdigest()[:24]}-{token_limit}"

    def token_starts(self, text: str) -> list[int]:
        return [start for start, _ in self._whole.encode(text, add_special_tokens=False).offsets]

    def can_read(self, text: str) -> bool:
        """To an English model, all texts in another script look alike."""
        return not self._is_latin_only or 2 * len(_LATIN.findall(text)) >= sum(map(str.isalpha, text))

    def embed(self, texts: Sequence[str]) -> Vectors:
        from graph_kernels.threads import in_threads

        tokens = [encoding.ids for encoding in self._cutting.encode_batch_fast(list(texts))]
        lengths = np.array([len(ids) for ids in tokens])
        # Texts of one length need no padding.
        batches = [
            batch
            for length in np.unique(lengths)
            for equal in [np.flatnonzero(lengths == length)]
            for batch in np.array_split(equal, min(len(equal), -(-len(equal) * length // _BATCH_TOKENS)))
        ]

        def run(batch: NDArray[np.intp]) -> Vectors:
            ids = np.array([tokens[text] for text in batch], np.int64)
            given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            pooled: Vectors = self._session.run(None, {name: given[name] for name in self._inputs})[0].mean(1)
            return pooled

        pooled = np.concatenate(list(in_threads(run, batches, work=10_000 * lengths.sum())))
        return _normalized(pooled[np.argsort(np.concatenate(batches))])


class RemoteEmbedder:
    """Any server that answers `POST /embeddings` as OpenAI's does."""

    def __init__(self, base_url: str, model: str, api_key: str | None, token_limit: int) -> None:
        import httpx2

        self.identity = hashlib.sha256(f"{base_url} {model} {token_limit}".encode()).hexdigest()[:24]
        self.max_tokens = token_limit - 2
        self._model = model
        headers = {"authorization": f"Bearer {api_key}"} if api_key else {}
        self._client = httpx2.Client(
            base_url=base_url, headers=headers, timeout=httpx2.Timeout(60, connect=5)
        )

    def token_starts(self, text: str) -> list[int]:
        return estimated_token_starts(text)

    def can_read(self, text: str) -> bool:
        return True

    def embed(self, texts: Sequence[str]) -> Vectors:
        cut = [text[: (*self.token_starts(text), None)[: self.max_tokens + 1][-1]] for text in texts]
        rows = []
        try:
            for first in range(0, len(cut), _TEXTS_A_REQUEST):
                batch = cut[first : first + _TEXTS_A_REQUEST]
                items = enumerate(self._post(batch).json()["data"])
                by_place = {item.get("index", place): item["embedding"] for place, item in items}
                rows += [by_place[place] for place in range(len(batch))]
            vectors = np.array(rows, np.float32)
            if vectors.ndim == 2 and vectors.size and np.isfinite(vectors).all():
                return _normalized(vectors)
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise ModelUnavailable(message="The embedding endpoint's answer is not one vector for each text.")

    def _post(self, texts: list[str]) -> Any:
        import httpx2

        for attempt in range(_ATTEMPTS):
            time.sleep(0.2 * attempt**2)
            try:
                response = self._client.post("embeddings", json={"model": self._model, "input": texts})
            except httpx2.HTTPError as error:
                problem = f"cannot be reached ({type(error).__name__})"
                continue
            if response.is_success:
                return response
            # Its own words may repeat the operator's key.
            problem = f"answered with status {response.status_code}"
            if response.status_code not in _PASSING_FAULTS:
                break
        raise ModelUnavailable(message=f"The embedding endpoint {problem}.")


def _normalized(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
    return unit
