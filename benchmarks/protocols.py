"""What MCP and A2A add to a call, and how soon the stdio bridge answers."""

import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
import orjson

from benchmarks.clients import Connection, with_clients
from benchmarks.serving import rmat_npz
from tests.support.server import GRAPHRAY, Server, free_ports

_ROUNDS = 100
_REVISION = "2026-07-28"
_META = {
    "io.modelcontextprotocol/protocolVersion": _REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_CALLS = {
    "A look-up": lambda: ("get_node_info", {"node": "0"}),
    "A stored analysis": lambda: ("node_centrality", {"method": "degree"}),
    "A new analysis": lambda: ("node_centrality", {"damping": np.random.default_rng().uniform(0.5, 0.6)}),
    "A load": lambda: ("load_graph", {"edge_text": "a b\nb c"}),
}


def _rpc(method, params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def _ways(session_id):
    """By name: the headers, and a function that calls a tool and returns its reply."""

    def mcp(**more):
        async def call(connection, tool, arguments):
            params = {"name": tool, "arguments": {"session_id": session_id, **arguments}, **more}
            answer = await connection.post("/mcp", _rpc("tools/call", params), f"Mcp-Name: {tool}\r\n")
            return answer["result"]["structuredContent"]

        return call

    async def a2a(connection, tool, arguments):
        parts = [{"data": {"calls": [{"tool": tool, "arguments": arguments}]}}]
        message = {
            "messageId": uuid.uuid4().hex,
            "contextId": session_id,
            "role": "ROLE_USER",
            "parts": parts,
        }
        answer = await connection.post("/a2a/direct", _rpc("SendMessage", {"message": message}))
        return answer["result"]["task"]["artifacts"][0]["parts"][0]["data"]

    return {
        "HTTP": ("", lambda connection, tool, arguments: connection.call(session_id, tool, **arguments)),
        f"MCP {_REVISION}": (
            f"MCP-Protocol-Version: {_REVISION}\r\nMcp-Method: tools/call\r\n",
            mcp(_meta=_META),
        ),
        "MCP 2025-11-25": ("MCP-Protocol-Version: 2025-11-25\r\n", mcp()),
        "A2A": ("A2A-Version: 1.0\r\n", a2a),
    }


def _medians(server, ways, next_call):
    async def take_turns(connection: Connection, _):
        taken = {name: [] for name in ways}
        for _ in range(_ROUNDS):
            for name, (headers, call) in ways.items():
                connection.headers = f"Content-Type: application/json\r\nAccept: */*\r\n{headers}"
                asked, started = next_call(), time.perf_counter()
                assert (await call(connection, *asked))["success"]
                taken[name].append((time.perf_counter() - started) * 1000)
        return [np.median(times) for times in taken.values()]

    return with_clients(server.port, server.admin.key, 1, take_turns)[0]


def _first_answer_seconds(method):
    """From starting the bridge, with no server running."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        command = ["env", f"GRAPHRAY_PORT={free_ports(1)}", GRAPHRAY, "mcp", "--data-dir", folder]
        started = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bridge:
            bridge.stdin.write(orjson.dumps(_rpc(method, {"_meta": _META})) + b"\n")
            bridge.stdin.flush()
            assert "result" in orjson.loads(bridge.stdout.readline())
            return time.perf_counter() - started


def run():
    for method in ("server/discover", "tools/list"):
        seconds = np.median([_first_answer_seconds(method) for _ in range(3)])
        print(f"The bridge answers `{method}`, as its first request, in {seconds:.2f} s.")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        session = server.admin.new_session()
        session.load_file("graph.npz", rmat_npz(10))
        server.wait_until_idle()
        ways = _ways(session.id)
        print(f"\n| Median, ms | {' | '.join(ways)} |\n|---|{'--:|' * len(ways)}")
        for name, next_call in _CALLS.items():
            print(f"| {name} | {' | '.join(f'{ms:.1f}' for ms in _medians(server, ways, next_call))} |")
