"""`name=value` words, as a tool's arguments. The tool's schema says what is text, so `007` stays `007`."""

import csv
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from graph_kernels.errors import CodedError, quoted

if TYPE_CHECKING:
    from graphray import Client

Schema = dict[str, Any]


def parse(client: "Client", tool: str, words: list[str] | None) -> dict[str, Any]:
    from graphray.client.sources import names_files

    texts: dict[str, str] = {}
    for word in words or ():
        name, sign, text = word.partition("=")
        if not (name and sign):
            raise CodedError("INVALID_ARGUMENT", f"Write each argument as name=value, unlike {quoted(word)}.")
        if (name := name.replace("-", "_")) in texts:
            raise CodedError("INVALID_ARGUMENT", f"{quoted(name)} is given twice. Write a list as a,b,c.")
        texts[name] = text
    if not texts:
        return {}
    fields = client.tool(tool)["input_schema"]["properties"]
    arguments = {name: _value(name, text, fields.get(name, {})) for name, text in texts.items()}
    if {"content", "content_base64"}.isdisjoint(arguments):
        arguments |= {name: _local_files(value) for name, value in arguments.items() if names_files(name)}
    return arguments


def _value(name: str, text: str, field: Schema) -> Any:
    choices = {choice.get("type"): choice for choice in field.get("anyOf") or field.get("oneOf") or [field]}
    if choices.keys() == {"string"}:
        return "\t" if (name, text) == ("delimiter", "\\t") else text
    is_nested = bool(choices.keys() & {"array", "object"})
    if is_nested and text.lstrip().startswith(("[", "{")):
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise CodedError("INVALID_ARGUMENT", f"{quoted(name)} is not JSON: {error}.") from None
    if "array" in choices and ("string" not in choices or "," in text):
        items = next(csv.reader(text.splitlines(), skipinitialspace=True), [])
        return [_value(name, item, choices["array"].get("items", {})) for item in items]
    if "string" not in choices:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(text)
    return text


def _local_files(value: Any) -> Any:
    """A path is uploaded. Any other name is taken for a file that the session has."""
    if isinstance(value, list):
        return [_local_files(item) for item in value]
    # Unlike pathlib's, this never raises.
    is_path = isinstance(value, str) and ("/" in value or os.path.isfile(value))  # noqa: PTH113
    return Path(value) if is_path else value
