import datetime
from dataclasses import replace

import duckdb
import orjson
import pyarrow as pa
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.formats.table_writers import WRITERS
from graph_kernels.sql import engine
from runtime.tools.stored import open_result
from tests.support.graphs import path_graph
from tests.support.property_graphs import edge_rows, node_rows, property_graph
from tests.support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, property_graph())


def rows(bench, sql):
    return bench.table(bench.call("query_graph", sql=sql))


def refusal(bench, sql, **arguments):
    with pytest.raises(CodedError) as refused:
        bench.call("query_graph", sql=sql, **arguments)
    return refused.value


def test_the_tables_hold_the_graph(bench):
    assert rows(bench, "SELECT * FROM nodes") == node_rows(property_graph())
    assert (
        rows(bench, "from EDGES order by edge_id desc, 'é' || type; -- all")
        == edge_rows(property_graph())[::-1]
    )
    assert rows(bench, "SELECT * FROM edges WHERE source = 'nobody'") == []
    assert [row["column_name"] for row in rows(bench, "DESCRIBE nodes")] == ["node", "type", "age"]


def test_one_query_joins_properties_communities_and_ranks(bench):
    ranks, groups = bench.call("node_centrality"), bench.call("community_detection")
    reply = bench.call(
        "query_graph",
        sql=f"""WITH firms AS (SELECT node FROM nodes WHERE type = 'firm')
            SELECT node, value FROM firms JOIN {ranks["result_id"]} USING (node)
            JOIN {groups["result_id"]} USING (node) WHERE community = 0 ORDER BY value DESC""",
    )
    firms = {row["node"] for row in node_rows(property_graph()) if row["type"] == "firm"}
    wanted = firms & {row["node"] for row in bench.table(groups) if row["community"] == 0}
    assert reply["rows"] == [row for row in bench.table(ranks) if row["node"] in wanted] != []
    assert reply["evidence"]["exactness"] == "approximate"
    first = reply["rows"][0]
    assert bench.call("get_result", result_id=reply["result_id"], nodes=[first["node"]])["rows"] == [first]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("sum(5::BIGINT)", 5),
        ("1.1", 1.1),
        ("12345678901234567890.25", "12345678901234567890.25"),
        ("'nan'::DOUBLE", None),
        ("NULL", None),
        ("[1, 2]", [1, 2]),
        ("{'a': 1}", "{'a': 1}"),
        ("'\\xFF'::BLOB", "\\xFF"),
        ("INTERVAL 1 DAY", "1 day"),
        ("DATE '2024-05-31'", "2024-05-31"),
        ("TIMESTAMPTZ '2024-05-31 12:00:00+02'", "2024-05-31T10:00:00Z"),
    ],
)
def test_any_value_can_be_shown_sorted_and_downloaded(bench, expression, value):
    reply = bench.call("query_graph", sql=f"SELECT {expression} AS x, 1 AS X")
    assert reply["rows"] == [{"x": value, "X_2": 1}]
    assert bench.call("get_result", result_id=reply["result_id"], sort="X_2")["rows"] == reply["rows"]
    table, _ = open_result(bench.graphs.blobs, "session", reply["result_id"])
    assert all(b"".join(writer.write(table.batches(10))) for writer in WRITERS.values())


def test_a_property_yields_its_name_to_a_column_of_the_graph(tmp_path):
    day = datetime.date(2024, 5, 31)
    graph = replace(path_graph(2), edge_properties={"Source": pa.array(["web"]), "on": pa.array([day])})
    found = rows(
        Bench(tmp_path, graph), "SELECT source, property_source FROM edges WHERE \"on\" > '2024-01-01'"
    )
    assert found == [{"source": "0", "property_Source": "web"}]


def test_a_default_reply_is_small(bench):
    columns = ", ".join(f"repeat('x', 30) AS column_{number}" for number in range(300))
    assert len(orjson.dumps(bench.call("query_graph", sql=f"SELECT {columns} FROM edges"))) < 8000


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1; SELECT 2",
        "-- nothing",
        "CREATE TABLE t AS SELECT 1",
        "WITH x AS (DELETE FROM nodes RETURNING *) SELECT * FROM x",
        "COPY nodes TO '{folder}/out.csv'",
        "ATTACH '{folder}/other.db'",
        "SET memory_limit = '99GB'",
        "PRAGMA version",
        "LOAD json",
        "EXPLAIN SELECT 1",
        "SHOW ALL TABLES",
        "SELECT * FROM read_text('{folder}/private.csv')",
        "SELECT * FROM '{folder}/private.csv'",
        "SELECT * FROM glob('{folder}/*')",
        "SELECT * FROM query('SELECT 1')",
        "SELECT * FROM information_schema.tables",
        "WITH pg_settings AS (SELECT * FROM pg_settings) SELECT * FROM pg_settings",
        "SELECT 1 ORDER BY (SELECT \"CURRENT_SETTING\"('threads'))",
        "SELECT ('threads').current_setting()",
        "SELECT json_serialize_plan('SELECT 1')",
    ],
)
def test_nothing_else_can_be_read_or_written(bench, tmp_path, sql):
    (tmp_path / "private.csv").write_text("a\n1\n")
    assert refusal(bench, sql.format(folder=tmp_path)).code == "SQL_NOT_ALLOWED"


def test_none_of_the_engines_own_views_can_be_read(bench):
    with duckdb.connect() as database:
        views = database.sql("SELECT view_name FROM duckdb_views() WHERE schema_name <> 'information_schema'")
        names = {name for (name,) in views.fetchall()}
    assert {refusal(bench, f"WITH {name} AS (FROM {name}) FROM {name}").code for name in names} == {
        "SQL_NOT_ALLOWED"
    }


def test_the_engine_refuses_files_and_settings_even_without_the_guard(tmp_path):
    (tmp_path / "private.csv").write_text("a\n1\n")
    for sql in (f"FROM '{tmp_path}/private.csv'", "SET enable_external_access = true", "FROM tmp_path"):
        with pytest.raises(CodedError), engine._database(engine.Limits(5, 2**26)) as database:
            database.execute(sql)


def test_another_sessions_result_is_unknown(bench):
    result_id = bench.call("node_centrality")["result_id"]
    blobs = bench.graphs.blobs
    blobs.path("session", result_id).rename(blobs.path_to_stage("other", result_id))
    assert refusal(bench, f"FROM {result_id}").code == "RESULT_NOT_FOUND"


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELEC 1", "syntax"),
        ("SELECT amont FROM edges", "amount"),
        ("FROM customers", "no table 'customers'"),
        ("SELECT type::INTEGER FROM edges", "convert"),
        ("SELECT ?", "arameter"),
        ("SELECT 1\0", "NUL"),
        ("SELECT 'infinity'::DATE AS d", "years"),
        ("SELECT " + "abs(" * 900 + "1" + ")" * 900, "dee?p"),
    ],
)
def test_a_mistake_is_named(bench, sql, words):
    with pytest.raises(CodedError, match=words) as refused:
        bench.call("query_graph", sql=sql)
    assert refused.value.code == "INVALID_SQL"


def test_time_memory_and_the_result_are_limited(bench, monkeypatch):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
    assert refusal(bench, endless, timeout_seconds=0.1).code == "DEADLINE_EXCEEDED"
    monkeypatch.setattr(engine.Limits, "for_graph", lambda nodes, edges: engine.Limits(60, 2**25))
    assert refusal(bench, "SELECT count(DISTINCT range) FROM range(100000000)").code == "OUT_OF_MEMORY"
    assert refusal(bench, "FROM range(100000000)").code == "LIMIT_EXCEEDED"
