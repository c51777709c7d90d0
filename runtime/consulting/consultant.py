"""Asks a model for JSON on behalf of a job. Slow to import."""

import asyncio
import json
import re
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import InstructionPart, ModelRequest, ModelResponse, UserPromptPart
from pydantic_ai.models import ModelRequestParameters

from graph_kernels.errors import CodedError
from runtime.agents import model_step
from runtime.agents.model_messages import from_model
from runtime.agents.window import BYTES_A_TOKEN
from runtime.consulting.choice import model_of
from runtime.registry.models import Models
from runtime.store import ledger
from runtime.telemetry import span
from runtime.tools.context import Context

Answer = TypeVar("Answer")

_ATTEMPTS = 2
# The rest of the context is left for the response.
_SHARE_FOR_PROMPT = 0.6
_MOST_OPENINGS = 20


class Unusable(Exception):
    """The server answered, but not with what was asked for."""


class Overlong(Unusable):
    pass


class Consultant:
    def __init__(self, context: Context, tool: str) -> None:
        self._database, self._session, self._tool = context.assets.database, context.assets.session, tool
        with self._database.transaction(writes=False) as connection:
            self._resolved = model_of(connection, context.settings, self._session)
        self._models = Models(context.settings)
        self.model_name = self._resolved.profile.model
        self.prompt_bytes = int(self._resolved.profile.context_tokens * _SHARE_FOR_PROMPT) * BYTES_A_TOKEN
        self.tokens = 0

    async def aclose(self) -> None:
        await self._models.close()

    async def ask(self, instructions: str, prompt: str, read: Callable[[Any], Answer]) -> Answer:
        """`read` takes the reply's JSON. If it raises a ValueError, the model hears why and tries again."""
        problem = ""
        for _ in range(_ATTEMPTS):
            reminder = problem and f"\n\nYour last reply was unusable ({problem}). Reply with the JSON alone."
            reply = await self._reply(instructions + reminder, prompt)
            try:
                return read(_json_in(reply))
            except ValueError as error:
                problem = explained(error)
        raise Unusable(problem)

    async def _reply(self, instructions: str, prompt: str) -> str:
        for tries in count(1):
            try:
                response = await self._request(instructions, prompt)
                message = from_model(response, "", response.text or "")
                if response.finish_reason == "length":
                    raise Overlong("it was cut off at the model's limit of output tokens")
                model_step.check_complete(response, message)
                break
            except model_step.PASSING as error:
                cause = model_step.cause_of(error, self._models, self._resolved)
                await asyncio.sleep(model_step.pause_after(error, tries, cause))
        return message.content

    async def _request(self, instructions: str, prompt: str) -> ModelResponse:
        model = await self._models.open(self._session.scope, self._resolved)
        parameters = ModelRequestParameters(instruction_parts=[InstructionPart(instructions)])
        messages = [ModelRequest([UserPromptPart(prompt)])]
        with span("chat", None, **{"gen_ai.operation.name": "chat"}):
            async with model_request_stream(model, messages, model_request_parameters=parameters) as events:
                async for _ in events:
                    pass
        response = events.get()
        # Recorded now and not with the job's commit, since a job that fails or is cancelled has spent them.
        spent = ledger.Usage(model_tokens=response.usage.input_tokens + response.usage.output_tokens)
        detail = {"session_id": self._session.id, "tool": self._tool, "model": self.model_name}
        await self._database.write(ledger.record, self._session.scope, "model_request", spent, **detail)
        self.tokens += spent.model_tokens
        return response


def explained(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'the reply'}: {first['msg']}"[:200]
    return str(error)[:200]


def failure(problem: Unusable, way_out: str) -> CodedError:
    return CodedError("MODEL_FAILED", f"The model's reply was unusable: {problem}. {way_out}")


def _json_in(reply: str) -> Any:
    """The longest value, since models put fences and remarks around it."""
    text, values, end = reply.rpartition("</think>")[2], {}, 0
    for _, opening in zip(range(_MOST_OPENINGS), re.finditer(r"(?m)^\s*\[|\{", text), strict=False):
        if opening.start() >= end:
            try:
                value, end = json.JSONDecoder(strict=False).raw_decode(text, opening.end() - 1)
                values[end - opening.start()] = value
            except (ValueError, RecursionError):
                continue
    if not values:
        raise ValueError("it holds no JSON")
    # An escape can spell half of a surrogate pair, which cannot be stored.
    return json.loads(json.dumps(values[max(values)], ensure_ascii=False).encode(errors="replace"))
