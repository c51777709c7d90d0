"""Reports on stored results."""

import re
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from runtime.reports.model import Report
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, Result, tool
from runtime.tools.fields import Title
from runtime.tools.reports.pictures import DEFAULT_NODES, WORK_PER_NODE

if TYPE_CHECKING:
    from runtime.reports.sources import Source

_ROWS_IN_A_FILE = 15
# The reply's tables and charts have the first of these lengths with which it fits.
_ROWS_IN_A_REPLY = (10, 5, 3, 1)
_REPLY_BYTES = 7600


class ReportArguments(Arguments):
    analysis_goal: Annotated[str, Field(min_length=1, max_length=2000)]
    result_ids: Annotated[list[str], Field(min_length=1, max_length=50)]
    title: Title | None = None
    report_intent: Title = "analysis"
    format: Literal["json", "markdown", "html"] = "json"
    picture: bool = Field(True, description="Show the graph, coloured and sized by the results.")


class Reported(Result):
    report: Report
    artifact_id: str | None = Field(None, description="The Markdown or HTML file.")
    name: str | None = None
    picture_artifact_id: str | None = Field(None, description="The PNG that the Markdown refers to.")


def _estimate(arguments: ReportArguments, manifest: Manifest) -> Estimate:
    if manifest.active is None:
        return Estimate()
    least, drawn = graph_estimate(arguments, manifest), min(DEFAULT_NODES, manifest.version().num_nodes)
    return least._replace(work=least.work + drawn * WORK_PER_NODE * (arguments.format != "json"))


@tool(Cost.TASK, reads=(GRAPH,), estimate=_estimate)
def create_analysis_report(context: Context, arguments: ReportArguments) -> Reported:
    """Reports on stored results: figures, charts, tables and limitations, all taken from them. markdown and
    html also make an artifact."""
    from graph_kernels.drawing.markup import shown
    from runtime.reports.building import build_report
    from runtime.reports.sources import open_source

    ids = dict.fromkeys(arguments.result_ids)
    sources = [open_source(context.blobs, context.session_id, result_id) for result_id in ids]
    context.changes.cited += ids
    title = arguments.title or shown(arguments.analysis_goal, 120)

    def build(rows: int) -> Report:
        return build_report(
            sources, context.manifest, arguments.analysis_goal, title, arguments.report_intent, rows
        )

    for rows in _ROWS_IN_A_REPLY:
        reply = Reported(report=build(rows))
        if len(reply.model_dump_json().encode()) <= _REPLY_BYTES:
            break
    if arguments.format != "json":
        picture = _picture(context, sources) if arguments.picture else None
        _stage_files(context, build(_ROWS_IN_A_FILE), picture, arguments.format, reply)
    return reply


def _stage_files(context: Context, report: Report, picture: str | None, kind: str, reply: Reported) -> None:
    from graph_kernels.drawing.picture import as_png
    from runtime.reports.markdown import as_markdown
    from runtime.reports.page import as_html

    stem = "-".join(re.findall(r"[^\W_]+", report.title.lower()))[:60].strip("-") or "report"
    if kind == "html":
        name, content = f"{stem}.html", as_html(report, picture)
    else:
        if picture:
            reply.picture_artifact_id = context.stage_artifact(
                f"{stem}.png", "image/png", as_png(picture)
            ).artifact_id
        name, content = f"{stem}.md", as_markdown(report, picture and f"{stem}.png")
    reply.name = name
    reply.artifact_id = context.stage_artifact(name, f"text/{kind}", content.encode()).artifact_id


def _picture(context: Context, sources: "list[Source]") -> str | None:
    """Coloured by the first grouping, sized by the first score, and with the first path marked."""
    from graph_kernels.drawing.picture import picture
    from graph_kernels.drawing.sampling import part_to_draw
    from graph_kernels.drawing.scene import scene_of
    from runtime.reports.measures import caption, degree_measure, result_measure

    drawable = [
        source
        for source in sources
        if source.kind in ("groups", "scores", "path")
        and source.evidence["graph_version"] in context.manifest.versions
    ]
    if not drawable:
        return None
    number = drawable[0].evidence["graph_version"]
    graph = context.graph(number)
    # Communities say more than components do.
    drawable.sort(key=lambda source: source.column == "component")
    first = {
        source.kind: source for source in reversed(drawable) if source.evidence["graph_version"] == number
    }
    groups, scores = (
        result_measure(context, graph, first[kind], "")[0] if kind in first else None
        for kind in ("groups", "scores")
    )
    path = np.asarray(first["path"].table.columns["node"] if "path" in first else [], np.uint32)
    size = scores or degree_measure(graph)
    color = groups or scores
    part = part_to_draw(graph, None, 0, path, DEFAULT_NODES)
    scene = scene_of(graph, part, color, size, path)
    return picture(scene, color.name if color else "", caption(graph, number, part, size))
