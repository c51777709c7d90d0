"""Input just past each stated limit, and small files that unpack to far more: how soon each is refused.

A job may use 2 GiB here, and a call ten seconds. Running out of either fails the suite.
"""

import gzip
import io
import tempfile
import zipfile
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from benchmarks.timing import time_once
from tests.support.api import refusal
from tests.support.documents import docx_of, pdf_of
from tests.support.learning_data import npz_of
from tests.support.server import Server

_MEBIBYTE = 2**20
_CODES = ("LIMIT_EXCEEDED", "INVALID_ARGUMENT", "INSUFFICIENT_MEMORY", "INVALID_FILE")


def _zip_bomb(member, opening=b""):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # noqa: SIM117
        with archive.open(member, "w") as stream:
            stream.write(opening)
            for _ in range(1025):
                stream.write(bytes(_MEBIBYTE))
    return file.getvalue()


def _repeated_text():
    column = pa.DictionaryArray.from_arrays(np.zeros(4000, np.int32), ["x" * _MEBIBYTE])
    pyarrow.parquet.write_table(pa.table({"source": column, "target": column}), file := io.BytesIO())
    return file.getvalue()


def _graph_files():
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    return {
        "Unpacks past 1 GiB: gzip": ("a.csv.gz", gzip.compress(b"a,b\n" * (_MEBIBYTE // 4)) * 1025),
        "Unpacks past 1 GiB: NPZ": ("a.npz", _zip_bomb("edge_index.npy", b"\x93NUMPY")),
        "Parquet whose dictionary unpacks to 8 GiB": ("a.parquet", _repeated_text()),
        "XML entities that expand a billionfold": (
            "a.graphml",
            f'<!DOCTYPE graphml [<!ENTITY e0 "x">{entities}]><graphml><node id="&e9;"/></graphml>',
        ),
        "1,025 columns": ("a.csv", ("a," * 1024 + "a\n") * 1000),
        "A million levels of JSON": ("a.json", '{"a":' * 10**6),
        "A million levels of XML": ("b.graphml", "<graphml>" + "<a>" * 10**6),
        "A million levels of GML": ("a.gml", "graph [" + " a [" * 10**6),
        "A billion unnamed nodes: NPZ": ("b.npz", npz_of({"edge_index": [[0], [1]], "num_nodes": 10**9})),
        "A billion unnamed nodes: Pajek": ("a.net", "*Vertices 1000000000\n"),
        "A billion unnamed nodes: Matrix Market": (
            "a.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n1000000000 1000000000 1\n1 2\n",
        ),
    }


def _documents():
    return {
        "A document of 17 million characters": ("a.txt", "word " * 3_400_000),
        "A PDF of 20,001 pages": ("a.pdf", pdf_of(*[["x"]] * 20_001)),
        "A DOCX of a million levels": ("a.docx", docx_of("<w:p>" * 10**6)),
    }


def _requests(session):
    post, path = session.api.post, session.path
    return {
        "Typed text of 5 million characters": partial(
            session.post, "load_graph", edge_text="a b\n" * 1_250_000
        ),
        "A JSON body of 33 MiB": partial(session.post, "load_graph", edge_text="x" * 33 * _MEBIBYTE),
        "200,001 values in a body": partial(session.post, "node_centrality", nodes=["a"] * 200_001),
        "101 calls in a batch": partial(post, f"{path}/batch", json={"calls": [{"tool": "list_jobs"}] * 101}),
        "Metadata of 65 KiB": partial(post, "/sessions", json={"metadata": {"a": "x" * 65 * 1024}}),
        "A message of 8,000,001 characters": partial(
            post, f"{path}/messages", json={"content": "x" * 8_000_001}
        ),
        "A query of 100 million rows": partial(session.post, "query_graph", sql="FROM range(100000000)"),
    }


def run():
    print("| Input | Refused as | After, ms |\n|---|---|--:|")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, job_memory_bytes=2 * 2**30, call_deadline_seconds=10) as server,
    ):
        server.wait_until_idle()
        session = server.admin.new_session("a b")
        asks = _requests(session)
        for tool, files in (("load_graph_from_upload", _graph_files()), ("upload_document", _documents())):
            for name, (filename, content) in files.items():
                session.upload(filename, content)
                asks[name] = partial(session.post, tool, filename=filename)
        codes = set()
        for name, ask in asks.items():
            seconds, response = time_once(ask)
            codes.add(code := refusal(response)[1])
            print(f"| {name} | `{code}` | {seconds * 1000:,.0f} |", flush=True)
        assert codes <= set(_CODES)
        assert session.call("get_graph_info")["graph_version"] == 1
