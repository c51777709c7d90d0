import csv
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_kernels.formats.table_writers import WRITERS
from graph_kernels.tables import Order, Table

READERS = {
    "json": lambda data: json.loads(data)["rows"],
    "csv": lambda data: [
        row | {"value": float(row["value"])} for row in csv.DictReader(io.StringIO(data.decode()))
    ],
    "parquet": lambda data: pa.parquet.read_table(io.BytesIO(data)).to_pylist(),
    "arrow": lambda data: pa.ipc.open_file(data).read_all().to_pylist(),
}


def table_of(names, values):
    return Table(pa.array(names, pa.large_string()), {"value": np.array(values, float)}, Order("value", True))


def download(table, table_format):
    return READERS[table_format](b"".join(WRITERS[table_format].write(table.batches(3))))


@given(
    st.lists(st.integers(-3, 3) | st.integers(-99, 99), max_size=100),
    st.integers(0, 12),
    st.sampled_from(["node", "value"]),
    st.booleans(),
)
def test_a_page_is_the_start_of_a_stable_sort(values, count, column, descending):
    rows = [{"node": str(position * 7 % 101), "value": value} for position, value in enumerate(values)]
    table = table_of([row["node"] for row in rows], values)
    page = table.take(table.first_rows(count, Order(column, descending))).to_pylist()
    assert page == sorted(rows, key=lambda row: row[column], reverse=descending)[:count]


@pytest.mark.parametrize("table_format", WRITERS)
@pytest.mark.parametrize("count", [0, 3, 8])
def test_a_download_holds_every_row_in_order(table_format, count):
    rows = [{"node": f'n,"{row}"\n', "value": 1 / (row + 3)} for row in range(count)]
    table = table_of([row["node"] for row in rows[::-1]], [row["value"] for row in rows[::-1]])
    assert download(table, table_format) == rows


def test_a_name_never_becomes_a_spreadsheet_formula():
    names = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\tx", "-5", "a=b"]
    written = [row["node"] for row in download(table_of(names, [0] * len(names)), "csv")]
    assert written == [f"'{name}" for name in names[:-2]] + names[-2:]
