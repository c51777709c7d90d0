"""What the Markdown and the HTML of a report say alike."""

from graph_kernels.drawing.markup import shown
from runtime.reports.model import DataSource, Report, ReportTable


def table_title(table: ReportTable) -> str:
    shown_rows = len(table.rows)
    return table.title if shown_rows == table.total else f"{table.title}: {shown_rows} of {table.total:,}"


def sources_table(report: Report) -> ReportTable:
    rows = [
        [source.result_id, _call(source), source.graph_version, _reading(source), source.exactness]
        for source in report.data_sources
    ]
    columns = ["result", "call", "version", "edges read as", "exactness"]
    return ReportTable(title="", columns=columns, rows=rows, total=len(rows))


def _call(source: DataSource) -> str:
    arguments = (f"{name}={shown(str(value), 300)}" for name, value in source.arguments.items())
    return f"{source.tool}({', '.join(arguments)})"


def _reading(source: DataSource) -> str:
    weights = "unweighted" if source.weights == "none" else f"weights as {source.weights}"
    return f"{source.direction}, {weights}, parallel edges: {source.parallel_edges}"
