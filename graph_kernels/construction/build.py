"""Makes the graph of tables whose keys are settled: a node for each row, and an edge for each reference."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Indices, Integers
from graph_kernels.construction.columns import Block, merge_properties, type_column
from graph_kernels.construction.matching import TEXT, key_values, node_names, parent_rows
from graph_kernels.construction.options import ForeignKeyReport, Report, TableReport, Wishes
from graph_kernels.construction.plan import settle
from graph_kernels.construction.relations import ForeignKey, Relation, Relations
from graph_kernels.errors import quoted
from graph_kernels.graph.assembly import Parts, assemble
from graph_kernels.graph.container import Graph


class _Edges(NamedTuple):
    block: Block
    sources: Indices
    targets: Indices


def construct(relations: Relations, wishes: Wishes, report: Report) -> Graph:
    """It empties the relations as it goes, so that no column is held twice."""
    settle(relations, wishes, report)
    node_tables = [relation for relation in relations.values() if not relation.ends]
    firsts = np.cumsum([0, *(relation.num_rows for relation in node_tables)]).tolist()
    builder = _Builder(
        relations, dict(zip((each.name for each in node_tables), firsts, strict=False)), report
    )
    for relation in relations.values():
        builder.add(relation)
    names = pa.concat_arrays([pa.array([], TEXT), *map(row_names, node_tables)])
    node_blocks = [Block(relation.name, relation.num_rows, relation.columns) for relation in node_tables]
    edge_blocks = [edges.block for edges in builder.edges]
    parts = Parts(
        names,
        np.concatenate([np.empty(0, np.uint32), *(edges.sources for edges in builder.edges)]),
        np.concatenate([np.empty(0, np.uint32), *(edges.targets for edges in builder.edges)]),
        names_are_distinct=not any(":" in relation.name for relation in node_tables),
        node_data={"type": type_column(node_blocks)},
        edge_data={"type": type_column(edge_blocks)},
        node_properties=merge_properties(node_blocks, "node", report.notes),
        edge_properties=merge_properties(edge_blocks, "edge", report.notes),
        notes=_caveats(report),
    )
    return replace(assemble(parts, directed=True)[0], is_constructed=True)


class _Builder:
    def __init__(self, relations: Relations, first_nodes: dict[str, int], report: Report) -> None:
        self.edges: list[_Edges] = []
        self._relations = relations
        self._first_nodes = first_nodes
        self._report = report

    def add(self, relation: Relation) -> None:
        count = self._add_rows(relation, *relation.ends) if relation.ends else relation.num_rows
        for key in relation.foreign_keys:
            if relation.ends and key in relation.ends:
                continue
            label = relation.label(key.columns)
            if relation.ends or key.parent not in self._first_nodes:
                self._report.notes.append(f"{quoted(label)} stays a property: an edge joins only two nodes.")
                continue
            parents = self._parents(relation, key)
            rows = np.flatnonzero(parents >= 0)
            self._keep(label, {}, rows + self._first_nodes[relation.name], parents[rows])
        self._report.tables.append(
            TableReport(
                table=relation.name,
                rows=relation.num_rows,
                becomes="edges" if relation.ends else "nodes",
                count=count,
                key=list(relation.key or ()),
                key_origin=relation.key_origin,
            )
        )

    def _add_rows(self, relation: Relation, source: ForeignKey, target: ForeignKey) -> int:
        sources, targets = self._parents(relation, source), self._parents(relation, target)
        complete = (sources >= 0) & (targets >= 0)
        properties = {}
        for name in [name for name in relation.columns if name not in source.columns + target.columns]:
            column = relation.columns.pop(name)
            properties[name] = column if complete.all() else column.filter(complete)
        self._keep(relation.name, properties, sources[complete], targets[complete])
        return int(complete.sum())

    def _keep(self, kind: str, properties: dict[str, pa.Array], sources: Integers, targets: Integers) -> None:
        block = Block(kind, len(sources), properties)
        self.edges.append(_Edges(block, sources.astype(np.uint32), targets.astype(np.uint32)))

    def _parents(self, child: Relation, key: ForeignKey) -> Integers:
        """For each row, the node that it refers to, or -1."""
        parent = self._relations[key.parent]
        values = key_values(child.cells(key.columns))
        rows = parent_rows(values, key_values(parent.cells(key.parent_columns)))
        dangling = values.filter(rows < 0).drop_null()
        self._report.foreign_keys.append(
            ForeignKeyReport(
                column=child.label(key.columns),
                references=parent.label(key.parent_columns),
                origin=key.origin,
                reason=key.reason,
                end=("source" if key == child.ends[0] else "target") if child.ends else None,
                matched=len(values) - values.null_count - len(dangling),
                null=values.null_count,
                dangling=len(dangling),
                dangling_example=str(dangling[0].as_py())[:60] if len(dangling) else None,
            )
        )
        return np.where(rows < 0, -1, rows + self._first_nodes[key.parent])


def row_names(relation: Relation) -> pa.Array:
    if relation.key:
        return node_names(relation.name, key_values(relation.cells(relation.key)))
    return node_names(relation.name, pa.array(np.arange(1, relation.num_rows + 1)))


def _caveats(report: Report) -> tuple[str, ...]:
    """They stay with the graph, and so reach the evidence of every result."""
    inferred = sum(key.origin == "inferred" for key in report.foreign_keys)
    dangling = sum(key.dangling for key in report.foreign_keys)
    caveats = {
        f"Foreign keys that were inferred, not declared: {inferred:,}.": inferred,
        f"References to rows that do not exist, which made no edges: {dangling:,}.": dangling,
    }
    return tuple(caveat for caveat, count in caveats.items() if count)
