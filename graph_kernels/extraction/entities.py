"""Which of the names in a text stand for one entity. Where that is in doubt, they stay apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.extraction.claims import Entity
from graph_kernels.search.words import folded


class Entities:
    def __init__(self, names: Iterable[str], described: list[Entity], known: pa.Array | None) -> None:
        """`known` are the nodes of a graph that is appended to, whose spelling wins."""
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        self._types: dict[str, Counter[str]] = defaultdict(Counter)
        for name in (*names, *(entity.name for entity in described)):
            self._spellings[_key(name)][name] += 1
        owners: dict[str, set[str]] = defaultdict(set)
        for entity in described:
            key = _key(entity.name)
            self._types[key].update([entity.type.lower()] if entity.type else [])
            for alias in {*map(_key, entity.aliases or ())} - {key}:
                owners[alias].add(key)
        for key in [key for key in self._types if self._type_of(key) == "person" and " " in key]:
            if self._type_of(surname := key.rpartition(" ")[2]) == "person":
                owners[surname].add(key)
        self._owner = {alias: keys.pop() for alias, keys in owners.items() if len(keys) == 1}
        self._known = {} if known is None else self._among(known)

    def name_of(self, name: str) -> str:
        key = self._root(name)
        return self._known.get(key) or self._spellings[key].most_common(1)[0][0]

    def type_of(self, name: str) -> str | None:
        """None for a node that was there before, which keeps its type."""
        key = self._root(name)
        return None if key in self._known else self._type_of(key)

    def _type_of(self, key: str) -> str | None:
        return next((kind for kind, _ in self._types.get(key, Counter()).most_common(1)), None)

    def _root(self, name: str) -> str:
        chain = [_key(name)]
        while (owner := self._owner.get(chain[-1])) and owner not in chain:
            chain.append(owner)
        # Of names that are each other's aliases, the longest stands for all.
        return max(chain[chain.index(owner) :], key=lambda key: (len(key), key)) if owner else chain[-1]

    def _among(self, known: pa.Array) -> dict[str, str]:
        spelled = pa.array([name for names in self._spellings.values() for name in names], known.type)
        found = known.filter(pc.is_in(pc.utf8_lower(known), pc.utf8_lower(spelled))).to_pylist()
        # One that is spelled exactly so comes last, and so wins.
        found.sort(key=lambda name: name in self._spellings.get(_key(name), ()))
        return {self._root(name): name for name in found}


def _key(name: str) -> str:
    return folded(name).rstrip(".,").removeprefix("the ")
