"""Parquet, Arrow, Excel and JSON Lines, as edges, as nodes and as plain tables."""

import gzip
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.formats import columnar
from graph_kernels.formats.options import ReadOptions
from graph_kernels.formats.tabular import read_typed_tables
from tests.formats.edges import edges

ROWS = [
    {"to": "007", "from": 1, "weight": 0.5, "on": date(2024, 1, 2), "n": 3, "ok": True},
    {"to": None, "from": 5, "weight": 1.0, "on": None, "n": None, "ok": None},
    {"to": "1", "from": 2, "weight": 2.0, "on": None, "n": None, "ok": False},
]


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def saved(write, table):
    buffer = io.BytesIO()
    write(table, buffer)
    return buffer.getvalue()


def write_stream(table, sink):
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)


def write_file(table, sink):
    with pa.ipc.new_file(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)


FILES = {
    "csv": lambda rows: "\n".join(
        ",".join("" if cell is None else str(cell) for cell in row)
        for row in (rows[0], *map(dict.values, rows))
    ).encode(),
    "parquet": lambda rows: saved(pa.parquet.write_table, pa.Table.from_pylist(rows)),
    "arrow": lambda rows: saved(write_file, pa.Table.from_pylist(rows)),
    "arrow stream": lambda rows: saved(write_stream, pa.Table.from_pylist(rows)),
    "excel": lambda rows: workbook(data=[["A title"], [], [*rows[0]], *([*row.values()] for row in rows)]),
    "json": lambda rows: json.dumps(rows, default=str, indent=1).encode("utf-16"),
    "jsonl": lambda rows: "\r\n\r\n".join(json.dumps(row, default=str) for row in rows).encode(),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_graph(load, name, pack):
    nodes = FILES[name]([{"age": 40, "id": "007", "type": "spy"}, {"age": None, "id": "z", "type": None}])
    graph, reading = load(pack(FILES[name](ROWS)), nodes=pack(nodes))
    assert (edges(graph), graph.names.to_pylist()) == (
        [("1", "007", 0.5), ("2", "1", 2)],
        ["1", "007", "2", "z"],
    )
    assert {name: column.to_pylist() for name, column in graph.edge_properties.items()} == {
        "on": [date(2024, 1, 2), None],
        "n": [3, None],
        "ok": [True, False],
    }
    assert graph.node_properties["age"].to_pylist() == [None, 40, None, None]
    assert graph.node_data["type"].to_pylist() == [None, "spy", None, None]
    assert [row.count for row in reading.skipped if row.reason == "empty source or target"] == [1]
    assert edges(load(FILES[name](ROWS), onto=graph)[0]) == edges(graph) * 2


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(tmp_path, name):
    (tmp_path / "file").write_bytes(FILES[name]([row | {"void": None} for row in ROWS]))
    (read,) = read_typed_tables(tmp_path / "file", "data.x", ReadOptions())
    assert (read.name, read.table.to_pylist()) == ("data", [row | {"void": None} for row in ROWS])


def test_arrow_types_become_property_types(load):
    moment = datetime(2024, 1, 2, 3, tzinfo=UTC)
    columns = {
        "source": (pa.array([1e15, float("nan")]), None),
        "target": (pa.array(["a", "b"]).dictionary_encode(), None),
        "small": (pa.array([1, 2], pa.uint8()), 1),
        "huge": (pa.array([2**63, 1], pa.uint64()), str(2**63)),
        "digits": (pa.array(["12", "13"]), "12"),
        "price": (pa.array([Decimal("1.10")] * 2), Decimal("1.10")),
        "at": (pa.array([moment] * 2, pa.timestamp("ns", "Asia/Tokyo")), moment),
        "tags": (pa.array([["x", None], None]), ["x", None]),
        "deep": (pa.array([[[1]], None]), "[[1]]"),
        "place": (pa.array([{"city": "Rome"}, None]), "Rome"),
    }
    table = pa.table({name: column for name, (column, _) in columns.items()})
    graph, _ = load(saved(pa.parquet.write_table, table))
    assert edges(graph) == [("1000000000000000", "a")]
    assert [column[0].as_py() for column in graph.edge_properties.values()] == [
        first for _, first in columns.values() if first
    ]


def test_a_workbook_with_several_sheets(load, tmp_path):
    ties, people = [["from", "to"], ["a", "b"]], [["name", "age"], ["a", 3]]
    assert load(workbook(Nodes=people, Edges=ties))[0].node_properties["age"].to_pylist() == [3, None]
    assert edges(load(workbook(About=[["Exported today"]], ties=ties))[0]) == [("a", "b")]
    content = workbook(ties=ties, people=people)
    assert "`sheet` as one of 'ties', 'people'" in load.refusal(content)
    assert edges(load(content, sheet="TIES")[0]) == [("a", "b")]
    (tmp_path / "file").write_bytes(content)
    tables = read_typed_tables(tmp_path / "file", "book.xlsx", ReadOptions())
    assert [(read.name, read.table.column_names) for read in tables] == [
        ("ties", ties[0]),
        ("people", people[0]),
    ]


def test_an_error_in_a_cell_is_reported_at_its_row(load):
    content = workbook(data=[[], ["from", "to", "weight"], ["a", "b", "#DIV/0!"]])
    assert load.refusal(content).startswith("INVALID_WEIGHT: Line 3, column 'weight': the weight '#DIV/0!'")


def test_small_files_that_unpack_to_much_are_refused(load, monkeypatch):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["ALL1000000"] = 1
    book.save(buffer)
    assert load.refusal(buffer.getvalue()).startswith("LIMIT_EXCEEDED")
    monkeypatch.setattr(columnar, "MAX_FILE_BYTES", 100_000)
    repeated = pa.table({"from": ["x" * 1000] * 1000, "to": ["y"] * 1000})
    assert load.refusal(saved(pa.parquet.write_table, repeated)).startswith("LIMIT_EXCEEDED")


@pytest.mark.parametrize("name", ["parquet", "arrow", "excel"])
def test_a_file_cut_short_is_refused(load, name):
    assert load.refusal(FILES[name](ROWS)[:-30]).startswith("INVALID_FILE")


def test_a_cell_merged_over_rows_belongs_to_each(load):
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=[[], ["from", "to"], ["a", "b"], [None, "c"]])))
    book["data"].merge_cells("A3:A4")
    assert edges(load(saved(type(book).save, book))[0]) == [("a", "b"), ("a", "c")]


@pytest.mark.parametrize(
    "content",
    [
        "firm,staff\nEni,3\nTotal,4\n",
        "firm,staff\nEni,3\nTotal,4\nTotal,7\n",
        "firm,staff\n,people\nEni,3\nTotal,4\n",
        "firm,staff\nEni,3\nfirm,staff\nTotal,4\n",
        '{"firm": ["Eni", "Total"], "staff": [3, 4]}',
        '{"firm": {"0": "Eni", "1": "Total"}, "staff": {"0": 3, "1": 4}}',
        '{"columns": ["firm", "staff"], "index": [0, 1], "data": [["Eni", 3], ["Total", 4]]}',
        '{"count": 2, "results": [{"firm": "Eni", "staff": 3}, {"firm": "Total", "staff": 4}]}',
    ],
)
def test_what_surrounds_a_table_is_no_part_of_it(tmp_path, content):
    (tmp_path / "file").write_text(content)
    (read,) = read_typed_tables(tmp_path / "file", "firms", ReadOptions())
    assert read.table.to_pydict() == {"firm": ["Eni", "Total"], "staff": [3, 4]}


PEOPLE = {"id": [1, 2], "name": ["Ann", "Bo"], "age": [30, 40]}
BODY = "1,Ann,30\n2,Bo,40\n"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"Person,,Facts\nid,name,age\n{BODY}", PEOPLE),
        (f"Exported,2024-01-01,by Cy\nid,name,age\n{BODY}", PEOPLE),
        (f"# staff, all sites, June\nid,name,age\n# new, too\n{BODY}", PEOPLE),
        (f"id,name,age\n-,,years\n{BODY},,\nSource: our records,,\n", PEOPLE),
        (f"# of row,name,age\n{BODY}", {"# of row": [1, 2], "name": ["Ann", "Bo"], "age": [30, 40]}),
        (BODY, {f"column_{place}": cells for place, cells in enumerate(PEOPLE.values(), 1)}),
        ("A1,Ann\nA2,Bo", {"column_1": ["A1", "A2"], "column_2": ["Ann", "Bo"]}),
        (",name\n0,Ann\n1,Bo", {"column_1": [0, 1], "name": ["Ann", "Bo"]}),
        ("order,n\n#1001,1\n# 2,2\n% off,3", {"order": ["#1001", "# 2", "% off"], "n": [1, 2, 3]}),
        ("name\nAnn Lee\nBo Ek\nCy", {"name": ["Ann Lee", "Bo Ek", "Cy"]}),
        ("full name\nAnn Lee\nBo Ek", {"full name": ["Ann Lee", "Bo Ek"]}),
        ("room\nHall 1\nHall 2", {"room": ["Hall 1", "Hall 2"]}),
        ("id name age\n1 Ann 30\n2 Bo 40", PEOPLE),
        ("land,2019,2020\nFR,1,2", {"land": ["FR"], "2019": [1], "2020": [2]}),
        ("n,a,b\n1,x,y\n2,from,to", {"n": [1, 2], "a": ["x", "from"], "b": ["y", "to"]}),
        ("n,part\n1,12E3\n2,45E1", {"n": [1, 2], "part": ["12E3", "45E1"]}),
    ],
)
def test_a_plain_table_keeps_every_row_under_its_own_header(tmp_path, content, expected):
    (tmp_path / "file").write_text(content)
    (read,) = read_typed_tables(tmp_path / "file", "table.csv", ReadOptions())
    assert read.table.to_pydict() == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [("item,10\nnail,20\nnut,30", "Pass `header`"), (f"name,age\n{BODY}", "has 3 cells")],
)
def test_a_doubtful_header_of_a_plain_table_is_refused(tmp_path, content, cause):
    (tmp_path / "file").write_text(content)
    with pytest.raises(CodedError, match=cause):
        read_typed_tables(tmp_path / "file", "table.csv", ReadOptions())
