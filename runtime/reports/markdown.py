"""A report as Markdown. Charts become bars of text, which every viewer shows."""

import re
from collections.abc import Iterable, Iterator

from graph_kernels.drawing.markup import shown
from runtime.reports.model import Chart, Report, ReportTable, Section
from runtime.reports.wording import sources_table, table_title

# Marks that start markup anywhere, that start a link or an emoji, and that start a block.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]")
_NUMBERED = re.compile(r"^(\d+)(?=[.)](?: |$))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LONGEST_BAR = 24


def as_markdown(report: Report, picture_name: str | None) -> str:
    blocks = [
        f"# {_text(report.title)}",
        _text(report.analysis_goal) * (report.analysis_goal != report.title),
        _text(report.summary),
        f"![The graph]({picture_name})" if picture_name else "",
        *(block for section in report.sections for block in _section(section)),
        "## Limitations",
        _items(report.limitations) or "The results' evidence states none.",
        "## Sources",
        _table(sources_table(report)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(value: object) -> str:
    line = shown(value, 10_000).strip()
    if not isinstance(value, str):
        return line
    return _NUMBERED.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", line)).translate(_ENTITIES)


def _section(section: Section) -> Iterator[str]:
    yield f"## {_text(section.title)}"
    yield " ".join(map(_text, section.insights))
    if section.metrics:
        yield _grid(
            [metric.label for metric in section.metrics], [[metric.value for metric in section.metrics]]
        )
    for table in section.tables:
        yield f"**{_text(table_title(table))}**\n\n{_table(table)}"
    # A bar chart would only repeat its table.
    yield from (_histogram(chart) for chart in section.charts if chart.type == "histogram")
    yield _items(section.limitations)


def _histogram(chart: Chart) -> str:
    rows = [
        [f"{shown(low)} to {shown(high)}", count, "█" * round(count / max(chart.values) * _LONGEST_BAR)]
        for low, high, count in zip(chart.labels, chart.labels[1:], chart.values, strict=False)
    ]
    return f"**{_text(chart.title)}**\n\n{_grid(['range', 'nodes', ''], rows)}"


def _table(table: ReportTable) -> str:
    return _grid(table.columns, table.rows)


def _grid(columns: list[str], rows: Iterable[Iterable[object]]) -> str:
    head, *body = (f"| {' | '.join(map(_text, cells))} |" for cells in [columns, *rows])
    return "\n".join([head, "|---" * len(columns) + "|", *body])


def _items(lines: list[str]) -> str:
    return "\n".join(f"- {_text(line)}" for line in lines)
