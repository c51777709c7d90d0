"""The readers' own tests stream every file too. These are about blocks' edges, memory and the tool."""

import gzip
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.formats import interning, source
from graph_kernels.formats.load import read_graph
from graph_kernels.formats.options import ReadOptions
from graph_kernels.formats.scratch import Scratch
from runtime.config import Settings
from runtime.tools import loading
from tests.support.graphs import contents
from tests.support.planted import Planted

CASES = sorted((Path(__file__).parents[1] / "cases").glob("*/expect.json"))
AWKWARD = [
    'source,target,note\r\na,"b\r\n\r\nc","""x""\n"\r\n# aside\r\n"d\n","e\n",y\r\n,f,z\r\na,f,\r\n',
    "% sym unweighted\r1 2\r2 1\r\r2 3\r3 2",
    "source,target\na,b\nb,c\nsource,target\nc,d\n",
    'source,target\na,b\nb,c\nc,"d\ne,f\ng,h\n',
    "source,target\na,b\nb,c\nc,d\n\nd,e,f,g\n",
    *(
        "source;target;weight;other\n" + "".join(f"a;b;{cell};{cell}\n" for cell in cells.split())
        for cells in (
            "1,500 2 3 4,5",
            "1,500 2 3 4",
            "1,5 2 3,5 4.5",
            "1,500 2 3 x",
            "$1 2 $3 4",
            "1 2 3 1e999",
        )
    ),
    *(
        "source,target,when\n" + "".join(f"a,b,{cell}\n" for cell in cells.split())
        for cells in (
            "01/02/2024 02/02/2024 03/02/2024 13/02/2024",
            "01/02/2024 02/02/2024 03/02/2024",
            "13/02/2024 02/02/2024 02/13/2024",
            "13/02/2024 02/02/2024 01/02/24",
            "2024-01-01 NA 2024-01-02T10:00",
            "1 2 3 007",
        )
    ),
]


def outcome(path, scratch=None):
    try:
        graph, reading = read_graph(path, path.name, ReadOptions(), scratch=scratch)
    except CodedError as error:
        return error.code, error.message
    return contents(graph), reading


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.parent.name)
def test_both_tools_make_the_same_graph(bench, case):
    expected = json.loads(case.read_bytes())
    name = bench.upload(expected["file"], (case.parent / expected["file"]).read_bytes())
    loaded, prepared = (
        bench.call(tool, filename=name, **expected.get("load", {}))
        for tool in ("load_graph_from_upload", "prepare_large_graph")
    )
    assert (prepared["graph_version"], prepared["num_edges"]) == (2, expected["edges"])
    assert prepared["reading"] == loaded["reading"]
    first, second = (bench.graphs.open("session", v.snapshot_id) for v in bench.manifest.versions.values())
    assert contents(first) | {"lineage": ""} == contents(second) | {"lineage": ""}


@pytest.mark.parametrize("text", AWKWARD)
def test_a_block_may_end_anywhere(tmp_path, text):
    (path := tmp_path / "edges.csv").write_bytes(text.encode())
    expected = outcome(path)
    for size in range(1, len(text), 1 if '"' in text or "\r" in text else 40):
        assert outcome(path, Scratch(tmp_path, 0, size, 1 + size % 3)) == expected, size


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "parquet", "npz"])
def test_the_edges_never_lie_in_memory(tmp_path, ending, monkeypatch):
    monkeypatch.setattr(interning, "_MOST_SLOTS_IN_MEMORY", 1024)
    table = pa.concat_tables(Planted(400_000).tables())
    path = tmp_path / f"edges.{ending}"
    if ending == "npz":
        np.savez(path, edge_index=np.array(table.columns, np.uint32), edge_weight=np.ones(len(table)))
    else:
        table = table.append_column("weight", pa.array(np.arange(len(table)) / 8))
        table = table.append_column("note", table["source"].cast(pa.string()).cast(pa.binary()))
        if ending == "parquet":
            pyarrow.parquet.write_table(table, path, row_group_size=50_000)
        else:
            pyarrow.csv.write_csv(table, path)
            path.write_bytes(gzip.compress(path.read_bytes(), 1) if "gz" in ending else path.read_bytes())
    expected = outcome(path)
    before = pa.total_allocated_bytes()
    tracemalloc.start()
    graph, reading = read_graph(path, path.name, ReadOptions(), scratch=Scratch(tmp_path, 0, 2**18, 2**14))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept + pa.total_allocated_bytes() - before < 2 * len(table)
    assert (contents(graph), reading) == expected
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_too_large_for_memory_is_streamed_by_itself(bench, monkeypatch):
    name = bench.upload("edges.csv", "source,target\n" + "a,b\n" * 100)
    assert "quality" not in bench.call("load_graph_from_upload", filename=name)
    bench.settings = Settings(job_memory_bytes=1000)
    assert bench.call("load_graph_from_upload", filename=name)["quality"]["parallel_edges"] == 99
    bench.settings = None
    monkeypatch.setattr(loading, "STREAMED_ABOVE_BYTES", 100)
    assert bench.call("load_graph_from_upload", filename=name, append=True)["num_edges"] == 200
    assert [row["graph_version"] for row in bench.call("list_large_graph_versions")["rows"]] == [2, 3]


def test_a_packed_file_may_grow_only_in_proportion(bench, monkeypatch):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(loading, "MAX_CELLS", 1000)
    bench.upload("real.gz", gzip.compress(b"".join(b"%d %d\n" % (n, n * n) for n in range(5000))))
    assert bench.call("load_graph_from_upload", filename="real.gz")["quality"]["self_loops"] == 2
    bench.upload("bomb.gz", gzip.compress(b"1 2\n" * 500_000))
    with pytest.raises(CodedError, match="unpacked bytes"):
        bench.call("prepare_large_graph", filename="bomb.gz")


@pytest.mark.parametrize(("directed", "parallel_edges"), [(True, 2), (False, 3)])
def test_the_quality_summary(bench, directed, parallel_edges):
    bench.upload("e.csv", "source,target,weight\n# aside\na,b,-1\na,b,0\nb,a,2\nc,c,1\nc,c,7\n,c,1\n")
    bench.upload("n.csv", "id\na\nb\nc\nalone\n")
    reply = bench.call(
        "prepare_large_graph", filename="e.csv", nodes_filename="n.csv", directed=directed, partitions=3
    )
    assert reply["quality"].pop("skipped_rows") == 1
    assert reply["quality"] == {
        "self_loops": 2,
        "parallel_edges": parallel_edges,
        "isolated_nodes": 1,
        "max_degree": 4,
        "negative_weights": 1,
        "zero_weights": 1,
        "min_weight": -1,
        "max_weight": 7,
    }
    artifact = bench.call("get_large_graph_artifact", graph_version=1)
    assert (artifact["summary"]["quality"], artifact["summary"]["partitions"]) == (reply["quality"], 3)
    assert json.loads(bench.artifact_path(artifact["artifact_id"]).read_bytes()) == artifact["summary"]
