"""The workspace and its sandbox, which is shown only files and servers that these tests make."""

import base64
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from graph_kernels.errors import CodedError
from runtime.ids import new_token
from runtime.jobs.ports import WorkerLost
from runtime.store import artifacts
from runtime.tools.catalog import CATALOG, listed
from runtime.workspace import archive, sandbox
from tests.support.api import refusal
from tests.support.loopback import Recorder
from tests.support.server import eventually, is_alive
from tests.support.tools import Bench
from tests.support.web import web_client

pytestmark = pytest.mark.anyio

needs_sandbox = pytest.mark.skipif(bool(why := sandbox.unavailable_because()), reason=str(why))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def paths(bench):
    return [row["path"] for row in bench.call("workspace_list")["rows"]]


async def test_files_outlive_the_sessions_owner_and_are_published_as_they_were(session):
    files = {
        "notes": ("é".encode() * 3, "text/plain"),
        "out/data.json": (b'{"a": 1}', "application/json"),
        "raw": (bytes(range(256)), "application/octet-stream"),
    }
    for path, (content, _) in files.items():
        await session.ask("workspace_write", path=path, content="replaced")
        await session.ask("workspace_write", path=path, content_base64=base64.b64encode(content).decode())
    assert session.blob_kinds() == ["workspace"]
    await session.live.close()
    for path, expected in files.items():
        published = await session.ask("workspace_publish", path=f"/workspace/{path}")
        await session.ask("workspace_write", path=path, content="later")
        artifact = session.store.run(artifacts.get, session.key, published["artifact_id"])
        assert (
            session.store.blobs.path(session.key.id, artifact.blob).read_bytes(),
            artifact.media_type,
        ) == expected


async def test_only_agents_have_these_tools(session, monkeypatch):
    client = web_client(session)
    assert "workspace" not in (await client.get("/tools")).text
    response = await client.post(f"/sessions/{session.key.id}/tools/workspace_list")
    assert refusal(response) == (404, "TOOL_NOT_FOUND")
    monkeypatch.setattr(sandbox, "unavailable_because", lambda: "absent")
    names = {tool.name for tool in listed(CATALOG, for_agent=True)}
    assert names & {"workspace_list", "run_command"} == {"workspace_list"}


def test_pages_join_to_the_whole_text(bench):
    text = "aé€😀" * 2000 + "z"
    bench.call("workspace_write", path="t", content="x" + text)
    pages = [{"content": "", "next_offset": 1}]
    while pages[-1]["next_offset"]:
        pages.append(bench.call("workspace_read", path="t", offset=pages[-1]["next_offset"]))
    assert ("".join(page["content"] for page in pages), len(pages)) == (text, 5)
    assert bench.call("workspace_read", path="t", offset=2**50)["content"] == ""


def test_uploads_and_results_can_be_copied_in(bench):
    bench.call("upload_file", filename="e.csv", content="source,target\na,b\n")
    bench.call("load_graph_from_upload", filename="e.csv", directed=False)
    bench.call("workspace_write", path="e", from_upload="e.csv")
    bench.call("workspace_write", path="r", from_result=bench.call("node_centrality")["result_id"])
    assert bench.call("workspace_read", path="e")["content"] == "source,target\na,b\n"
    assert len(bench.call("workspace_read", path="r")["content"].splitlines()) == 3


def test_a_bad_path_or_too_much_changes_nothing(bench, monkeypatch):
    bench.call("workspace_write", path="a/b", content="1")
    for path in ("", ".", "../x", "a/../../x", "/x", "x\0", "a", "a/b/c", "é" * 200):
        with pytest.raises(CodedError, match=r"path|in the way"):
            bench.call("workspace_write", path=path, content="1")
    monkeypatch.setattr(archive, "MAX_BYTES", 10)
    with pytest.raises(CodedError, match="at most"):
        bench.call("workspace_write", path="c", content="x" * 10)
    assert paths(bench) == ["a/b"]


@needs_sandbox
def test_a_command_works_on_the_workspace(bench):
    bench.call("workspace_write", path="in/é.txt", content="b\na\n")
    script = "mkdir empty; printf '#!/bin/sh\\nsort in/é.txt' > s; chmod +x s; echo out; echo err >&2; exit 3"
    ran = bench.call("run_command", command=script)
    assert (ran["exit_code"], ran["stdout"], ran["stderr"], ran["timed_out"]) == (3, "out\n", "err\n", False)
    bench.call("workspace_write", path="other", content="")
    ran = bench.call("run_command", command="./s > empty/sorted; rm -r in other; seq 100000")
    assert (ran["stdout"][:4], ran["stdout"][-7:], len(ran["stdout"]) < 4000) == ("1\n2\n", "100000\n", True)
    assert (paths(bench), bench.call("workspace_read", path="empty/sorted")["content"]) == (
        ["empty/sorted", "s"],
        "a\nb\n",
    )


@needs_sandbox
def test_a_command_sees_no_file_variable_or_server_of_the_host(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("MARKER", "hush")
    (outside := tmp_path / "outside").write_text("hush")
    with Recorder() as server:
        script = f"""cat {outside}; env; test -e {tmp_path} && echo hush; ln -s {outside} link
            for folder in / /usr /dev; do test -w $folder && echo hush; done
            echo > /dev/tcp/127.0.0.1/{server.server_port} && echo hush"""
        ran = bench.call("run_command", command=script)
    assert ("hush" in ran["stdout"], "PATH=" in ran["stdout"], "refused" in ran["stderr"]) == (
        False,
        True,
        True,
    )
    for tool in ("workspace_read", "workspace_publish"):
        with pytest.raises(CodedError, match="no file 'link'"):
            bench.call(tool, path="link")


@needs_sandbox
def test_a_command_is_held_to_its_limits(bench, monkeypatch):
    ran = bench.call("run_command", command="ulimit -u -d; sleep 100 & touch kept")
    assert [int(line.split()[-1]) for line in ran["stdout"].splitlines()] == [sandbox.MAX_PROCESSES, 2**20]
    assert bench.call("run_command", command="sleep 100", timeout_seconds=0.1)["timed_out"]
    assert "No space left" in bench.call("run_command", command="fallocate -l 1G big; rm big")["stderr"]
    for command in ("truncate -s 1T holes", f"seq {archive.MAX_ENTRIES} | xargs touch"):
        with pytest.raises(CodedError, match="at most"):
            bench.call("run_command", command=command)
    monkeypatch.setattr(sandbox, "MEMORY_BYTES", 16 * 2**20)
    with pytest.raises(CodedError, match="of memory"):
        bench.call("run_command", command="for i in {1..40}; do sleep 100 & done; wait")
    assert paths(bench) == ["kept"]


@needs_sandbox
def test_a_command_dies_with_its_worker():
    command = f"setsid sleep 1000 & exec -a {(title := new_token())} sleep 1000"
    code = f"from runtime.workspace.sandbox import *; run({command!r}, 1000, None, None, None)"
    worker = psutil.Popen(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], stdin=subprocess.DEVNULL
    )
    try:
        eventually(lambda: any(child.cmdline()[:1] == [title] for child in worker.children(recursive=True)))
        family = worker.children(recursive=True)
    finally:
        worker.kill()
        worker.wait()
    eventually(lambda: not any(map(is_alive, family)))


@needs_sandbox
@pytest.mark.parametrize("lost", ["worker", "owner"])
async def test_an_interrupted_command_is_never_run_again(session, lost):
    if lost == "worker":
        session.workers.faults.append(WorkerLost())
        job_id = await session.start("run_command", command="touch made")
    else:
        job_id = await session.hold_in_worker("run_command", command="touch made")
        await session.live.close()
        session.workers.may_return.set()
        await session.adopt()
    assert (await session.job(job_id))["status"] == "failed"
    assert (await session.ask("get_job_result", job_id=job_id))["code"] == "OUTCOME_UNKNOWN"
    assert len(session.workers.staged) == 1
    assert (await session.ask("workspace_list"))["rows"] == []
