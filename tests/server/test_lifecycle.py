"""Starting and stopping. The tests that need their own settings share as few starts as they can."""

import io
import ipaddress
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import psutil
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.api import ok, refusal
from tests.support.server import GRAPHRAY, Server, eventually, free_ports, is_alive


def refused_start(*flags):
    finished = subprocess.run([GRAPHRAY, "serve", *flags], capture_output=True, text=True, timeout=60)
    assert (finished.returncode, len(finished.stderr.splitlines())) == (1, 1), finished.stderr
    return finished.stderr


def is_loopback(address):
    parsed = ipaddress.ip_address(address)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


def test_a_taken_port_or_folder_gets_a_clear_message(server, tmp_path):
    assert f"port {server.port}" in refused_start(f"--port={server.port}", f"--data-dir={tmp_path}")
    assert "already using" in refused_start(f"--port={free_ports(1)}", f"--data-dir={server.data_dir}")
    ok(server.admin.get("/ready"))


def test_importing_the_package_loads_no_ray():
    code = "import sys, graphray.cli; print(sorted({'ray', 'numba', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_server_touches_only_loopback_ignores_the_users_modules_and_leaves_no_process(tmp_path):
    (tmp_path / "runtime.py").write_text("raise SystemExit('the wrong runtime')")
    (tmp_path / "actors").mkdir()
    (tmp_path / "actors" / "__init__.py").write_text("raise SystemExit('the wrong actors')")
    for name in ("cache", "ray"):
        (tmp_path / "data" / name / "mine").mkdir(parents=True)
    calls = tmp_path / "calls.txt"
    strace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,bind,sendto,sendmmsg",
        "-s",
        "0",
        "-o",
        str(calls),
    ]
    with Server(tmp_path, wrapper=strace) as server:
        assert server.admin.new_session("a b").call("node_centrality")["total"] == 2
        processes = server.processes()
        listeners = {
            connection.laddr
            for process in processes
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN or connection.type == socket.SOCK_DGRAM
        }
        (launcher,) = server.process.children()
        launcher.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0
    assert ("127.0.0.1", server.port) in listeners
    assert [address for address in listeners if not is_loopback(address.ip)] == []
    named = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls.read_text()))
    assert named
    assert [address for address in named if not is_loopback(address)] == []
    assert [process for process in processes if is_alive(process)] == []
    assert not (server.data_dir / "graphray-ray").is_symlink()
    assert len(list(server.data_dir.glob("*/mine"))) == 2


@pytest.fixture
def collector():
    """An OTLP endpoint on loopback, and the spans that it has received."""
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(
                self.rfile.read(int(self.headers["content-length"]))
            )
            spans.extend(
                span
                for resource in request.resource_spans
                for scope in resource.scope_spans
                for span in scope.spans
            )
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as endpoint:
        threading.Thread(target=endpoint.serve_forever).start()
        yield f"http://127.0.0.1:{endpoint.server_port}", spans
        endpoint.shutdown()


@pytest.mark.long
def test_traces_memory_limits_idle_sessions_and_sigterm(tmp_path, collector):
    endpoint, spans = collector
    with Server(
        tmp_path, otlp_endpoint=endpoint, job_memory_bytes=300 * 2**20, session_idle_seconds=1
    ) as server:
        session, trace_id = server.admin.new_session("a b"), "12" * 16
        session.call("node_centrality", {"traceparent": f"00-{trace_id}-{'34' * 8}-01"})

        def trace():
            return {span.name.rpartition("/")[2]: span for span in spans if span.trace_id.hex() == trace_id}

        eventually(lambda: len(trace()) == 3)
        request, job, task = (trace()[f"{kind}node_centrality"] for kind in ("", "job ", "task "))
        assert (job.parent_span_id, task.parent_span_id) == (request.span_id, job.span_id)

        def load(filename, content):
            ok(server.admin.put(f"{session.path}/files/{filename}", content=content))
            return session.post("load_graph_from_upload", filename=filename)

        estimated = load("large.csv.gz", bytes(10 * 2**20))
        assert (refusal(estimated), "300 MiB" in estimated.text) == ((413, "INSUFFICIENT_MEMORY"), True)
        assert refusal(load("small.npz", npz_of_isolated_nodes(2**26))) == (413, "OUT_OF_MEMORY")

        eventually(lambda: 'graphray_session_actors{state="bound"} 0' in server.admin.get("/metrics").text)
        assert session.call("graph_connectivity")["total"] == 2
        processes = server.processes()
        assert server.stop(signal.SIGTERM) == 0
        assert [process for process in processes if is_alive(process)] == []


def npz_of_isolated_nodes(count):
    np.savez(file := io.BytesIO(), edge_index=np.zeros((2, 1), int), num_nodes=count)
    return file.getvalue()


@pytest.mark.long
def test_on_postgresql_a_server_restarts_after_its_launcher_is_killed(tmp_path, postgres_url):
    with Server(tmp_path, database_url=postgres_url) as server:
        with server.admin.as_user("tenant") as api:
            session = api.new_session("a b\nb c")
            ranks = session.call("node_centrality")
            processes = server.processes()
            server.stop(signal.SIGKILL)
            server.start()
            eventually(lambda: not any(map(is_alive, processes)))
            assert session.call("node_centrality")["result_id"] == ranks["result_id"]
        assert ok(server.admin.get("/tenants/tenant"))["usage"]["stored_bytes"] > 0
        ok(server.admin.delete("/tenants/tenant"))
        assert not (server.data_dir / "graphray.db").exists()
