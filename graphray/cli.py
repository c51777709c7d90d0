"""The command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from graph_kernels.errors import CodedError
from graphray.commands import analyze, call, chat, records, shell
from runtime.starting import uncollected

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (analyze.analyze, call.call, call.tools, chat.chat):
    app.command()(command)
for name in ("sessions", "jobs", "keys"):
    app.add_typer(getattr(records, name), name=name)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"graphray {version('graphray')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Graph analysis on Ray, for people, programs and agents. To begin: graphray analyze les_miserables"""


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
    address: Annotated[str | None, typer.Option(help="Join this Ray cluster: HOST:PORT, or auto.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
) -> None:
    """Start Ray, or join a cluster, and serve until Ctrl-C."""
    # Imported here, so that --help is quick.
    from graphray import server
    from runtime.config import load_settings

    with _explained():
        settings = load_settings(
            host=host, port=port, data_dir=data_dir, replicas=replicas, address=address, config=config
        )
        server.serve(settings, typer.echo)


@app.command()
def console(data_dir: shell.DataDir = None) -> None:
    """Print a link that signs in to the running server's console, once."""
    with shell.connected(data_dir) as client:
        typer.echo(client.sign_in_link())


@app.command()
def mcp(
    toolsets: Annotated[str, typer.Option(help="List only these, separated by commas.")] = "",
    data_dir: Annotated[Path | None, typer.Option(help="The local server's folder.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
) -> None:
    """Speak MCP on stdio.

    It uses the server at GRAPHRAY_URL or the local one, which it starts if need be.
    """
    import asyncio

    with uncollected():
        from graphray.bridge.stdio import run_bridge
        from runtime.config import load_settings

    with _explained():
        asyncio.run(run_bridge(load_settings(data_dir=data_dir, config=config), toolsets))


@app.command()
def migrate(
    data_dir: Annotated[Path | None, typer.Option(help="The server's folder.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
) -> None:
    """Bring the store up to this release's format, in one transaction."""
    from runtime.config import load_settings
    from runtime.store.migrate import prepare_store

    with _explained():
        settings = load_settings(data_dir=data_dir, config=config)
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        prepare_store(settings)
    typer.echo("The store is up to date.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except CodedError as error:
        typer.echo(f"graphray: {error.message}", err=True)
        raise typer.Exit(1) from None
