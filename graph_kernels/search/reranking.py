"""A cross-encoder: BERT (Devlin et al., 2019) reads the query together with each text, and scores the pair.

It runs in NumPy from the weights as they are published, so it needs neither torch nor a converted model.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graph_kernels.arrays import Floats
from graph_kernels.search.hub import ModelUnavailable, Wanted

RERANKER_FILES: Wanted = (("config.json",), ("tokenizer.json",), ("model.safetensors",))


class CrossEncoder:
    def __init__(self, config_path: Path, tokenizer_path: Path, weights_path: Path) -> None:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        try:
            self._config = json.loads(config_path.read_bytes())
            self._weights = {name: array.astype("f4") for name, array in load_file(weights_path).items()}
            self._tokenizer = Tokenizer.from_file(str(tokenizer_path))
        except Exception as error:
            raise ModelUnavailable(message="The reranking model's files are damaged.") from error
        kind = [self._config.get("model_type"), self._config.get("hidden_act")]
        if kind != ["bert", "gelu"] or len(self._weights.get("classifier.bias", ())) != 1:
            raise ModelUnavailable(message="The reranking model is not a BERT cross-encoder with one score.")
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._config["max_position_embeddings"])

    def scores(self, query: str, texts: Sequence[str]) -> Floats:
        """Between 0 and 1."""
        logits = np.array([self._logit(self._tokenizer.encode(query, text)) for text in texts], np.float64)
        relevance: Floats = 1 / (1 + np.exp(-logits))
        return relevance

    def _logit(self, pair: Any) -> float:
        tables = {"word": pair.ids, "token_type": pair.type_ids, "position": np.arange(len(pair.ids))}
        states = sum(
            self._weights[f"bert.embeddings.{table}_embeddings.weight"][rows]
            for table, rows in tables.items()
        )
        states = self._normalize("bert.embeddings", states)
        depth = self._config["num_hidden_layers"]
        for number in range(depth):
            # Of the last layer, only the first token is read.
            asking = states[:1] if number == depth - 1 else states
            states = self._layer(f"bert.encoder.layer.{number}", asking, states)
        return float(self._dense("classifier", np.tanh(self._dense("bert.pooler.dense", states)))[0, 0])

    def _layer(self, name: str, asking: Any, states: Any) -> Any:
        def by_head(part: str, given: Any) -> Any:
            projected = self._dense(f"{name}.attention.self.{part}", given)
            return projected.reshape(len(given), self._config["num_attention_heads"], -1).swapaxes(0, 1)

        queries, keys, values = by_head("query", asking), by_head("key", states), by_head("value", states)
        attention = (queries * keys.shape[2] ** -0.5) @ keys.swapaxes(1, 2)
        attention -= attention.max(2, keepdims=True)
        np.exp(attention, out=attention)
        attended = (attention @ values / attention.sum(2, keepdims=True)).swapaxes(0, 1).reshape(asking.shape)
        asking = self._add(f"{name}.attention.output", attended, asking)
        wide = self._dense(f"{name}.intermediate.dense", asking)
        # GELU by tanh, which is within 0.0005 of the error function's and many times faster.
        wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))
        return self._add(f"{name}.output", wide, asking)

    def _add(self, name: str, update: Any, states: Any) -> Any:
        return self._normalize(name, states + self._dense(f"{name}.dense", update))

    def _dense(self, name: str, given: Any) -> Any:
        return given @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalize(self, name: str, states: Any) -> Any:
        spread = np.sqrt(states.var(1, keepdims=True) + self._config["layer_norm_eps"])
        standard = (states - states.mean(1, keepdims=True)) / spread
        return standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
