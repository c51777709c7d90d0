"""A report as one HTML file, which runs no script and fetches nothing."""

from collections.abc import Iterable, Iterator

from graph_kernels.drawing.charts import bar_chart, histogram
from graph_kernels.drawing.markup import escaped
from runtime.reports.model import Chart, Report, ReportTable, Section
from runtime.reports.page_style import STYLE, STYLE_SOURCE
from runtime.reports.wording import sources_table, table_title

_POLICY = f"default-src 'none'; style-src {STYLE_SOURCE}"


def as_html(report: Report, picture: str | None) -> str:
    body = [
        f'<header><h1 dir="auto">{escaped(report.title)}</h1>',
        f'<p class="goal" dir="auto">{escaped(report.analysis_goal)}</p>'
        * (report.analysis_goal != report.title),
        f'</header><p class="summary">{escaped(report.summary)}</p>',
        f'<figure class="picture">{picture}</figure>' if picture else "",
        *(part for section in report.sections for part in _section(section)),
        "<section><h2>Limitations</h2>",
        _items(report.limitations or ["The results' evidence states none."], "limitations"),
        f"</section><section><h2>Sources</h2>{_table(sources_table(report))}</section>",
        f"<footer>Made by graphray from stored results. {report.id}</footer>",
    ]
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f"""<meta http-equiv="Content-Security-Policy" content="{_POLICY}">"""
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escaped(report.title)}</title><style>{STYLE}</style></head>\n"
        f"<body><main>{''.join(body)}</main></body></html>\n"
    )


def _section(section: Section) -> Iterator[str]:
    yield f"\n<section><h2>{escaped(section.title)}</h2>{_items(section.insights, 'insights')}<dl>"
    for metric in section.metrics:
        yield f"<div><dt>{escaped(metric.label)}</dt><dd>{escaped(metric.value, 40)}</dd></div>"
    yield '</dl><div class="charts">'
    for chart in section.charts:
        yield f"<figure><figcaption>{escaped(chart.title)}</figcaption>{_chart(chart)}</figure>"
    yield "</div>"
    for table in section.tables:
        is_charted = any(chart.title == table.title for chart in section.charts)
        yield (
            f"<details><summary>As a table</summary>{_table(table)}</details>"
            if is_charted
            else _table(table)
        )
    yield f"{_items(section.limitations, 'notes')}</section>"


def _chart(chart: Chart) -> str:
    if chart.type == "histogram":
        return histogram(chart.title, [float(bound) for bound in chart.labels], chart.values)
    return bar_chart(chart.title, [str(label) for label in chart.labels], chart.values, chart.colors)


def _table(table: ReportTable) -> str:
    aligned = [
        ' class="number"' * all(type(cell) in (int, float, type(None)) for cell in column)
        for column in zip(*table.rows, strict=True)
    ]

    def row(tag: str, cells: Iterable[object]) -> str:
        pairs = zip(aligned, cells, strict=True)
        return (
            f"<tr>{''.join(f'<{tag}{kind}><bdi>{escaped(cell)}</bdi></{tag}>' for kind, cell in pairs)}</tr>"
        )

    caption = f"<caption>{escaped(table_title(table))}</caption>" if table.title else ""
    rows = "".join(row("td", cells) for cells in table.rows)
    return f'<div class="table"><table>{caption}<thead>{row("th", table.columns)}</thead>{rows}</table></div>'


def _items(lines: list[str], kind: str) -> str:
    return (
        f'<ul class="{kind}">{"".join(f"<li>{escaped(line)}</li>" for line in lines)}</ul>' if lines else ""
    )
