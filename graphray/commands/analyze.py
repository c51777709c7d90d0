"""`graphray analyze`: from a file to its overview, central nodes and communities."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graph_kernels.errors import CodedError, quoted
from graphray.client.layout import Layout, cell, evidence_line
from graphray.commands import shell
from graphray.commands.arguments import parse
from graphray.commands.call import Words

if TYPE_CHECKING:
    from graphray import Result, Session

_BUILT_IN = ("karate", "les_miserables", "cora", "citeseer", "pubmed")
_PICTURE_FORMATS = (".png", ".svg")
_MEMBERS_NAMED = 4


def analyze(
    file: Annotated[str, typer.Argument(help=f"A path, - for standard input, or {', '.join(_BUILT_IN)}.")],
    words: Words = None,
    html: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a report with a picture.")] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Draw the communities, as .png or .svg.")
    ] = None,
    directed: Annotated[
        bool | None,
        typer.Option("--directed/--undirected", help="Left out: as the file shows.", show_default=False),
    ] = None,
    nodes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of the nodes' properties.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, max=10_000, help="How many nodes and communities to list.")] = 10,
    as_json: shell.AsJson = False,
    data_dir: shell.DataDir = None,
) -> None:
    """Print a graph's overview, central nodes and communities.

    It uses the running server, or starts one for the purpose. NAME=VALUE says how to read the file, as in
    weight_column=amount: the tool is load_graph_from_upload.
    """
    with shell.connected(data_dir, as_json, start_server=True) as client:
        is_built_in = file in _BUILT_IN and not os.path.isfile(file)  # noqa: PTH113
        _check(None if is_built_in or file == "-" else Path(file), nodes, html, picture)
        if is_built_in and (words or nodes or directed is not None):
            raise CodedError("INVALID_ARGUMENT", "A built-in graph takes no options for reading.")
        options: dict[str, Any] = {"directed": directed} | parse(client, "load_graph_from_upload", words)
        nodes = options.pop("nodes_filename", nodes)
        name = "standard input" if file == "-" else cell(Path(file).name)[:150]
        with shell.undone_on_failure(client.create_session(name)) as session:
            source = sys.stdin.buffer if file == "-" else file
            loaded = (
                session.load_dataset(file) if is_built_in else session.load(source, nodes=nodes, **options)
            )
            found = _findings(session, top)
        ranks, communities = found["central_nodes"]["result_id"], found["communities"]["result_id"]
        if as_json:
            shell.print_json(
                {"success": True, "session_id": session.id, "reading": loaded.get("reading"), **found}
            )
        else:
            _show(name, loaded, found)
        if html:
            goal = "Which nodes are central, and which communities do they form?"
            cited = [ranks, communities, found["components"]["result_id"]]
            report = session.create_analysis_report(goal, cited, title=name, format="html")
            shell.say(f"Saved the report as {report.save(html)}")
        if picture:
            drawn = session.call(
                "visualize_subgraph", color_by=communities, size_by=ranks, format=picture.suffix[1:].lower()
            )
            shell.say(f"Saved the picture ({drawn.evidence.scope}) as {drawn.save(picture)}")
        if not as_json:
            shell.say(f"The graph and these results are kept in the session {session.id}")


def _check(file: Path | None, nodes: Path | None, html: Path | None, picture: Path | None) -> None:
    """Before a server is started for nothing."""
    inputs = [path.expanduser() for path in (file, nodes) if path]
    for path in inputs:
        if not os.path.exists(path) or path.is_dir():  # noqa: PTH110
            message = (
                f"There is no file {quoted(str(path), 300)}. The built-in graphs are {', '.join(_BUILT_IN)}."
            )
            raise CodedError("FILE_NOT_FOUND", message)
    if picture and picture.suffix.lower() not in _PICTURE_FORMATS:
        raise CodedError("INVALID_ARGUMENT", f"--picture must end in {' or '.join(_PICTURE_FORMATS)}.")
    for path in (path.expanduser() for path in (html, picture) if path):
        if not os.path.isdir(path.parent):  # noqa: PTH112
            raise CodedError("INVALID_ARGUMENT", f"There is no folder {quoted(str(path.parent), 300)}.")
        if path.exists() and any(map(path.samefile, inputs)):
            raise CodedError(
                "INVALID_ARGUMENT", f"{quoted(str(path), 300)} is the input. Write to another file."
            )


def _findings(session: "Session", top: int) -> dict[str, Any]:
    overview = session.get_graph_info()
    components = session.graph_connectivity(limit=0)
    ranks = session.node_centrality("pagerank", limit=top)
    communities = session.community_detection("louvain", limit=0)
    largest = session.query_graph(
        f"SELECT community, count(*) AS size, min_by(node, (-value, node), {_MEMBERS_NAMED}) AS most_central "
        f"FROM {communities.result_id} JOIN {ranks.result_id} USING (node) "
        f"WHERE community < {top} GROUP BY community ORDER BY community",
        limit=top,
    )
    summary = {name: communities[name] for name in ("num_communities", "modularity", "result_id", "evidence")}
    return {
        "overview": overview,
        "components": {name: components[name] for name in ("value", "largest", "result_id", "evidence")},
        "central_nodes": ranks,
        "communities": summary | {"rows": largest.rows},
    }


def _show(name: str, loaded: "Result", found: dict[str, Any]) -> None:
    overview, components, ranks, communities = found.values()
    reading = loaded.get("reading", {})
    sizes = [group["size"] for group in components["largest"]]
    roles = [
        f"{role} = {column}"
        for role in ("source", "target", "weight", "type")
        if (column := reading.get(f"{role}_column"))
    ]
    facts = {
        "nodes": f"{overview.num_nodes:,}",
        "edges": f"{overview.num_edges:,}, {'weighted' if overview.weighted else 'unweighted'}",
        "direction": overview.semantic_type + (f" ({reading['direction_reason']})" if reading else ""),
        "components": f"{components['value']:,}"
        + (f", the largest with {sizes[0]:,} nodes" if sizes[1:] else ""),
        "columns": roles,
        "node properties": list(overview["node_properties"]),
        "edge properties": list(overview["edge_properties"]),
    }
    skipped = [
        f"Skipped {rows['count']:,} from line {rows['first_line']} on: {rows['reason']}."
        for rows in reading.get("skipped", ())
    ]
    told = [*skipped, *reading.get("notes", ())]
    shell.show(Layout({fact: cell(value) for fact, value in facts.items() if value}, notes=told), name)

    count, modularity = communities["num_communities"], communities["modularity"]
    for heading, result in (
        ("Central nodes, by PageRank", ranks),
        (
            f"{count:,} communit{'y' if count == 1 else 'ies'}, by Louvain: modularity {modularity:.3f}",
            communities,
        ),
    ):
        notes = [
            evidence_line(result["evidence"]),
            *(note for note in result["evidence"]["notes"] if note not in told),
        ]
        typer.echo()
        shell.show(Layout(tables={"rows": result["rows"]}, notes=notes), heading)
    typer.echo()
