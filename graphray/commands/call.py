"""`graphray call` and `graphray tools`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from graph_kernels.errors import CodedError
from graphray.client.layout import Layout, cell
from graphray.commands import shell
from graphray.commands.arguments import parse

Words = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME=VALUE", help="`graphray tools TOOL` lists them.", show_default=False),
]


def call(
    tool: str,
    words: Words = None,
    session_id: shell.SessionId = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Save the tool's file, or its whole table as .csv, .parquet or .json."
        ),
    ] = None,
    wait: Annotated[
        bool, typer.Option(help="With --no-wait, print the job's id and leave it running.")
    ] = True,
    cache: Annotated[bool, typer.Option(help="With --no-cache, compute afresh.")] = True,
    as_json: shell.AsJson = False,
    data_dir: shell.DataDir = None,
) -> None:
    """Run any tool.

    Without --session, it makes one. A list is a,b,c or JSON. A filename that is a local path is uploaded.
    Ctrl-C cancels the job.

    \b
    graphray call load_graph_from_upload filename=edges.csv
    graphray call node_centrality -s ID method=betweenness -o brokers.csv
    """
    with shell.connected(data_dir, as_json) as client:
        arguments = parse(client, tool, words)
        if output and not wait:
            raise CodedError("INVALID_ARGUMENT", "--output needs the result. Leave out --no-wait.")
        session = client.session(session_id) if session_id else client.create_session(tool[:200])
        with nullcontext() if session_id else shell.undone_on_failure(session):
            run = session.using(use_cache=cache)
            try:
                job_id, result = (
                    (None, run.call(tool, **arguments)) if wait else (run.start(tool, **arguments).id, None)
                )
            except CodedError as error:
                if session_id or error.code not in ("GRAPH_NOT_LOADED", "RESULT_NOT_FOUND", "JOB_NOT_FOUND"):
                    raise
                message = "A new session holds nothing. Pass --session ID: `graphray sessions` lists them."
                raise CodedError(error.code, message) from None
        reply = result or {"success": True, "job_id": job_id}
        if as_json:
            shell.print_json({**reply, "session_id": session.id})
        else:
            layout = Layout.of(reply)
            # Beside a file that was asked for, what it draws or holds is noise.
            shell.show(replace(layout, tables={}) if output and "artifact_id" in reply else layout)
        if not (session_id or as_json):
            shell.say(f"\nGo on with --session {session.id}")
        if output and result:
            shell.say(f"Saved {result.save(output)}")


def tools(
    name: Annotated[str | None, typer.Argument(show_default=False)] = None,
    as_json: shell.AsJson = False,
    data_dir: shell.DataDir = None,
) -> None:
    """List the tools, or show one's arguments."""
    with shell.connected(data_dir, as_json) as client:
        if name is None:
            listed = sorted(client.tools(), key=lambda tool: (tool["toolset"], tool["name"]))
            rows = [tool | {"does": tool["description"].partition(". ")[0]} for tool in listed]
            return shell.show_list("tools", listed if as_json else rows, "name toolset does", as_json)
        tool = client.tool(name)
        if as_json:
            return shell.print_json(tool)
        from graphray.client.tools import Analysis

        schema, shared = tool["input_schema"], Analysis.__annotations__
        rows = [
            {
                "argument": argument,
                "takes": _takes(field),
                "default": "required"
                if argument in schema.get("required", ())
                else cell(field.get("default")),
                "": field.get("description"),
            }
            for argument, field in sorted(schema["properties"].items(), key=lambda item: item[0] in shared)
        ]
        typer.echo(f"{tool['description']}\n")
        return shell.show(Layout(tables={"rows": rows} if rows else {}))


def _takes(field: dict[str, Any]) -> str:
    if "anyOf" in field:
        return " or ".join(map(_takes, field["anyOf"]))
    return ", ".join(map(str, field.get("enum", ()))) or str(field.get("const", field.get("type", "any")))
