import csv
import io
import random
from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from graph_kernels.errors import CodedError
from graph_kernels.formats.load import read_edge_text
from tests.formats.edges import edges
from tests.formats.test_npz import FULL
from tests.support.scale import SCALE

CELLS = (
    "a~b~é~0~1~2~1,5~1.500~1e999~NA~source~target~weight~type~from~to~id~#a~%~//~```~->~--~01/02/2024~"
    '2024-13-01~~ ~"~""~\'~# ~\ufeff~\u00a0~²~٣~sep=;~% bip~(~)~.~-~2024-01-01 1:00'
)
SEPARATORS = [",", ";", "\t", " ", "|", "\n", "\r", ""]
cells = st.sampled_from(CELLS.split("~"))
soup = st.lists(cells | st.sampled_from(SEPARATORS), max_size=30).map("".join)
grids = st.builds(
    lambda rows, mark: "\n".join(map(mark.join, rows)),
    st.lists(st.lists(cells, min_size=1, max_size=4), max_size=5),
    st.sampled_from(SEPARATORS),
)
columns = st.sampled_from([1, 2, 3, "a", "source", ""])
options = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(["directed", "header", "comments", "day_first"], st.booleans()),
        **dict.fromkeys(
            ["source_column", "target_column", "weight_column", "type_column"], st.none() | columns
        ),
        "format": st.sampled_from(["csv", "triples", "edgelist"]),
        "skip_lines": st.integers(0, 1),
        "decimal": st.sampled_from(".,"),
        "column_types": st.dictionaries(
            st.just("column_3"),
            st.sampled_from(["decimal", "timestamp", "date", "integer", "boolean", "real"]),
        ),
    },
)


@settings(max_examples=120 * SCALE)
@given(soup | grids | st.binary(), st.just({}) | options, st.none() | grids)
def test_any_file_gives_a_graph_or_a_coded_error(load, content, options, nodes):
    with suppress(CodedError):
        load(content, nodes=nodes or None, **options)


@settings(max_examples=80 * SCALE)
@given(soup | grids | st.text(st.characters()))
def test_any_typed_text_gives_a_graph_or_a_coded_error(text):
    with suppress(CodedError):
        read_edge_text(text, None)


@settings(max_examples=60 * SCALE)
@given(
    st.sampled_from(sorted(FULL)),
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.byte_string_dtypes(),
        st.sampled_from([(), (0,), (2,), (4,), (2, 2), (4, 1), (4, 0), (2, 0), (4, 2, 2)]),
    ),
)
def test_any_array_gives_a_graph_or_a_coded_error(load, key, array):
    with suppress(CodedError):
        load(FULL | {key: array})


def test_a_damaged_archive_gives_a_graph_or_a_coded_error(load):
    buffer = io.BytesIO()
    np.savez(buffer, edge_index=[[0], [1]])
    whole = buffer.getvalue()
    for position in range(len(whole)):
        with suppress(CodedError):
            load(whole[:position] + b"\xff" + whole[position + 1 :])


names = st.text('ab é,;\t"\n\r#', min_size=1, max_size=80)


@given(st.lists(st.tuples(names, names), min_size=1), st.sampled_from(",;\t "))
def test_quoted_names_come_back_as_written(load, rows, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows([("source", "target"), *rows])
    assert edges(load(buffer.getvalue())[0]) == rows


def test_many_similar_names_of_all_lengths_stay_apart(load):
    generator = random.Random(1)
    pool = [
        "x" * generator.randrange(40) + str(number) + "y" * generator.randrange(30) for number in range(9000)
    ]
    rows = [(generator.choice(pool), generator.choice(pool)) for _ in range(20_000)]
    graph, _ = load("from,to\n" + "\n".join(map(",".join, rows)))
    assert edges(graph) == rows
    assert graph.names.to_pylist() == list(dict.fromkeys(name for row in rows for name in row))
