"""From scored nodes or edges to a reply: their order, the best, and whether that is in doubt."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field
from pydantic_core import to_json

from graph_kernels.arrays import Integers
from graph_kernels.graph.container import Graph
from graph_kernels.search.descriptions import Kind, descriptions
from graph_kernels.search.entities import LEAST_SCORE, SAME_NAME
from graph_kernels.search.spelling import best_items
from graph_kernels.search.word_index import Singles
from graph_kernels.search.words import folded, query_terms
from runtime.sessions.manifest import Manifest
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments, Estimate
from runtime.tools.fields import GraphVersion, Whole
from runtime.tools.paging import Page, Row, abridged, fitting
from runtime.tools.search.arguments import Query, TopK, values_of, within_a_reply
from runtime.tools.search.models import RERANKED, reranked

_CLEAR_LEAD = 0.05
_SHORTEST_CLEAR_QUERY = 3
_ROWS_BYTES = 5000
_PROPERTY_BYTES = 330
_TEXT_BYTES = 400


class SearchArguments(Arguments):
    query: Query = ""
    top_k: TopK = 8
    offset: Whole = 0
    rerank: bool = False
    graph_version: GraphVersion = None


class Found(Page):
    best: Row | None = Field(description="The first row.")
    ambiguous: bool = Field(description="If true, refine the request rather than rely on `best`.")
    confidence: Literal["high", "medium", "low"] = Field(description="By rule; not a probability.")
    semantic_enabled: bool = Field(
        description="Whether the vectors are ready, and a model can read the query."
    )
    methods: list[str] = Field(description="Those used, of exact, spelling, words, meaning and rerank.")


def estimate(kind: Kind) -> Callable[[SearchArguments, Manifest], Estimate]:
    def of(arguments: SearchArguments, manifest: Manifest) -> Estimate:
        version = manifest.version(arguments.graph_version)
        count = version.num_nodes + version.num_edges * (kind == "edge")
        return Estimate(count / 5, count * 200)

    return of


class Search:
    """One call's findings. A score is 1 for an item that only had to pass the filters."""

    def __init__(self, context: Context, arguments: SearchArguments, kind: Kind) -> None:
        self.context, self.arguments, self.kind = context, arguments, kind
        self.version = context.manifest.version(arguments.graph_version)
        self.graph: Graph = context.graph(arguments.graph_version)
        self.query = arguments.query if arguments.query.strip() else ""
        self.notes: list[str] = []
        self.methods: list[str] = []
        self.semantic_enabled = False
        # Something other than a close runner-up makes the best doubtful.
        self.is_doubtful = False

    def reply(
        self,
        scores: Singles,
        sort: Any,
        row_of: Callable[[int, float], Row],
        *,
        items: Integers | None = None,
        top_k: int | None = None,
    ) -> Found:
        """`scores` are of the `items`, or of all."""
        arguments, stop = self.arguments, self.arguments.offset + (top_k or self.arguments.top_k)
        is_sorted = sort is not None and (sort.field != "score" or sort.order == "asc")
        is_reranked = arguments.rerank and bool(self.query) and not is_sorted
        # Otherwise an order by degree would put the faintest matches first.
        floor = max(LEAST_SCORE, float(scores.max(initial=0)) / 2 * is_sorted)
        total = int(np.count_nonzero(scores >= floor))
        leaders = best_items(scores, min(max(stop, 2, RERANKED * is_reranked), max(total, 1)), floor)
        places = self._sorted(scores, floor, sort, stop) if is_sorted else leaders
        places = places if is_reranked else places[arguments.offset : stop]
        shown = places if items is None else items[places]
        rows = [
            self._brief(row_of(item, round(score, 4)))
            for item, score in zip(shown.tolist(), scores[places].tolist(), strict=True)
        ]
        top = [round(score, 4) for score in scores[leaders[:2]].tolist()]
        if is_reranked:
            rows = self._reranked(rows, shown)
            top = top if top[:1] >= [SAME_NAME] else [row["rerank_score"] for row in rows[:2]]
            rows = rows[arguments.offset : stop]
        elif arguments.rerank:
            self.notes.append("Nothing was reranked: that takes a query, and no sort.")
        rows = within_a_reply(rows, arguments, _ROWS_BYTES, self.notes)
        is_exact = bool(rows) and rows[0].get("match") in ("exact", "name")
        is_close = len(top) > 1 and top[0] - top[1] < (1e-9 if is_exact else _CLEAR_LEAD)
        is_short = 0 < len(self.query.strip()) < _SHORTEST_CLEAR_QUERY and not is_exact
        # With nothing but filters and an order, the first row is the answer.
        is_ambiguous = self.is_doubtful or is_short or (is_close and (bool(self.methods) or not is_sorted))
        is_weak = is_ambiguous or not rows or rows[0]["score"] < 0.35
        return Found(
            rows=rows,
            total=total,
            truncated=arguments.offset + len(rows) < total,
            best=rows[0] if rows else None,
            ambiguous=is_ambiguous,
            confidence="low" if is_weak else "high" if rows[0]["score"] >= SAME_NAME else "medium",
            semantic_enabled=self.semantic_enabled,
            methods=self.methods,
            evidence=self.context.evidence(
                self.graph,
                arguments.graph_version,
                *dict.fromkeys(self.notes),
                exactness="exact" if set(self.methods) <= {"exact"} else "approximate",
            ),
        )

    def _sorted(self, scores: Singles, floor: float, sort: Any, count: int) -> Integers:
        matches = np.flatnonzero(scores >= floor)
        values = scores if sort.field == "score" else values_of(self.graph, sort.field)
        is_rising = sort.order == "asc" or (sort.order is None and sort.field in ("name", "edge_id"))
        keys = {"value": values.take(matches), "score": scores[matches], "place": matches}
        order = [
            ("value", "ascending" if is_rising else "descending"),
            ("score", "descending"),
            ("place", "ascending"),
        ]
        first: Integers = matches[
            pc.select_k_unstable(pa.table(keys), min(count, len(matches)), order).to_numpy()
        ]
        return first

    def _reranked(self, rows: list[Row], items: Integers) -> list[Row]:
        """An exact name stays first."""
        self.methods.append("rerank")
        texts = descriptions(self.graph, self.kind, items).to_pylist()
        rows = reranked(self.context.settings, self.query, rows, texts)
        return sorted(rows, key=lambda row: -row["score"] if row["score"] >= SAME_NAME else 0)

    def _brief(self, row: Row) -> Row:
        """Of the properties, the few that fit, beginning with those that hold a word of the query."""
        properties = [
            (name, abridged(value)) for name, value in row["properties"].items() if value is not None
        ]
        terms = query_terms(self.query) if len(properties) > 1 else []
        properties.sort(key=lambda pair: not any(term in folded(str(pair[1])) for term in terms))
        row["properties"] = dict(fitting(properties, _PROPERTY_BYTES))
        if "top_k" not in self.arguments.model_fields_set:
            row |= {name: _clipped(value) for name, value in row.items() if isinstance(value, str)}
        return row


def _clipped(text: str) -> str:
    """As JSON, in which a character may take six bytes."""
    kept = text[:_TEXT_BYTES]
    while len(to_json(kept)) > _TEXT_BYTES:
        kept = kept[: len(kept) * 3 // 4]
    return text if kept == text else f"{kept}…"
