"""What the names of tables and columns suggest about keys."""

import re
from functools import lru_cache

from graph_kernels.construction.relations import Names
from graph_kernels.formats import vocabulary


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_ID_WORDS = _set("id key code no nr num number uuid guid ref fk pk sku iban")
_TABLE_PREFIXES = _set("tbl dim fact")
_COUNTING = _set("n num number nb total count max min avg is has")
_STAFF = _set("employee staff worker")
_PEOPLE = _set("user person member")
_STAFF_ROLES = _set("manager mgr boss supervisor superior mentor rep representative salesperson agent")
_PERSONAL_ROLES = _set("owner author creator assignee reviewer approver")
_ENDS = _set("from to source src target dest dst destination origin sender receiver recipient") | _set(
    "caller callee payer payee follower followee buyer seller beneficiary"
)


@lru_cache(maxsize=4096)
def stems(name: str) -> Names:
    """`OrderItems` and `order_item` have the same stems."""
    words = vocabulary.words(re.sub(r"(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name))
    return tuple(map(_stem, words))


def _stem(word: str) -> str:
    """Alike for singular and plural, though not always a word."""
    if word == "people":
        return "person"
    return re.sub(r"(?<=..)y$", "i", re.sub(r"(?<=..)[es]+$", "", word))


def _has(name: str, words: frozenset[str]) -> bool:
    return not {*map(_stem, words)}.isdisjoint(stems(name))


def _subject(name: str) -> Names:
    """The stems, less a closing or opening word for an id."""
    found, ids = stems(name), {*map(_stem, _ID_WORDS)}
    while found and found[-1] in ids:
        found = found[:-1]
    return found[1:] if found[:1] in (("id",), ("fk",)) else found


def _noun(table: str) -> str:
    found = [stem for stem in stems(table) if not stem.isdigit()]
    return "".join(found[1:] if found[1:] and found[0] in _TABLE_PREFIXES else found) or table


def _is_noun(words: Names, table: str) -> bool:
    joined = "".join(words)
    return _noun(table) in (joined, _stem(re.sub(f"(id|{_stem('key')})$", "", joined)))


def names_id(column: str) -> bool:
    return _subject(column) != stems(column)


def names_own_key(column: str, table: str) -> bool:
    return stems(column) in (("id",), ("pk",)) or names_table(column, table)


def names_table(column: str, table: str) -> bool:
    """As `customer_id` and `customer` name the table `Customers`."""
    return _is_noun(_subject(column), table) or _is_noun(stems(column), table)


def mentions_table(column: str, table: str) -> bool:
    """As `billing_customer_id`, `account_from` and `user2` do, and `num_orders` and `account_age` do not."""
    words = [word for word in _subject(column) if len(word) > 1 and not word.isdigit()]
    if words[1:] and _has(words[-1], _ENDS):
        words.pop()
    if not names_id(column) and _has(column, _COUNTING):
        return False
    return any(_is_noun(tuple(words[start:]), table) for start in range(len(words)))


def same_name(column: str, other: str) -> bool:
    """Apart from names that any table may have, such as `id` and `name`."""
    return stems(column) == stems(other) and _subject(column) not in ((), stems("name"))


def names_end(column: str) -> bool:
    """Such as `sender` and `to_id`, which say nothing of the table that they refer to."""
    return _has(column, _ENDS) and len(_subject(column)) == 1


def tables_for_role(column: str, own_table: str, tables: list[str]) -> list[str]:
    """Those that a column named for a role, such as `manager_id` or `created_by`, most likely refers to."""
    subject = _subject(column)
    if subject == ("parent",):
        return [own_table]
    last = subject[-1] if subject else ""
    if subject == ("report", "to") or _has(last, _STAFF_ROLES):
        kinds = [_STAFF, _PEOPLE]
    elif last == "by" or _has(last, _PERSONAL_ROLES):
        kinds = [_PEOPLE, _STAFF]
    else:
        return []
    matches = ([table for table in tables if _has(_noun(table), kind)] for kind in kinds)
    return next(filter(None, matches), [])


def are_reversed(first: str, second: str) -> bool:
    """Edges run from the first of two columns to the second, unless their names say otherwise."""
    if pairs := vocabulary.endpoint_pairs([first, second]):
        return pairs[0] == (1, 0)
    return vocabulary.names_target(first) or vocabulary.names_source(second)
