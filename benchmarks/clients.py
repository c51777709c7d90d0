"""A lean HTTP client for loopback, since the load shares the server's cores."""

import asyncio
import re
import time

import numpy as np
import orjson
import uvloop


class Connection:
    def __init__(self, port, key=""):
        self._port = port
        self._signed_in = f"Host: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
        self.headers = "Cache-Control: no-cache\r\n"

    async def __aenter__(self):
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        return self

    async def __aexit__(self, *_):
        self._writer.close()

    async def _send(self, path, fields, headers=""):
        body = orjson.dumps(fields or {})
        headers += self._signed_in + self.headers
        self._writer.write(
            f"POST {path} HTTP/1.1\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body
        )
        return (await self._reader.readuntil(b"\r\n\r\n")).lower()

    async def stream(self, path, fields):
        """Server-sent events, as (type, data). The server sends whole events in each chunk."""
        head = await self._send(path, fields)
        assert head.split()[1] == b"200", head
        while size := int(await self._reader.readline(), 16):
            for kind, data in re.findall(
                rb"event: (.*)\ndata: (.*)", await self._reader.readexactly(size + 2)
            ):
                yield kind.decode(), orjson.loads(data)
        await self._reader.readline()

    async def post(self, path, fields=None, headers=""):
        head = await self._send(path, fields, headers)
        answer = await self._reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        if head.split()[1] not in (b"200", b"201"):
            raise RuntimeError(f"{path}: {answer}")
        return orjson.loads(answer)

    async def call(self, session_id, tool, **arguments):
        return await self.post(f"/sessions/{session_id}/tools/{tool}", {"arguments": arguments})


def with_clients(port, key, count, client):
    """Runs `client(connection, number)` on `count` connections at once, and returns what each returned."""

    async def one(number):
        async with Connection(port, key) as connection:
            return await client(connection, number)

    async def everyone():
        return await asyncio.gather(*map(one, range(count)))

    return uvloop.run(everyone())


def latencies(port, key, request, *, seconds, connections=1):
    """In milliseconds, of `request(connection)` repeated for a fixed time."""
    stop_at = time.perf_counter() + seconds

    async def client(connection, _):
        taken = []
        while (started := time.perf_counter()) < stop_at:
            await request(connection)
            taken.append((time.perf_counter() - started) * 1000)
        return taken

    return np.concatenate(with_clients(port, key, connections, client))
