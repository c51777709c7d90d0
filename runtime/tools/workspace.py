"""An agent's scratch files. They last as long as the session, and the user sees only what is published."""

import codecs
import io
import mimetypes
import shutil
import tarfile
import tempfile
import time
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from graph_kernels.errors import CodedError
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments, Cost, Estimate, Result, tool
from runtime.tools.fields import Filename, Real, Whole
from runtime.tools.files import decoded
from runtime.tools.stored import open_result
from runtime.workspace import archive, sandbox

_WORKSPACE = ("workspace",)
_PAGE_BYTES = 6000
_LONGEST_COMMAND_BYTES = 100_000


def _inside(text: str) -> str:
    path = PurePosixPath(text.removeprefix("/workspace/"))
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError("a path is relative to the workspace, names a file, and holds no '..'")
    if any(character < " " for character in text) or max(len(part.encode()) for part in path.parts) > 255:
        raise ValueError("a path holds no control characters, and no name over 255 bytes")
    return str(path)


def _runnable(command: str) -> str:
    if "\0" in command or len(command.encode()) > _LONGEST_COMMAND_BYTES:
        raise ValueError(f"a command holds no NUL and at most {_LONGEST_COMMAND_BYTES:,} bytes")
    return command


class PathArguments(Arguments):
    path: Annotated[str, Field(max_length=500), AfterValidator(_inside)]


class WriteArguments(PathArguments):
    content: str | None = None
    content_base64: str | None = None
    from_upload: Filename | None = Field(None, description="Copy this uploaded file.")
    from_result: str | None = Field(None, description="Write this result_id's whole table, as CSV.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.content, self.content_base64, self.from_upload, self.from_result].count(None) != 3:
            raise ValueError("give one of content, content_base64, from_upload and from_result")
        return self


class Written(Result):
    path: str
    size: int


@tool(Cost.TASK, reads=("file:{from_upload}",), writes=_WORKSPACE, agents_only=True)
def workspace_write(context: Context, arguments: WriteArguments) -> Written:
    """Writes a file in your private workspace, replacing any at that path."""
    with _source(context, arguments) as content, _opened(context) as workspace:
        size = content.seek(0, io.SEEK_END)
        content.seek(0)
        context.stage_workspace(lambda target: workspace.write_with(target, arguments.path, content, size))
    return Written(path=arguments.path, size=size)


def _source(context: Context, arguments: WriteArguments) -> IO[bytes]:
    if arguments.from_upload is not None:
        return context.file(arguments.from_upload).open("rb")
    if arguments.from_result is None:
        return io.BytesIO(decoded(arguments.content, arguments.content_base64))
    from graph_kernels.formats.table_writers import WRITERS

    table, _ = open_result(context.blobs, context.session_id, arguments.from_result)
    file = tempfile.TemporaryFile()  # noqa: SIM115
    for chunk in WRITERS["csv"].write(table.batches(WRITERS["csv"].batch_rows)):
        if file.write(chunk) and file.tell() > archive.MAX_BYTES:
            break
    return file


class ReadArguments(PathArguments):
    offset: Whole = Field(0, description="In bytes. Pass next_offset to read on.")


class Read(Written):
    content: str
    next_offset: int | None


@tool(Cost.TASK, reads=_WORKSPACE, agents_only=True)
def workspace_read(context: Context, arguments: ReadArguments) -> Read:
    """Reads a text file of your workspace, a page at a time."""
    with _opened(context) as workspace, workspace.open(arguments.path) as file:
        size = workspace.sizes[arguments.path]
        file.seek(arguments.offset)
        page = file.read(_PAGE_BYTES)
        is_last = file.tell() >= size
    if b"\0" in page:
        raise CodedError("INVALID_ARGUMENT", f"This file of {size:,} bytes is not text. You can publish it.")
    # A character that the page would split is left to the next.
    content, used = codecs.utf_8_decode(page, "replace", is_last)
    next_offset = None if is_last else arguments.offset + used
    return Read(path=arguments.path, size=size, content=content, next_offset=next_offset)


class ListArguments(Arguments):
    offset: Whole = 0


class Listing(Result):
    rows: list[dict[str, str | int]]
    total: int
    truncated: bool


@tool(Cost.TASK, reads=_WORKSPACE, agents_only=True)
def workspace_list(context: Context, arguments: ListArguments) -> Listing:
    """Lists the files of your workspace, with their sizes."""
    with _opened(context) as workspace:
        remaining = list(workspace.sizes.items())[arguments.offset :]
    rows: list[dict[str, str | int]] = []
    room = _PAGE_BYTES
    for path, size in remaining:
        rows.append({"path": path, "size": size})
        if (room := room - len(str(rows[-1]).encode())) < 0:
            break
    return Listing(rows=rows, total=len(workspace.sizes), truncated=len(rows) < len(remaining))


class PublishArguments(PathArguments):
    name: Filename | None = Field(None, description="Left out: the file's own.")
    media_type: str | None = Field(
        None, pattern=r"^[\w.+-]+/[\w.+-]+$", max_length=100, description="Left out: by the name's ending."
    )


class Published(Result):
    artifact_id: str
    name: str
    media_type: str
    size: int


@tool(Cost.TASK, reads=_WORKSPACE, agents_only=True)
def workspace_publish(context: Context, arguments: PublishArguments) -> Published:
    """Gives the user a file of your workspace, as an artifact that never changes: text, JSON or any other."""
    name = arguments.name or PurePosixPath(arguments.path).name
    with _opened(context) as workspace, workspace.open(arguments.path) as file:

        def copy(target: Path) -> None:
            file.seek(0)
            with target.open("wb") as staged:
                shutil.copyfileobj(file, staged)

        media_type = arguments.media_type or _media_type(name, arguments.path, file.read(_PAGE_BYTES))
        artifact = context.stage_artifact(name, media_type, copy)
    return Published(artifact_id=artifact.artifact_id, name=name, media_type=media_type, size=artifact.size)


def _media_type(name: str, path: str, start: bytes) -> str:
    for named in (name, path):
        # Only the ending is passed, since this also reads URLs.
        if known := mimetypes.guess_type(f"file{PurePosixPath(named).suffix}")[0]:
            return known
    is_text = b"\0" not in start and "\ufffd" not in codecs.utf_8_decode(start, "replace")[0]
    return "text/plain" if is_text else "application/octet-stream"


class CommandArguments(Arguments):
    command: Annotated[str, Field(min_length=1), AfterValidator(_runnable)]
    timeout_seconds: Real = Field(60, ge=0.1, le=600)


class CommandResult(Result):
    exit_code: int
    timed_out: bool
    stdout: str
    stderr: str


@tool(
    Cost.TASK,
    writes=_WORKSPACE,
    # Nothing is known of its length, so it never takes a small call's worker.
    estimate=lambda arguments, manifest: Estimate(float("inf"), sandbox.MEMORY_BYTES),
    needs_approval=True,
    agents_only=True,
    repeatable=False,
    is_available=lambda: sandbox.unavailable_because() is None,
)
def run_command(context: Context, arguments: CommandArguments) -> CommandResult:
    """Runs a bash command in your workspace, with no network. Long output is cut, so send it to a file."""
    seconds, started = arguments.timeout_seconds, time.monotonic()

    def run(target: Path) -> sandbox.Ran:
        with target.open("wb") as after:
            ran = sandbox.run(arguments.command, seconds, _path(context), after, context.blobs.root.parent)
        try:
            with archive.opened(target):
                return ran
        except (tarfile.TarError, ValueError):
            message = f"The sandbox stopped early, and the workspace is as it was. {ran.stderr}"
            raise CodedError("COMMAND_FAILED", message.strip()) from None

    ran = context.stage_workspace(run)
    timed_out = ran.exit_code == sandbox.KILLED and time.monotonic() - started >= seconds
    return CommandResult(**ran._asdict(), timed_out=timed_out)


def _path(context: Context) -> Path | None:
    blob = context.manifest.workspace
    return context.blobs.path(context.session_id, blob) if blob else None


def _opened(context: Context) -> AbstractContextManager[archive.Workspace]:
    return archive.opened(_path(context))
