"""The command line."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from graph_kernels.errors import CodedError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Graph analysis on Ray, over HTTP and MCP."""


@app.command()
def serve(
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, typer.Option(help="The first replica's port.", show_default="8765")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Where everything is stored.")] = None,
    replicas: Annotated[
        int | None, typer.Option(help="They take consecutive ports.", show_default="1")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
) -> None:
    """Start Ray and Ray Serve, and run until Ctrl-C."""
    # Imported here, so that --help is quick.
    from graphray import server
    from runtime.config import load_settings

    with _explained():
        settings = load_settings(host=host, port=port, data_dir=data_dir, replicas=replicas, config=config)
        server.serve(settings, typer.echo)


@app.command()
def mcp(
    toolsets: Annotated[str, typer.Option(help="List only these, separated by commas.")] = "",
    data_dir: Annotated[Path | None, typer.Option(help="The local server's folder.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
) -> None:
    """Speak MCP on stdio, for the server at GRAPHRAY_URL or a local one, which is started if need be."""
    from graphray.bridge.stdio import run_bridge
    from runtime.config import load_settings

    with _explained():
        asyncio.run(run_bridge(load_settings(data_dir=data_dir, config=config), toolsets))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except CodedError as error:
        typer.echo(f"graphray: {error.message}", err=True)
        raise typer.Exit(1) from None
