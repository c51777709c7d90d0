"""What the commands share: options, the connection, output and exit codes."""

import re
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer

from graph_kernels.errors import CodedError
from graphray.client.layout import Layout, printable

if TYPE_CHECKING:
    from graphray import Client, Session

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a program.")]
DataDir = Annotated[Path | None, typer.Option(help="The local server's folder, if not the usual one.")]
SessionId = Annotated[
    str | None, typer.Option("--session", "-s", envvar="GRAPHRAY_SESSION", metavar="ID", help="The session.")
]


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    UNAVAILABLE = 3
    NOT_ALLOWED = 4
    DECISION_REQUIRED = 5
    INTERRUPTED = 130


_EXIT_OF = {
    **dict.fromkeys(("INVALID_ARGUMENT", "INVALID_SETTING", "TOOL_NOT_FOUND"), Exit.USAGE),
    **dict.fromkeys(("UNAVAILABLE", "UNEXPECTED_REPLY", "RATE_LIMITED"), Exit.UNAVAILABLE),
    **dict.fromkeys(("UNAUTHENTICATED", "FORBIDDEN", "TENANT_SUSPENDED"), Exit.NOT_ALLOWED),
    "DECISION_REQUIRED": Exit.DECISION_REQUIRED,
}
_FILE_FAULTS = ("AMBIGUOUS_FILE", "INVALID_FILE", "INVALID_WEIGHT")


@contextmanager
def connected(
    data_dir: Path | None, as_json: bool = False, *, start_server: bool = False
) -> Iterator["Client"]:
    """Turns a failure into a message and an exit code."""
    from graphray import Client

    # So that `kill` and `timeout` cancel the job too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Client(data_dir=data_dir, start_server=start_server) as client:
            yield client
    except CodedError as error:
        if as_json:
            print_json({"success": False, "code": error.code, "error": error.message})
        say(f"graphray: {error.message}")
        if error.code in _FILE_FAULTS and (named := re.findall(r"`([a-z_]+)`", error.message)):
            say(f"Arguments follow the command, as in: {' '.join(f'{name}=VALUE' for name in named[:2])}")
        raise typer.Exit(_EXIT_OF.get(error.code, Exit.FAILED)) from None
    except KeyboardInterrupt:
        say("graphray: Interrupted.")
        raise typer.Exit(Exit.INTERRUPTED) from None


@contextmanager
def undone_on_failure(session: "Session") -> Iterator["Session"]:
    """For a session that a command has just made."""
    try:
        yield session
    except (CodedError, KeyboardInterrupt) as error:
        if getattr(error, "code", "") != "UNAVAILABLE":
            with suppress(CodedError):
                session.delete()
        raise


def say(text: str) -> None:
    """To the person, even when the output goes to a program."""
    print(printable(text, keep="\n"), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()


def show(layout: Layout, heading: str = "") -> None:
    typer.echo(
        layout.text(heading, for_terminal=sys.stdout.isatty()).encode(sys.stdout.encoding, "backslashreplace")
    )


def show_reply(reply: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(reply)
    else:
        show(Layout.of(reply))


def show_list(name: str, rows: Sequence[Mapping[str, Any]], columns: str, as_json: bool) -> None:
    if as_json:
        print_json({"success": True, name: rows})
    elif rows:
        show(
            Layout(tables={"rows": [{column: row.get(column) for column in columns.split()} for row in rows]})
        )
    else:
        say(f"There are no {name}.")
