"""Tries proposed changes to a construction. One is kept only if it loses nothing and helps the questions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graph_kernels.construction.build import construct
from graph_kernels.construction.operations import apply
from graph_kernels.construction.options import Operation, Proposal, Report, Shaping, Wishes
from graph_kernels.construction.placement import Placement, place
from graph_kernels.construction.plan import exclude
from graph_kernels.construction.relations import Relation, Relations, find_columns, find_name
from graph_kernels.construction.routes import Join, Route, Router
from graph_kernels.errors import CodedError, quoted


class Design(NamedTuple):
    wishes: Wishes
    operations: list[Operation]
    # With their keys settled.
    relations: Relations
    report: Report
    placement: Placement


class Trials:
    def __init__(self, relations: Relations, wishes: Wishes, report: Report) -> None:
        exclude(relations, wishes.exclude)
        self._sources, self._reading = relations, report
        self.router = Router(relations)
        self._asked = self._spelled(wishes)
        self.by_rules = self.best = self._build(self._asked, [])

    def attempt(self, proposal: Proposal, routes: dict[int, Route]) -> tuple[bool, str]:
        """Whether it was kept, and why. `routes` go by the numbers of their questions."""
        wishes = self._with(proposal)
        if wishes == self.best.wishes:
            design = self._edited(self.best, proposal.operations)
        else:
            design = self._build(wishes, [*self.best.operations, *proposal.operations])
        if loss := next(self._losses(design), None):
            return False, f"It would lose {loss}."
        gains = []
        for number, route in routes.items():
            before, after = (self.router.walk(route, each.placement) for each in (self.best, design))
            if before and (not after or len(after) > len(before)):
                return False, f"Question {number} would take more steps, or no longer get SQL's answer."
            if after and (not before or len(after) < len(before)):
                gains.append(f"question {number} from {len(before) if before else 'no walk'} to {len(after)}")
        if not gains:
            return False, "No question gains a walk, or a shorter one."
        self.best = design
        return True, f"Steps: {', '.join(gains)}."

    def _build(self, wishes: Wishes, operations: list[Operation]) -> Design:
        # Construction empties the relations that it is given.
        relations = {
            name: replace(each, columns=dict(each.columns), foreign_keys=list(each.foreign_keys))
            for name, each in self._sources.items()
        }
        report = self._reading.model_copy(deep=True)
        graph = construct(relations, wishes, report)
        for name, relation in relations.items():
            relation.columns = self._sources[name].columns
        return self._edited(Design(wishes, [], relations, report, Placement(graph)), operations)

    def _edited(self, design: Design, operations: list[Operation]) -> Design:
        graph = design.placement.graph
        for operation in operations:
            graph, _ = apply(graph, operation)
        placement = place(design.relations, graph)
        return design._replace(operations=[*design.operations, *operations], placement=placement)

    def _spelled(self, wishes: Shaping) -> Wishes:
        """With tables and columns spelled as the sources do, so that two wishes can be compared."""

        def table(name: str) -> str:
            return find_name(name, self._sources, "table")

        def label(given: str) -> str:
            relation, columns = find_columns(self._sources, given)
            return relation.label(columns) if columns else given

        ends = wishes.edge_tables
        return Wishes(
            keys={table(name): key for name, key in wishes.keys.items()},
            foreign_keys={label(child): parent for child, parent in wishes.foreign_keys.items()},
            edge_tables={table(name): ends[name] if isinstance(ends, dict) else [] for name in ends},
        )

    def _with(self, proposal: Proposal) -> Wishes:
        wishes, relations = self._spelled(proposal), self.by_rules.relations.values()
        settled = {
            "keys": {each.name for each in relations if each.key_origin != "inferred" and each.key},
            "foreign_keys": {
                each.label(key.columns)
                for each in relations
                for key in each.foreign_keys
                if key.origin != "inferred"
            },
            "edge_tables": set(),
        }
        for part, names in settled.items():
            if taken := getattr(wishes, part).keys() & (names | {*getattr(self._asked, part)}):
                message = f"The schema or the user has settled {quoted(min(taken))} in `{part}`."
                raise CodedError("INVALID_ARGUMENT", message)
        return Wishes(**{part: getattr(self.best.wishes, part) | getattr(wishes, part) for part in settled})

    def _losses(self, design: Design) -> Iterator[str]:
        before, after = self.by_rules.placement, design.placement
        for name, loss in after.losses.items():
            # A table of edges with dangling rows was not whole by the rules either.
            if name not in before.losses or not _same_edges(name, before, after):
                yield loss
        for relation in self.by_rules.relations.values():
            if relation.name in before.nodes:
                for route in self._links(relation, design):
                    is_walked = route[0].next_table in after.nodes and self.router.walk(route, after)
                    if not is_walked and self.router.has_pairs(route):
                        yield f"the edges of {quoted(str(route[-1]))}"

    def _links(self, relation: Relation, design: Design) -> list[Route]:
        """Its foreign keys, apart from inferred ones that a proposal has corrected."""
        corrected = design.wishes.foreign_keys.keys() - self._asked.foreign_keys.keys()
        return [
            (Join(relation.name, key.columns, key.parent, key.parent_columns),)
            for key in relation.foreign_keys
            if key.parent in self.by_rules.placement.nodes and relation.label(key.columns) not in corrected
        ]


def _same_edges(kind: str, before: Placement, after: Placement) -> bool:
    """Whether there are as many edges of the type, with as many values."""

    def counts(placement: Placement) -> list[int]:
        edges = placement.edges_by_type.get(kind, np.empty(0, np.int64))
        columns = placement.graph.edge_properties.values()
        return [len(edges), sum(len(edges) - column.take(edges).null_count for column in columns)]

    return all(new >= old for old, new in zip(counts(before), counts(after), strict=True))
