"""A server's data folder: backed up and restored, and on a disk that fills."""

import errno
import itertools
import os
from pathlib import Path

import pytest

from tests.support import stored_data
from tests.support.api import ok
from tests.support.server import Server, eventually

pytestmark = pytest.mark.long

DISK_BYTES = 96 * 2**20


def test_a_backup_is_restored_at_another_path(tmp_path):
    stored_data.write_backup(tmp_path / "backup.zip")
    record = stored_data.restore(tmp_path / "backup.zip", tmp_path)
    with Server(tmp_path, **stored_data.SETTINGS) as server, server.api(record["key"]) as api:
        for (method, url, body), recorded in zip(record["questions"], record["answers"], strict=True):
            stored_data.assert_holds(
                stored_data.answer_in(api.request(method, url, json=body)), recorded, url
            )


def fill(ballast, spared_bytes):
    with ballast.open("wb", buffering=0) as file, pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):  # noqa: PT012
        while True:
            file.write(bytes(2**20))
    os.truncate(ballast, ballast.stat().st_size - spared_bytes)


def test_on_a_full_disk_a_write_is_refused_or_whole_and_its_retry_takes_effect_once(tmp_path):
    (data := tmp_path / "data").mkdir()
    small_disk = ("bwrap", "--dev-bind", "/", "/", "--size", str(DISK_BYTES), "--tmpfs", str(data))
    edges = "source,target\n" + "".join(f"node {number},node {number // 2}\n" for number in range(20_000))
    with Server(tmp_path, wrapper=small_disk, admin_key="key", embedding_provider="lexical") as server:
        ballast = Path(f"/proc/{server.process.children()[0].pid}/root{data}/ballast")
        session, refusals, keys = server.admin.new_session(), set(), map(str, itertools.count())
        session.load_file("edges.csv", edges)
        processes = server.wait_until_idle() or server.processes()
        calls = {
            "load_graph_from_upload": {"filename": "edges.csv"},
            "prepare_large_graph": {"filename": "edges.csv"},
            "community_detection": {},
            "save_as_dataset": {},
            "export_graph": {"format": "parquet"},
            "upload_document": {"filename": "notes.txt", "content": edges[:50_000]},
        }
        spares = (0, 2**15, 2**17, 2**19, 2**20)

        def ask(tool, key):
            response = session.post(tool, {"Idempotency-Key": key, "Prefer": "wait=3"}, **calls[tool])
            if response.status_code == 202:
                return session.post("get_job_result", job_id=response.json()["job_id"], wait=3)
            return response

        for spared, tool in itertools.product(spares, calls):
            fill(ballast, spared)
            if (response := ask(tool, key := next(keys))).is_error:
                refusals.add(response.json()["code"])
            ballast.unlink()
            eventually(lambda: ask(tool, key).status_code == 200)  # noqa: B023
        assert {"STORAGE_FULL"} <= refusals <= {"STORAGE_FULL", "UNAVAILABLE"}
        versions = session.call("list_graph_versions")["rows"]
        assert [row["num_edges"] for row in versions] == [20_000] * (1 + 2 * len(spares))
        assert len(ok(session.api.get(f"{session.path}/artifacts"))["artifacts"]) == 2 * len(spares)
        assert set(processes) <= set(server.processes())
