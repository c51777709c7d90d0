"""One response of the model: streamed into the event log, and asked for again if it fails or is cut."""

import asyncio
import random
from collections.abc import Sequence
from typing import NamedTuple

import orjson
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    InstructionPart,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from graph_kernels.errors import CodedError
from runtime.agents import steps, window
from runtime.agents.model_messages import as_unicode, from_model, to_model
from runtime.agents.records import Claim, Message
from runtime.agents.services import RunServices
from runtime.agents.tokens import TokenStream
from runtime.agents.toolbox import Offer
from runtime.ids import new_id
from runtime.registry.models import Models
from runtime.registry.resolution import ResolvedAgent, ResolvedModel
from runtime.telemetry import span

MAX_TRIES = 6
FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 60
_LONGEST_RESPONSE_SECONDS = 1800
_MOST_PIECES = 500_000
# The rest of the context is left for the response.
_SHARE_FOR_PROMPT = 0.8
_PASSING_STATUSES = (408, 409, 425, 429)


class Response(NamedTuple):
    message: Message
    usage: steps.Usage
    # The model stopped at its limit of output tokens.
    truncated: bool


class _Incomplete(Exception):
    pass


PASSING = (exceptions.ModelAPIError, exceptions.UnexpectedModelBehavior, TimeoutError, _Incomplete)


class ModelStep:
    def __init__(
        self, services: RunServices, claim: Claim, agent: ResolvedAgent, model: Model, instructions: str
    ) -> None:
        self._services = services
        self._claim = claim
        self._agent = agent
        self._model = model
        self._instructions = instructions
        self._prompt_bytes = int(agent.context_tokens * _SHARE_FOR_PROMPT) * window.BYTES_A_TOKEN

    async def run(self, messages: Sequence[Message], offers: Sequence[Offer]) -> Response:
        fixed_bytes = len(self._instructions.encode()) + len(orjson.dumps(offers, default=list))
        tries = 0
        while True:
            # Where the tools alone would fill the context, only the model can say whether they do.
            shown = window.within(messages, max(self._prompt_bytes - fixed_bytes, self._prompt_bytes // 4))
            tries += 1
            with span("chat", None, **{"gen_ai.operation.name": "chat"}) as current:
                stream = TokenStream(self._claim, new_id("step"))
                try:
                    async with asyncio.timeout(_LONGEST_RESPONSE_SECONDS):
                        response = await self._request(stream, shown, offers)
                except PASSING as error:
                    if isinstance(error, exceptions.ModelContextWindowExceededError):
                        self._prompt_bytes = fixed_bytes + sum(map(window.size_of, shown)) // 2
                    await self._void(stream)
                    await self._pause(error, tries)
                    continue
                for name, value in response.usage._asdict().items():
                    current.set_attribute(f"gen_ai.{'request' if name == 'model' else 'usage'}.{name}", value)
                return response

    async def _request(
        self, stream: TokenStream, shown: Sequence[Message], offers: Sequence[Offer]
    ) -> Response:
        tools = [
            ToolDefinition(name=name, description=description, parameters_json_schema=schema, strict=False)
            for name, description, schema in offers
        ]
        instructions = [InstructionPart(self._instructions)]
        parameters = ModelRequestParameters(function_tools=tools, instruction_parts=instructions)
        request = model_request_stream(self._model, to_model(shown), model_request_parameters=parameters)
        pieces = []
        async with request as events:
            async for event in events:
                pieces.append(text := as_unicode(_text_of(event)))
                if len(pieces) > _MOST_PIECES:
                    raise CodedError("MODEL_FAILED", "The model's response did not end.")
                if text:
                    self._services.tokens.add(stream, text)
        await stream.drain()
        response = events.get()
        message = from_model(response, stream.step_id, "".join(pieces))
        check_complete(response, message)
        usage = steps.Usage(self._model.model_name, response.usage.input_tokens, response.usage.output_tokens)
        return Response(message, usage, truncated=response.finish_reason == "length")

    async def _void(self, stream: TokenStream) -> None:
        if stream.settled:
            await stream.drain()
            await self._announce("step_reset", step_id=stream.step_id)

    async def _pause(self, error: Exception, tries: int) -> None:
        cause = cause_of(error, self._services.models, self._agent.model)
        seconds = pause_after(error, tries, cause)
        await self._announce(
            "status", status="running", message=f"The model's server {cause}", retry_in=seconds
        )
        await asyncio.sleep(seconds)

    async def _announce(self, kind: str, **data: object) -> None:
        await self._services.database.write(steps.announce, self._claim, kind, **data)


def pause_after(error: Exception, tries: int, cause: str) -> float:
    """The seconds to wait before asking again. Raises if that would be of no use."""
    if tries >= MAX_TRIES or not _may_pass(error):
        raise CodedError(
            "MODEL_FAILED", f"The model's server {cause}" + f" (tried {tries} times)" * (tries > 1)
        )
    backoff = FIRST_PAUSE_SECONDS * 2 ** (tries - 1) * random.uniform(1, 2)
    return min(max(getattr(error, "retry_after", None) or 0, backoff), _LONGEST_PAUSE_SECONDS)


def cause_of(error: Exception, models: Models, model: ResolvedModel | None) -> str:
    if isinstance(error, exceptions.ModelHTTPError):
        # Its words on a key may quote parts of that key.
        is_about_key = error.status_code in (401, 403)
        said = "Check its key." if is_about_key else str(error.body or "")
        said = as_unicode(models.without_secrets(model, said))
        return f"answered {error.status_code}. {said[:300]}".rstrip()
    if isinstance(error, _Incomplete):
        return str(error)
    if isinstance(error, TimeoutError | exceptions.ModelTimeoutError):
        return "did not answer in time."
    if isinstance(error, exceptions.ModelConnectionError):
        return "could not be reached, or broke off."
    return "sent an error, or what is not a response."


def _text_of(event: object) -> str:
    match event:
        case (
            PartStartEvent(part=TextPart(content=text))
            | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
        ):
            return text
    return ""


def check_complete(response: ModelResponse, message: Message) -> None:
    if response.finish_reason == "content_filter":
        raise CodedError("MODEL_REFUSED", "The model's provider withheld the response.")
    # pydantic-ai takes a stream that closes early for a finished one, and makes up its reason.
    if "finish_reason" not in (response.provider_details or {}):
        raise _Incomplete("broke off its response.")
    if not (message.content or message.tool_calls):
        raise _Incomplete("sent an empty response.")


def _may_pass(error: Exception) -> bool:
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return True
    if isinstance(error, exceptions.ModelQuotaExceededError | exceptions.ModelRequestRejectedError):
        return False
    status = getattr(error, "status_code", 500)
    return status >= 500 or status in _PASSING_STATUSES
