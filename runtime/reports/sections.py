"""What a report says of one result. Every figure is read from it, or counted in its table."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.drawing.markup import shown
from graph_kernels.drawing.styles import as_floats, group_color, is_number, ranked_groups
from runtime.reports.model import Chart, Metric, ReportTable, Section
from runtime.reports.sources import Source, heading

_HISTOGRAM_COLUMNS = 10
_MEMBERS = 4
_MOST_COLUMNS = 12
_NUMBERING = ("path", "cycle", "clique", "position", "edge_id")
# What `value` means, where no method names it.
_VALUE_OF = {
    "shortest_path": "cost",
    "all_shortest_paths": "cost",
    "graph_connectivity": "components",
    "find_cycles": "cycles",
    "minimum_spanning_tree": "total weight",
    "degree_analysis": "degree",
}


def section_of(source: Source, others: Sequence[Source], rows: int) -> Section:
    """`rows` is the most that a table or a chart shows."""
    metrics = [
        Metric(label=heading(_value_name(source) if name == "value" else name), value=value)
        for name, value in source.figures.items()
    ]
    section = Section(title=source.title, result_id=source.result_id, metrics=metrics)
    if source.kind == "groups":
        _describe_groups(section, source, others, rows)
    elif source.kind == "scores":
        _describe_scores(section, source, rows)
    elif source.kind == "value":
        value = _cell(source.table.take()["value"][0].as_py())
        section.insights.append(f"{heading(_value_name(source))}: {shown(value)}.")
    else:
        _describe_rows(section, source, rows)
    return section


def _value_name(source: Source) -> str:
    return _VALUE_OF.get(source.tool) or source.method or source.tool


def _describe_groups(section: Section, source: Source, others: Sequence[Source], rows: int) -> None:
    groups, sizes = ranked_groups(source.values)
    if not len(groups):
        return _describe_rows(section, source, rows)
    name, total = source.column, len(source.table)
    ranking = next((other for other in others if _ranks_the_nodes_of(other, source)), None)
    labels, counts = groups[:rows].to_pylist(), sizes[:rows].tolist()
    table_rows = []
    for label, count in zip(labels, counts, strict=True):
        among = np.flatnonzero(pc.equal(source.values, label).fill_null(False).to_numpy(zero_copy_only=False))
        table = (ranking or source).table
        members = table.take(table.first_rows(_MEMBERS, among=among))["node"].to_pylist()
        listed = ", ".join(_in_prose(member, 30) for member in members) + ", …" * (count > _MEMBERS)
        table_rows.append([_cell(label), count, listed])
    members_heading = f"first by {heading(_value_name(ranking))}" if ranking else "some members"
    columns = [name, "nodes", members_heading]
    section.tables.append(
        ReportTable(title="Largest groups", columns=columns, rows=table_rows, total=len(groups))
    )
    if len(groups) > 1:
        colors = [group_color(rank) for rank in range(len(labels))]
        names = [shown(label, 40) for label in labels]
        section.charts.append(
            Chart(type="bar", title=f"Nodes by {name}", labels=names, values=counts, colors=colors)
        )
    section.metrics.append(Metric(label="Nodes in the largest", value=counts[0]))
    plural = {"community": "communities", "component": "components"}.get(name, f"groups by {name}")
    if len(groups) == 1 and counts[0] == total:
        section.insights.append(f"All {total:,} nodes are in one {name}.")
    else:
        share = f"{counts[0]:,} nodes ({counts[0] / total:.1%})"
        section.insights.append(f"There are {len(groups):,} {plural}; the largest holds {share}.")
    if alone := int((sizes == 1).sum()):
        section.insights.append(f"Groups of a single node: {alone:,}.")
    if source.figures.get("modularity", 1) < 0.3:
        section.insights.append("Modularity is below 0.3, so the groups are only weakly separated.")
    return None


def _ranks_the_nodes_of(scores: Source, groups: Source) -> bool:
    is_aligned = "node" not in scores.table.columns and "node" not in groups.table.columns
    is_same_graph = scores.evidence["graph_version"] == groups.evidence["graph_version"]
    return scores.kind == "scores" and is_aligned and is_same_graph


def _describe_scores(section: Section, source: Source, rows: int) -> None:
    values = as_floats(source.values)
    values = values[~np.isnan(values)]
    if not len(values):
        return _describe_rows(section, source, rows)
    assert source.table.order
    name = heading(_value_name(source) if source.column == "value" else source.column)
    end = "Highest" if source.table.order.descending else "Lowest"
    low, middle, high = float(values.min()), float(np.median(values)), float(values.max())
    figures = {"Nodes scored": len(values), "Highest": high, "Median": middle, "Lowest": low}
    section.metrics += [Metric(label=label, value=value) for label, value in figures.items()]
    first = _first_rows(source, rows)
    section.tables.append(_table(f"{end} {name}", source, first))
    _add_bars(section, f"{end} {name}", first["node"], first[source.column])
    if low == high:
        section.insights.append(f"{name} is {shown(low)} for every node.")
        return None
    leaders = zip(first["node"][:3].to_pylist(), first[source.column][:3].to_pylist(), strict=True)
    named = ", ".join(f"{_in_prose(node, 40)} ({shown(value)})" for node, value in leaders)
    section.insights.append(f"{end} {name}: {named}.")
    if (tied := int((values == (high if end == "Highest" else low)).sum())) > 1:
        section.insights.append(f"{tied:,} nodes tie for first place, so their order means nothing.")
    if math.isfinite(high - low) and high - low > abs(high) * 1e-9:
        counts, bounds = np.histogram(values, _HISTOGRAM_COLUMNS)
        labels = [float(f"{bound:.4g}") for bound in bounds]
        section.charts.append(
            Chart(type="histogram", title=f"Nodes by {name}", labels=labels, values=counts.tolist())
        )
    return None


def _describe_rows(section: Section, source: Source, rows: int) -> None:
    first, total = _first_rows(source, rows), len(source.table)
    if source.kind == "path":
        stops = [_in_prose(node, 30) for node in source.table.take()["node"].to_pylist()]
        route = " → ".join(stops if total <= 12 else [*stops[:6], "…", *stops[-5:]])
        section.insights.append(f"The shortest path is {route}.")
    elif "value" in source.figures:
        section.insights.append(f"{heading(_value_name(source))}: {shown(source.figures['value'])}.")
    else:
        found = f"{total:,} row{'s' * (total != 1)}" if total else "nothing"
        section.insights.append(f"{source.title} found {found}.")
    if not total:
        return
    section.tables.append(_table("Rows", source, first))
    numeric = [field.name for field in first.schema if is_number(field.type)]
    textual = [name for name in first.column_names if name not in numeric]
    if numeric and len(textual) == 1 and len(first) > 1 and not set(_NUMBERING) & set(numeric):
        measured = "value" if "value" in numeric else numeric[-1]
        _add_bars(section, f"{measured} by {textual[0]}", first[textual[0]], first[measured])


def _first_rows(source: Source, count: int) -> pa.Table:
    first = source.table.take(source.table.first_rows(count))
    return first.select(range(min(first.num_columns, _MOST_COLUMNS)))


def _table(title: str, source: Source, first: pa.Table) -> ReportTable:
    rows = [[_cell(value) for value in row.values()] for row in first.to_pylist()]
    columns = [shown(name, 60) for name in first.column_names]
    if hidden := len(source.table.column_names) - len(columns):
        title += f" ({hidden} more columns are not shown)"
    return ReportTable(title=title, columns=columns, rows=rows, total=len(source.table))


def _add_bars(section: Section, title: str, labels: pa.Array, values: pa.Array) -> None:
    pairs = zip(labels.to_pylist(), as_floats(values).tolist(), strict=True)
    if bars := [(shown(label, 40), value) for label, value in pairs if not math.isnan(value)]:
        names, heights = map(list, zip(*bars, strict=True))
        section.charts.append(Chart(type="bar", title=shown(title, 80), labels=names, values=heights))


def _in_prose(name: str, limit: int) -> str:
    """A mark after a right-to-left name keeps it from turning around the numbers and names that follow."""
    line = shown(name, limit)
    return line + "\u200e" * any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in line)


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return value if isinstance(value, str) and len(value) <= 80 else shown(value, 80)
