"""What the runtime adds to a model's tokens, and 500 turns streaming at once."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.clients import with_clients
from tests.support.scripted_model import ScriptedModel
from tests.support.server import Server

_TOKENS = 100
_GAP_SECONDS = 0.05


def _stamp():
    """Each token is the time at which the model sent it, on a clock that all processes share."""
    return f"{time.perf_counter():.6f} "


async def _turn(connection, session_id, tokens):
    """Seconds until the first token, and each token's delay. Nothing may be lost, repeated or reordered."""
    began, first, delays, text, seqs = time.perf_counter(), None, [], "", []
    async for kind, data in connection.stream(f"/sessions/{session_id}/messages", {"content": str(tokens)}):
        seqs.append(data["seq"])
        if kind == "token":
            now = time.perf_counter()
            first = first or now - began
            delays += [now - float(sent) for sent in data["content"].split()]
            text += data["content"]
    assert (kind, data["content"], len(delays)) == ("done", text, tokens), data
    assert seqs == list(range(seqs[0], seqs[-1] + 1))
    return first, delays


def _row(measure, seconds):
    median, worst = np.percentile(seconds, [50, 99]) * 1000
    print(f"| {measure} | {median:,.0f} / {worst:,.0f} |", flush=True)


def run(turns=500):
    def respond(request):
        return [_stamp, _GAP_SECONDS] * int(request["messages"][-1]["content"])

    async def alone(connection, _):
        session_id = (await connection.post("/sessions"))["session_id"]
        return [await _turn(connection, session_id, 5) for _ in range(55)][5:]

    async def new_session(connection, _):
        return (await connection.post("/sessions"))["session_id"]

    print("| Measure | Median / p99, ms |\n|---|--:|")
    with (
        ScriptedModel(respond) as model,
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), model="openai:scripted", model_base_url=model.url) as server,
    ):
        server.wait_until_idle()
        port, key = server.port, server.admin.key
        (taken,) = with_clients(port, key, 1, alone)
        _row("One turn at a time: from sending the message to the first token", [first for first, _ in taken])
        _row("One turn at a time: delay of each later token", [d for _, delays in taken for d in delays[1:]])

        session_ids = with_clients(port, key, turns, new_session)
        began = time.perf_counter()
        taken = with_clients(port, key, turns, lambda link, number: _turn(link, session_ids[number], _TOKENS))
        whole = (
            f"{turns} turns of {_TOKENS} tokens at once, none lost, in {time.perf_counter() - began:.0f} s"
        )
        _row(f"{whole}: first token", [first for first, _ in taken])
        _row("The same: delay of each later token", [d for _, delays in taken for d in delays[1:]])
