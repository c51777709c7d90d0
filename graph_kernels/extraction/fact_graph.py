"""Checked facts as a graph: one edge for each, with the first place where the text states it."""

from bisect import bisect_right
from collections import defaultdict

import pyarrow as pa

from graph_kernels.extraction.claims import Findings
from graph_kernels.extraction.entities import Entities
from graph_kernels.formats.triples import parts_of_triples
from graph_kernels.graph.assembly import Parts
from graph_kernels.search.chunks import Span
from graph_kernels.search.readers import Document

_TEXT = pa.large_string()


def parts_of_findings(
    findings: list[Findings], document: Document, filename: str | None, known: pa.Array | None
) -> tuple[Parts, dict[str, str]]:
    """Also gives each name that was merged into another, with that other."""
    facts = sorted((fact for found in findings for fact in found.facts), key=lambda fact: fact.span)
    names = [name for fact in facts for name in (fact.source, fact.target)]
    entities = Entities(names, [entity for found in findings for entity in found.entities], known)
    places: dict[tuple[str, str, str], list[Span]] = defaultdict(list)
    for fact in facts:
        spans = places[entities.name_of(fact.source), fact.relation, entities.name_of(fact.target)]
        # Chunks overlap, so one sentence may be quoted twice.
        if not spans or fact.span.start >= spans[-1].end:
            spans.append(fact.span)

    firsts = [spans[0] for spans in places.values()]
    properties = {
        "evidence": pa.array([document.text[start:end] for start, end in firsts], _TEXT),
        "evidence_start": pa.array([span.start for span in firsts], pa.int64()),
        "evidence_end": pa.array([span.end for span in firsts], pa.int64()),
        "page": pa.array([bisect_right(document.page_starts, at) or None for at, _ in firsts], pa.int64()),
        "document": pa.array([filename] * len(firsts), _TEXT),
        "mentions": pa.array([*map(len, places.values())], pa.int64()),
    }
    parts = parts_of_triples(list(places), properties)
    types = pa.array([*map(entities.type_of, parts.names.to_pylist())], _TEXT)
    if types.null_count < len(types):
        parts.node_data = {"type": types.dictionary_encode()}
    return parts, {name: merged for name in names if (merged := entities.name_of(name)) != name}
