"""What column names mean, and what cells look like."""

import re
from collections.abc import Sequence

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-", "?"])

_SOURCES = {"source", "src", "from", "origin", "orig", "sender"}
_TARGETS = {"target", "tgt", "trg", "dst", "dest", "destination", "to", "receiver", "recipient"}
# These name the two ends only together, and are also common as names of nodes.
_COUPLES = [
    pair.split("/")
    for pair in "head/tail h/t subject/object start/end u/v source/sink caller/callee payer/payee "
    "follower/followee citing/cited 1/2 a/b".split()
]
_WEIGHTS = set("weight weights w wt cost distance dist length capacity strength value".split())
_UNITS = set("edge link in km m mi miles meters metres kg s min usd eur mbps gbps".split())
_TYPES = set("type relation relationship rel r predicate etype".split())
_KEYS = set("id ids node nodeid vertex key name".split())
_COMMON_IN_HEADERS = set(
    "user person people employee manager parent child customer product item account author paper actor movie "
    "friend follower followed company supplier city station airport gene protein drug disease page task "
    "student course teacher member group entity depends dependency package amount count date time timestamp "
    "label category rating score col column".split()
).union(_SOURCES, _TARGETS, _WEIGHTS - {"w"}, _TYPES - {"r"}, _KEYS)

_NUMBER = re.compile(r"[-+]?(\d[\d.,\u00a0\u202f']*|[.,]\d+)([eE][-+]?\d+)?")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}([T ]\d.*)?|\d\d?:\d\d(:\d\d)?")


def words(name: str) -> list[str]:
    """`FromNodeId`, `from_node_id` and `From node ID` have the same words."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_quantity(cell: str) -> bool:
    return is_number(cell) or bool(_DATE.fullmatch(cell))


def is_header_word(cell: str) -> bool:
    return not _COMMON_IN_HEADERS.isdisjoint(words(cell))


def names_weight(name: str) -> bool:
    rest = [word for word in words(re.sub(r"[(\[].*", "", name)) if word not in _UNITS]
    return len(rest) == 1 and rest[0] in _WEIGHTS


def names_type(name: str) -> bool:
    rest = set(words(name)) - {"edge", "link"}
    return bool(rest) and rest <= _TYPES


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
    parts = [[word for word in words(name) if word not in ("id", "node")] for name in names]
    parts = [re.sub(r"^(from|to)(node)?(id)?$", r"\1", " ".join(part)).split() for part in parts]
    ends = [(_SOURCES, _TARGETS)] + [({first}, {second}) for first, second in _COUPLES if couples]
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
