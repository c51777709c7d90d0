"""A question as a chain of joins, and the walk through a graph that pairs the same rows as SQL does.

The pairs are never listed, since a join on a country may have billions. As in Freivalds' check, each first
row gets a random number, and each last row the sum over the rows that reach it. If the pairs differ, the sums
agree with a chance of about one in a million.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Floats
from graph_kernels.construction.keys import check_comparable
from graph_kernels.construction.matching import TEXT, key_values, share_found
from graph_kernels.construction.placement import Placement
from graph_kernels.construction.relations import Names, Relations, find_columns
from graph_kernels.errors import CodedError, quoted
from graph_kernels.sql.engine import Limits, select

# Sums of these stay whole in a float64.
_LARGEST_NUMBER = 2**20
_LEAST_SHARE = 0.5
_CARRY = """
SELECT coalesce(reached.total, 0)::DOUBLE AS total FROM later
LEFT JOIN (SELECT key, sum(total) AS total FROM earlier GROUP BY key) reached USING (key) ORDER BY position
"""


class Join(NamedTuple):
    table: str
    columns: Names
    next_table: str
    next_columns: Names

    def __str__(self) -> str:
        return f"{self.table}.{','.join(self.columns)} = {self.next_table}.{','.join(self.next_columns)}"

    def backwards(self) -> "Join":
        return Join(self.next_table, self.next_columns, self.table, self.columns)


Route = tuple[Join, ...]


class Router:
    def __init__(self, relations: Relations) -> None:
        self._relations = relations
        self._sums: dict[Route, Floats] = {}

    def route(self, pairs: Sequence[tuple[str, str]]) -> Route:
        """From labels such as `("Customer.Id", "Invoice.CustomerId")`, if they make a chain of real joins."""
        joins = [self._join(*pair) for pair in pairs]
        if joins[1:] and joins[0].next_table not in (joins[1].table, joins[1].next_table):
            joins[0] = joins[0].backwards()
        for at in range(1, len(joins)):
            if joins[at].table != joins[at - 1].next_table:
                joins[at] = joins[at].backwards()
            if joins[at].table != joins[at - 1].next_table:
                message = f"{quoted(str(joins[at]))} does not start where the join before it ended."
                raise CodedError("INVALID_ARGUMENT", message)
        return tuple(joins)

    def has_pairs(self, route: Route) -> bool:
        return bool(self._sums_by_sql(route).any())

    def walk(self, route: Route, placement: Placement) -> list[str] | None:
        """Its steps, such as `Invoice.CustomerId (backwards)`. None if the graph has no such walk."""
        cuts = [at for at, join in enumerate(route) if not at or join.table in placement.nodes]
        steps = []
        for start, stop in zip(cuts, [*cuts[1:], len(route)], strict=True):
            if (found := self._leg(route[start:stop], placement)) is None:
                return None
            steps += found
        return steps

    def _leg(self, leg: Route, placement: Placement) -> list[str] | None:
        """Between nodes in one step, or in two by way of a shared value; or from nodes to their edges."""
        if leg[0].table not in placement.nodes:
            leg = tuple(join.backwards() for join in reversed(leg))
        graph, first, last = placement.graph, leg[0].table, leg[-1].next_table
        if first not in placement.nodes:
            return None
        start, sums = np.zeros(graph.num_nodes), self._sums_by_sql(leg)
        start[placement.nodes[first]] = self._numbers(first)
        if last in placement.edges:
            kind, edges = placement.edges[last]
            meets = any(np.array_equal(start[ends[edges]], sums) for ends in (graph.sources, graph.targets))
            return [kind] if meets else None
        if last not in placement.nodes:
            return None
        wanted = np.zeros(graph.num_nodes)
        wanted[placement.nodes[last]] = sums
        for step, reached in _steps(start, placement):
            if np.array_equal(reached, wanted):
                return [step]
        for step, halfway in _steps(start, placement):
            for second, reached in _steps(halfway, placement):
                if np.array_equal(reached, wanted):
                    return [step, second]
        return None

    def _numbers(self, table: str) -> Floats:
        rows = self._relations[table].num_rows
        return np.random.default_rng(0).integers(1, _LARGEST_NUMBER, rows).astype(np.float64)

    def _sums_by_sql(self, route: Route) -> Floats:
        if route not in self._sums:
            sums = self._numbers(route[0].table)
            for join in route:
                keys, next_keys = (self._keys(*side) for side in (join[:2], join[2:]))
                if keys.type != next_keys.type:
                    keys, next_keys = keys.cast(TEXT), next_keys.cast(TEXT)
                tables = {
                    "earlier": pa.table({"key": keys, "total": sums}),
                    "later": pa.table({"key": next_keys, "position": np.arange(len(next_keys))}),
                }
                limits = Limits.for_graph(len(keys), len(next_keys))
                sums = select(_CARRY, tables.__getitem__, limits)["total"].to_numpy()
            self._sums[route] = sums
        return self._sums[route]

    def _keys(self, table: str, columns: Names) -> pa.Array:
        return key_values(self._relations[table].cells(columns))

    def _join(self, label: str, next_label: str) -> Join:
        (table, columns), (next_table, next_columns) = sides = [
            find_columns(self._relations, each) for each in (label, next_label)
        ]
        join = Join(table.name, columns, next_table.name, next_columns)
        if not columns or len(columns) != len(next_columns):
            raise CodedError("INVALID_ARGUMENT", f"{quoted(str(join))} needs as many columns on each side.")
        for side in sides:
            check_comparable(*side)
        shares = (
            share_found(self._relations[each.table].cells(each.columns), self._keys(*each[2:]))
            for each in (join, join.backwards())
        )
        if max(shares) < _LEAST_SHARE:
            raise CodedError("INVALID_ARGUMENT", f"The two sides of {quoted(str(join))} share few values.")
        return join


def _steps(numbers: Floats, placement: Placement) -> Iterator[tuple[str, Floats]]:
    """Where the nodes' numbers arrive along each type of edge that they have, in each direction."""
    graph = placement.graph
    for kind, edges in placement.edges_by_type.items():
        ends = graph.sources[edges], graph.targets[edges]
        for step, (near, far) in ((kind, ends), (f"{kind} (backwards)", ends[::-1])):
            if (carried := numbers[near]).any():
                yield step, np.bincount(far, carried, graph.num_nodes).astype(np.float64, copy=False)
