"""From the parts of a message to what the runtime hears."""

import hashlib
import mimetypes
from typing import Any, NamedTuple

import orjson
from a2a.types import a2a_pb2 as a2a
from google.protobuf.json_format import MessageToDict, SerializeToJsonError
from pydantic import Field

from graph_kernels.errors import CodedError, quoted
from runtime.a2a.messages import Address, Incoming
from runtime.a2a.pushes import ClientId, Push
from runtime.agents.records import MAX_CALLS, MAX_MESSAGE_CHARACTERS, Decision
from runtime.agents.requests import Said
from runtime.replies import parse
from runtime.tools.declaration import Arguments
from runtime.tools.fields import Filename

MAX_PARTS = 100


class _Checked(Arguments):
    message_id: ClientId
    context_id: ClientId | None
    filenames: list[Filename]
    content: str = Field(max_length=MAX_MESSAGE_CHARACTERS)
    decisions: list[Decision] = Field(max_length=MAX_CALLS)


class Heard(NamedTuple):
    incoming: Incoming
    files: dict[str, bytes]


def hear(to: Address, message: a2a.Message, takes_calls: bool, push: Push | None) -> Heard:
    if message.role != a2a.ROLE_USER:
        raise CodedError("INVALID_ARGUMENT", "A client's message has the role ROLE_USER.")
    if len(message.parts) > MAX_PARTS:
        raise CodedError("LIMIT_EXCEEDED", f"A message has at most {MAX_PARTS} parts.")
    # Never of the bytes that protobuf makes of a data part, whose order may differ between replicas.
    fingerprint = hashlib.sha256()
    kept = a2a.Message()
    kept.CopyFrom(message)
    files: dict[str, bytes] = {}
    calls: list[str] = []
    texts, notes, decisions = [], [], []
    for position, part in enumerate(kept.parts):
        kind = part.WhichOneof("content")
        value = _data_of(part) if kind == "data" else getattr(part, kind or "text")
        digested = hashlib.sha256(value).hexdigest() if kind == "raw" else value
        fingerprint.update(orjson.dumps([kind, part.filename, digested], option=orjson.OPT_SORT_KEYS))
        if kind == "raw":
            name = part.filename or _default_name(
                to.key("file", message.message_id), position, part.media_type
            )
            if name in files:
                raise CodedError("INVALID_ARGUMENT", f"Two parts are named {quoted(name)}.")
            files[name] = value
            notes.append(f"[Uploaded as the file {orjson.dumps(name).decode()}]")
            # The history points at the session's file, and holds no second copy of it.
            part.filename, part.raw = name, b""
        elif kind == "url":
            notes.append(f"[A link, which was not opened: {orjson.dumps(value).decode()}]")
        elif kind == "text":
            texts.append(value)
        elif kind is None:
            raise CodedError("INVALID_ARGUMENT", "A part holds text, data, raw or url.")
        elif isinstance(value, dict) and "decisions" in value:
            decisions += value["decisions"] if isinstance(value["decisions"], list) else [value["decisions"]]
        else:
            (calls if takes_calls else texts).append(orjson.dumps(value).decode())
    content = "\n\n".join(calls or texts if takes_calls else texts + notes)
    if not (content.strip() or decisions or notes):
        raise CodedError("INVALID_ARGUMENT", "The message is empty.")
    fields = {"message_id": message.message_id, "context_id": message.context_id or None, "content": content}
    checked = parse(_Checked, {**fields, "filenames": list(files), "decisions": decisions})
    ids = (message.message_id, message.context_id, message.task_id)
    said = Said(content, checked.decisions)
    return Heard(Incoming(to, *ids, said, fingerprint.hexdigest(), kept.SerializeToString(), push), files)


def _default_name(key: str, position: int, media_type: str) -> str:
    return f"file-{key[:8]}-{position + 1}{mimetypes.guess_extension(media_type.partition(';')[0]) or ''}"


def _data_of(part: a2a.Part) -> Any:
    try:
        return _with_integers(MessageToDict(part.data))
    except (ValueError, SerializeToJsonError):
        raise CodedError("INVALID_ARGUMENT", "A data part holds only finite numbers.") from None


def _with_integers(value: Any) -> Any:
    """Every number arrives as a float."""
    if isinstance(value, dict):
        return {name: _with_integers(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
