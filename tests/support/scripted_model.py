"""An OpenAI-compatible chat server on loopback, which answers as a test has told it to."""

import asyncio
import json
import threading
import uuid
from collections import deque
from typing import NamedTuple

# The connection breaks in the middle of the body.
CUT = object()
# The body ends properly, but before the response has.
CLOSE = object()
# The model has reached its limit of output tokens.
TOO_LONG = object()


class Call(NamedTuple):
    name: str
    arguments: dict | str = {}  # noqa: RUF012
    id: str | None = None


class Status(NamedTuple):
    code: int
    message: str = "scripted failure"
    error_code: str | None = None
    retry_after: float | None = None


class ScriptedModel:
    """A response is a list of: text, a `Call`, seconds to pause, a function that gives text, a
    `threading.Event` to wait for, `CUT`, `CLOSE` or `TOO_LONG`. Or it is a `Status`, or a function from
    the request to either.
    """

    def __init__(self, otherwise=None):
        """`otherwise(request)` gives the response to a prompt that has no script."""
        self.requests = {}
        self.hung_up = set()
        self._scripts = {}
        self._otherwise = otherwise or (lambda request: Status(400, "no script"))

    def script(self, *responses, prompt=None):
        """Returns the prompt that gets these responses in turn. The last one is repeated."""
        prompt = prompt or f"prompt {uuid.uuid4().hex}"
        self._scripts[prompt] = deque(responses)
        return prompt

    def __enter__(self):
        started = threading.Event()

        async def serve():
            self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
            server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=2048)
            self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
            started.set()
            await self._stop.wait()
            server.close()

        self._thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, reader, writer):
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            headers = dict(line.lower().split(": ", 1) for line in head.split("\r\n")[1:] if line)
            request = json.loads(await reader.readexactly(int(headers["content-length"])))
            prompt = [message for message in request["messages"] if message["role"] == "user"][-1]["content"]
            self.requests.setdefault(prompt, []).append(request | {"headers": headers})
            script = self._scripts.get(prompt) or [self._otherwise(request)]
            response = script.popleft() if len(script) > 1 else script[0]
            response = response(request) if callable(response) else response
            if isinstance(response, Status):
                _refuse(writer, response)
            else:
                await self._stream(reader, writer, prompt, response)
            await writer.drain()
        except (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    async def _stream(self, reader, writer, prompt, response):
        def write(text):
            writer.write(b"%x\r\n%s\r\n" % (len(text), text.encode()))

        def send(delta, finish_reason=None, **fields):
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            chunk = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
            write(f"data: {json.dumps({**chunk, 'choices': [choice], **fields})}\n\n")

        writer.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
            b"Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
        )
        calls = 0
        for piece in response:
            if piece is CUT:
                return None
            if piece is CLOSE:
                return write("")
            if piece is TOO_LONG:
                break
            if isinstance(piece, Call):
                text = piece.arguments if isinstance(piece.arguments, str) else json.dumps(piece.arguments)
                start = {"id": piece.id or f"call_{uuid.uuid4().hex}", "type": "function"}
                send({"tool_calls": [{"index": calls, **start, "function": {"name": piece.name}}]})
                for half in (text[:5], text[5:]):
                    send({"tool_calls": [{"index": calls, "function": {"arguments": half}}]})
                calls += 1
            elif isinstance(piece, threading.Event):
                while not piece.is_set():
                    if reader.at_eof() or reader.exception():
                        return self.hung_up.add(prompt)
                    await asyncio.sleep(0.005)
            elif isinstance(piece, float):
                await asyncio.sleep(piece)
            else:
                send({"role": "assistant", "content": piece() if callable(piece) else piece})
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        send({}, "length" if TOO_LONG in response else "tool_calls" if calls else "stop", usage=usage)
        write("data: [DONE]\n\n")
        return write("")


def _refuse(writer, status):
    body = json.dumps({"error": {"message": status.message, "code": status.error_code}})
    retry = f"Retry-After: {status.retry_after}\r\n" if status.retry_after else ""
    writer.write(
        f"HTTP/1.1 {status.code} Scripted\r\nContent-Type: application/json\r\nConnection: close\r\n"
        f"{retry}Content-Length: {len(body)}\r\n\r\n{body}".encode()
    )
