"""Checks a query's syntax tree before it runs.

The engine's settings shut out files, the network and extensions, but not its own catalog and settings,
which name the server's paths. This shuts out those.
"""

import re
from collections.abc import Iterator
from typing import Any

from graph_kernels.errors import CodedError, quoted

ONE_SELECT = "Only one SELECT statement is allowed. Change a graph with edit_graph."

_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
_SYSTEM_VIEW = re.compile(r"(duckdb|pg|pragma|sqlite)_.*", re.DOTALL)
_SYSTEM_FUNCTION = re.compile(
    r"pg_\w+|json_(de)?serialize_\w+|current_(setting|query\w*|\w+_id)|getvariable|(next|curr|set)val"
    r"|format_type|get_block_size|stats|write_log|sleep_ms"
)
_CLOCK_KEYWORD = re.compile(r"(current_|local)(date|time|timestamp)")
_UNREPEATABLE_FUNCTION = re.compile(
    r"random|setseed|(gen_random_)?uuid(v\d)?|now|today|ago|transaction_timestamp|txid_current"
    r"|(get_)?current_(local)?(date|time|timestamp)"
)

Tree = dict[str, Any]


def refusal(message: str) -> CodedError:
    return CodedError("SQL_NOT_ALLOWED", message)


def tables_read(tree: Tree) -> set[str]:
    """The lower-case names of the tables that the query reads, or a refusal of it."""
    if len(tree["statements"]) != 1:
        raise refusal(ONE_SELECT)
    named, defined = set(), set()
    for node in _nodes(tree):
        kind = str(node.get("type"))
        if "cte_map" in node:
            if kind not in _READING_NODES:
                raise refusal(ONE_SELECT)
            defined |= {entry["key"].lower() for entry in node["cte_map"]["map"]}
        elif kind == "BASE_TABLE":
            name = ".".join(node["qualified_name"]["path"]).lower()
            if "." in name or _SYSTEM_VIEW.fullmatch(name):
                raise refusal(f"{quoted(name)} cannot be read. Use nodes, edges or a result's id.")
            named.add(name)
        elif kind == "SHOW_REF" and not node.get("query"):
            raise refusal("SHOW is not allowed. DESCRIBE nodes, or edges, lists the columns.")
        elif kind == "TABLE_FUNCTION" and _function_name(node["function"]) not in _TABLE_FUNCTIONS:
            raise refusal(f"The only table functions allowed are {', '.join(sorted(_TABLE_FUNCTIONS))}.")
        elif _SYSTEM_FUNCTION.fullmatch(_function_name(node)):
            raise refusal(f"The function {quoted(_function_name(node))} is not allowed.")
    # A WITH clause may take the name of the table that it reads.
    return named - (defined - {"nodes", "edges"})


def check_repeatable(tree: Tree) -> None:
    """What is cached must not depend on chance or the clock."""
    for node in _nodes(tree):
        name = _function_name(node)
        is_keyword = _CLOCK_KEYWORD.fullmatch(".".join(node.get("column_names", ())).lower())
        is_age_today = name == "age" and len(node.get("arguments", ())) == 1
        if _UNREPEATABLE_FUNCTION.fullmatch(name) or is_keyword or is_age_today or node.get("sample"):
            raise refusal("A condition cannot depend on chance or the clock. Use hash(), or write the date.")


def _function_name(node: Tree) -> str:
    return str(node.get("function_name", "")).lower()


def _nodes(tree: Tree) -> Iterator[Tree]:
    pending: list[Any] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending += item.values()
        elif isinstance(item, list):
            pending += item
