"""What column names mean, and what cells look like."""

import re
from collections.abc import Sequence

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-", "?"])


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_SOURCES = _set("source src from fromnode fromid origin orig sender")
_TARGETS = _set("target tgt trg dst dest destination to tonode toid receiver recipient")
# These name the two ends only together, and are also common in other meanings.
_COUPLES = [
    (_set("head h"), _set("tail t")),
    (_set("subject"), _set("object")),
    (_set("source"), _set("sink")),
    (_set("caller payer follower citing"), _set("callee payee followee cited")),
    (_set("start"), _set("end")),
    (_set("u"), _set("v")),
    (_set("1 a"), _set("2 b")),
]
_WEIGHTS = _set("weight weights w wt cost distance dist length capacity strength value")
_UNITS = _set("edge link in km m mi miles meters metres kg s min usd eur mbps gbps")
_TYPES = _set("type relation relationship rel r predicate etype")
_KEYS = _set("id ids node nodeid vertex key name")
_MEASURES = (_WEIGHTS - {"w"}) | _set(
    "amount count date time timestamp year rating score price quantity qty total duration"
)
_COMMON_IN_HEADERS = _set(
    "user person people employee manager parent child customer product item account author paper actor movie "
    "friend follower followed company supplier city station airport gene protein drug disease page task "
    "student course teacher member group entity depends dependency package label category col column"
).union(_SOURCES, _TARGETS, _MEASURES, _TYPES - {"r"}, _KEYS)

_NUMBER = re.compile(r"[-+]?(\d[\d.,\u00a0\u202f']*|[.,]\d+)([eE][-+]?\d+)?")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([T ]\d.*)?|\d\d?:\d\d(:\d\d)?"
)


def words(name: str) -> list[str]:
    """`FromNodeId`, `from_node_id` and `From node ID` have the same words."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and not is_date(cell)


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_quantity(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def is_header_word(cell: str) -> bool:
    return not _COMMON_IN_HEADERS.isdisjoint(words(cell))


def names_weight(name: str) -> bool:
    rest = [word for word in words(re.sub(r"[(\[].*", "", name)) if word not in _UNITS]
    return len(rest) == 1 and rest[0] in _WEIGHTS


def names_measure(name: str) -> bool:
    return not _MEASURES.isdisjoint(words(name)) and not _KEYS.intersection(words(name))


def names_type(name: str) -> bool:
    rest = set(words(name)) - {"edge", "link"}
    return bool(rest) and rest <= _TYPES


def names_node_type(name: str) -> bool:
    return words(name) in (["type"], ["node", "type"])


def names_key(name: str) -> bool:
    return set(words(name)) <= _KEYS


def names_source(name: str) -> bool:
    return not _SOURCES.isdisjoint(words(name))


def names_target(name: str) -> bool:
    return not _TARGETS.isdisjoint(words(name))


def endpoint_pairs(names: Sequence[str], *, couples: bool = True) -> list[tuple[int, int]]:
    """Columns named alike but for a word for each end, such as `from_city` and `to_city`.

    If some say no more than that (`source`, `target_id`), only those.
    """
    parts = [
        []
        if re.fullmatch(r"(column_)?\d+", name)
        else [word for word in words(name) if word not in ("id", "node")]
        for name in names
    ]
    ends = [(_SOURCES, _TARGETS), *(_COUPLES if couples else ())]
    for first_words, second_words in ends:
        sources, targets = (
            [(column, frozenset(part) - end) for column, part in enumerate(parts) if end.intersection(part)]
            for end in (first_words, second_words)
        )
        pairs = [
            (one, other, rest)
            for one, rest in sources
            for other, same in targets
            if rest == same and one != other
        ]
        if pairs:
            bare = [pair for pair in pairs if not pair[2]]
            return [pair[:2] for pair in bare or pairs]
    return []
