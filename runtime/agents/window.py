"""Chooses what a model is shown of a history that may be longer than its context."""

from collections.abc import Sequence

import orjson

from graph_kernels.errors import CodedError
from runtime.agents.journal import shortened
from runtime.agents.records import Message

# Cautious: JSON full of numbers, and Chinese, come to about this.
BYTES_A_TOKEN = 3
_BYTES_A_MESSAGE = 40
_LONGEST_RESULT_BYTES = 64 * 1024
# Enough to cite a result, or to fetch it again.
_KEPT_OF_OLD_RESULTS = ("success", "code", "result_id", "graph_version", "value", "total")

Exchange = list[Message]


def size_of(message: Message) -> int:
    calls = [call.shown() for call in message.tool_calls]
    return _BYTES_A_MESSAGE + len(orjson.dumps([message.content, calls, message.result]))


def within(messages: Sequence[Message], max_bytes: int) -> list[Message]:
    """Old results shrink first, then old exchanges go. The user's latest message always stays.

    An exchange is a message with the results of its calls, which a model must see together.
    """
    exchanges = _exchanges(messages, min(_LONGEST_RESULT_BYTES, max_bytes // 4))
    sizes = [sum(map(size_of, exchange)) for exchange in exchanges]
    excess = sum(sizes) - max_bytes
    for position, exchange in enumerate(exchanges[:-1]):
        if excess > 0:
            exchanges[position] = [_cited_only(message) for message in exchange]
            excess -= sizes[position] - (size := sum(map(size_of, exchanges[position])))
            sizes[position] = size

    question = max(position for position, (first, *_) in enumerate(exchanges) if first.role == "user")
    kept: list[Message] = []
    for position, exchange in enumerate(exchanges):
        is_needed = position in (question, len(exchanges) - 1)
        # What is shown must begin with a user's message.
        if is_needed or (excess <= 0 and (kept or exchange[0].role == "user")):
            kept += exchange
        else:
            excess -= sizes[position]
    if excess > 0:
        kept = [_cited_only(message) for message in kept]
    if sum(map(size_of, kept)) > max_bytes:
        raise CodedError(
            "CONTEXT_EXCEEDED",
            "This does not fit the model's context (context_tokens). Upload long data as a file.",
        )
    return kept


def _exchanges(messages: Sequence[Message], longest_result: int) -> list[Exchange]:
    exchanges: list[Exchange] = []
    for message in messages:
        if message.result is None:
            exchanges.append([message])
        elif exchanges:
            is_long = size_of(message) > longest_result
            exchanges[-1].append(
                message.model_copy(update={"result": shortened(message.result)}) if is_long else message
            )
    return exchanges


def _cited_only(message: Message) -> Message:
    if message.result is None:
        return message
    kept = {name: message.result[name] for name in _KEPT_OF_OLD_RESULTS if name in message.result}
    brief = message.model_copy(update={"result": kept | {"omitted": "The rest no longer fits the context."}})
    return min(message, brief, key=size_of)
