"""Scores every node or edge against a query, from 0 to 1.

An exact name scores 1, and one that differs only in case or accents 0.98. A name that is one typo away comes
next. All else scores under 0.85, by the words that it shares and by its meaning, which reinforce each other.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from graph_kernels.arrays import Indices, Mask
from graph_kernels.graph.container import Graph
from graph_kernels.graph.names import node_named
from graph_kernels.search.descriptions import detail_words, name_words
from graph_kernels.search.spelling import names_like, terms_like
from graph_kernels.search.word_index import Singles, WordIndex
from graph_kernels.search.words import query_terms

SAME_NAME = 0.98
LEAST_SCORE = 0.05

_MOST_TERMS = 32
_MOST_TERMS_CORRECTED = 4
_MOST_NAMESAKES = 2000
_DETAIL_WEIGHT = 0.9
_VARIANT_WEIGHT = 0.8

# The items that have a term, and how much it counts in each.
Hits = tuple[Indices, Singles]


class Field(NamedTuple):
    words: WordIndex
    weight: float
    # From the strength of a term in each of the index's items, to that in each item that is searched.
    spread: Callable[[Singles], Singles] = lambda strengths: strengths


class Scores(NamedTuple):
    total: Singles
    # By words and spelling alone.
    literal: Singles
    # The nodes whose whole name was matched, and how.
    by_name: dict[int, str]
    cosines: Singles | None = None

    def match(self, item: int) -> str:
        is_meant = self.cosines is not None and 0.8 * self.cosines[item] > 0.9 * self.literal[item]
        named = self.by_name.get(item)
        return named if named and self.total[item] > 0.8 else "meaning" if is_meant else named or "words"


def score_nodes(
    graph: Graph, query: str, allowed: Mask | None, meaning: Callable[[bool], Singles | None]
) -> Scores:
    """`meaning` gives the cosines. It is told whether some name is so close that none could outrank it."""
    terms = query_terms(query)[:_MOST_TERMS]
    fields = [Field(name_words(graph), 1), Field(detail_words(graph, "node"), _DETAIL_WEIGHT)]
    literal = _coverage(fields, terms, graph.num_nodes)
    # "cat" is hardly a typo for "car" in a graph that has a "black cat".
    is_a_word = len(terms) == 1 and any(len(field.words.postings(terms[0])[0]) for field in fields)
    near = list(names_like(graph.names, query, allowed))
    by_name = {}
    for node, _, similarity in near:
        if similarity**2 > literal[node]:
            literal[node], by_name[node] = similarity**2, "spelling"
    most_edits = 0 if is_a_word else 1
    cosines = meaning(any(edits <= most_edits and similarity > 0.75 for _, edits, similarity in near))
    total = _together(literal, cosines)
    for node, edits, similarity in near:
        if edits == 0:
            total[node], by_name[node] = SAME_NAME, "name"
        elif edits <= most_edits:
            has_same_case = OSA.distance(query, graph.names[node].as_py()) == 1
            tie_break = 0.01 * (has_same_case + total[node])
            total[node], by_name[node] = 0.55 + 0.4 * similarity + tie_break, "spelling"
    if (exact := exact_node(graph, query)) is not None:
        total[exact], by_name[exact] = 1, "exact"
    return Scores(total if allowed is None else total * allowed, literal, by_name, cosines)


def score_edges(graph: Graph, query: str, cosines: Singles | None) -> Scores:
    def at_either_end(strengths: Singles) -> Singles:
        return np.maximum(strengths[graph.sources], strengths[graph.targets])

    fields = [
        Field(detail_words(graph, "edge"), 1),
        Field(name_words(graph), 1, at_either_end),
        Field(detail_words(graph, "node"), _DETAIL_WEIGHT**2, at_either_end),
    ]
    literal = _coverage(fields, query_terms(query)[:_MOST_TERMS], graph.num_edges)
    return Scores(_together(literal, cosines), literal, {}, cosines)


def exact_node(graph: Graph, query: str) -> int | None:
    node = node_named(graph, query)
    return node_named(graph, query.strip()) if node is None else node


def namesakes(graph: Graph, query: str) -> tuple[Indices, Singles]:
    """The nodes whose names have all of the query's words, with their scores, in bounded time."""
    index, terms = name_words(graph), query_terms(query)[:_MOST_TERMS]
    nodes = index.having_all(terms, _MOST_NAMESAKES)
    return nodes, _together(_strength(1, index.lengths[nodes], len(terms)) ** 1.5, None)


def _together(literal: Singles, cosines: Singles | None) -> Singles:
    """As if each were an independent chance that the item is the one meant."""
    if cosines is None:
        return literal * np.float32(0.85 * 0.9)
    together: Singles = 0.85 * (1 - (1 - 0.9 * literal) * (1 - 0.8 * cosines))
    return together


def _coverage(fields: Sequence[Field], terms: Sequence[str], count: int) -> Singles:
    """The share of the query that each item has, with rare terms counting for more."""
    covered, whole, corrections = np.zeros(count, np.float32), 0.0, 0
    for term in terms:
        hits = [_hits(field, term, len(terms)) for field in fields]
        if not any(len(items) for items, _ in hits) and term.isalpha() and len(term) >= 3:
            corrections += 1
            if corrections <= _MOST_TERMS_CORRECTED:
                hits = [_hits_of_variants(field, term, len(terms)) for field in fields]
        frequency = sum(len(items) for items, _ in hits)
        # A word that is nowhere says less about what is meant than a rare one.
        rarity = math.log(2 + count / (frequency or math.sqrt(count + 1)))
        whole += rarity
        best = None
        for field, (items, strengths) in zip(fields, hits, strict=True):
            if len(items):
                own = np.zeros(len(field.words.lengths), np.float32)
                own[items] = strengths * (rarity * field.weight)
                best = field.spread(own) if best is None else np.maximum(best, field.spread(own))
        if best is not None:
            covered += best
    covered /= whole or 1
    covered *= np.sqrt(covered)
    return covered


def _hits(field: Field, term: str, num_terms: int) -> Hits:
    items, counts = field.words.postings(term)
    return items, _strength(counts, field.words.lengths.take(items), num_terms)


def _hits_of_variants(field: Field, term: str, num_terms: int) -> Hits:
    hits = [_hits(field, variant, num_terms) for variant in (term, *terms_like(field.words, term))]
    items, strengths = map(np.concatenate, zip(*hits, strict=True))
    return items, _VARIANT_WEIGHT * strengths


def _strength(counts: Singles | int, lengths: Singles, num_terms: int) -> Singles:
    """A term counts for more in an item that says little else."""
    return np.asarray(0.75 + 0.25 * np.minimum(counts * num_terms / lengths, 1), np.float32)
