"""A session's uploaded files."""

import base64
from typing import Self

from pydantic import Field, model_validator

from graph_kernels.errors import CodedError
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments, Cost, Result, tool
from runtime.tools.fields import Filename

_THE_FILE = ("file:{filename}",)


class FileArguments(Arguments):
    filename: Filename


class FileInfo(Result):
    filename: str
    size: int


class ContentArguments(FileArguments):
    content: str | None = Field(None, description="The file as text.")
    content_base64: str | None = Field(None, description="The file as base64, if it is not text.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.content is None) == (self.content_base64 is None):
            raise ValueError("give either content or content_base64")
        return self


@tool(Cost.TASK, writes=_THE_FILE, starts_session=True)
def upload_file(context: Context, arguments: ContentArguments) -> FileInfo:
    """Stores a file in the session, replacing any of the same name. Then call load_graph_from_upload."""
    content = decoded(arguments.content, arguments.content_base64)
    return FileInfo(filename=arguments.filename, size=context.stage_file(arguments.filename, content).size)


def decoded(content: str | None, content_base64: str | None) -> bytes:
    if content_base64 is None:
        return (content or "").encode()
    try:
        return base64.b64decode("".join(content_base64.split()), validate=True)
    except ValueError as error:
        raise CodedError("INVALID_ARGUMENT", f"content_base64 is not base64: {error}.") from None


class StagedArguments(FileArguments):
    blob: str
    offset: int | None = None
    promised_size: int | None = None


@tool(Cost.MANIFEST, writes=_THE_FILE, listed=False)
def store_file(context: Context, arguments: StagedArguments) -> FileInfo:
    """Commits a file, or a part of one, that the ingress has streamed to a blob."""
    file = context.keep_file(arguments.filename, arguments.blob, arguments.offset, arguments.promised_size)
    return FileInfo(filename=file.filename, size=file.size)


@tool(Cost.MANIFEST, writes=_THE_FILE, listed=False)
def delete_file(context: Context, arguments: FileArguments) -> FileInfo:
    """Deletes an uploaded file. Graphs that were loaded from it are kept."""
    file = context.manifest.file(arguments.filename)
    context.changes.remove_file = file.filename
    return FileInfo(filename=file.filename, size=file.size)
