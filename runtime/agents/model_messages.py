"""Between the saved history and pydantic-ai's messages."""

from collections.abc import Sequence
from typing import Any

import orjson
from pydantic import TypeAdapter
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from graph_kernels.errors import CodedError
from runtime.agents.records import MAX_CALLS, Message, ToolCall
from runtime.ids import new_id

_THOUGHTS = TypeAdapter(list[ThinkingPart])


def to_model(messages: Sequence[Message]) -> list[ModelMessage]:
    converted: list[ModelMessage] = []
    for position, message in enumerate(messages):
        if message.role == "user":
            converted.append(ModelRequest([UserPromptPart(message.content)]))
        elif message.role == "assistant":
            converted.append(_response(message))
            if calls := message.tool_calls:
                following = messages[position + 1 : position + 1 + len(calls)]
                results = {result.tool_call_id: result.result for result in following}
                converted.append(
                    ModelRequest([_returned(call, results[call.tool_call_id]) for call in calls])
                )
    return converted


def from_model(response: ModelResponse, step_id: str, content: str) -> Message:
    if len(response.tool_calls) > MAX_CALLS:
        raise CodedError("MODEL_FAILED", f"The model made over {MAX_CALLS} calls in one step.")
    calls: dict[str, ToolCall] = {}
    for part in response.tool_calls:
        # Small models repeat their ids.
        call_id = new_id("call") if part.tool_call_id in calls else as_unicode(part.tool_call_id)
        calls[call_id] = ToolCall(
            tool_call_id=call_id, name=as_unicode(part.tool_name), arguments=_parsed(part)
        )
    thoughts = [part for part in response.parts if isinstance(part, ThinkingPart)]
    return Message(
        role="assistant",
        message_id=step_id,
        content=content,
        tool_calls=tuple(calls.values()),
        reasoning=_THOUGHTS.dump_python(thoughts, mode="json") if calls else [],
    )


def as_unicode(text: str) -> str:
    """JSON can spell half of a surrogate pair, which cannot be stored."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _parsed(part: ToolCallPart) -> dict[str, Any] | str:
    text = as_unicode(part.args_as_json_str() if isinstance(part.args, dict) else part.args or "{}")
    try:
        arguments = orjson.loads(text)
        # Nested, as it will be when stored.
        orjson.dumps([[[[[[[[arguments]]]]]]]])
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return text
    return arguments if isinstance(arguments, dict) else text


def _response(message: Message) -> ModelResponse:
    calls = (
        # Providers refuse a history with arguments that are not an object.
        ToolCallPart(call.name, call.arguments if isinstance(call.arguments, dict) else {}, call.tool_call_id)
        for call in message.tool_calls
    )
    text = [TextPart(message.content)] if message.content else []
    return ModelResponse([*_THOUGHTS.validate_python(message.reasoning), *text, *calls])


def _returned(call: ToolCall, result: dict[str, Any] | None) -> ToolReturnPart:
    said = {"edited_by_user": True} if call.decision == "edit" else {}
    return ToolReturnPart(call.name, orjson.dumps((result or {}) | said).decode(), call.tool_call_id)
