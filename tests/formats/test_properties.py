from datetime import UTC, date, datetime
from decimal import Decimal

import pytest


def with_column(cells):
    return "from\tto\tx\n" + "".join(f"a\tb\t{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "", "-3", "NA"], "integer", [1, None, -3, None]),
        (["1", "2,5"], "real", [1, 2.5]),
        (["TRUE", "false"], "boolean", [True, False]),
        (["01234", "5"], "text", ["01234", "5"]),
        (["1" * 20], "text", ["1" * 20]),
        (["NA", "EU", ""], "text", ["NA", "EU", None]),
        (['["a", "b"]', "['c']", "[]", ""], "list", [["a", "b"], ["c"], [], None]),
        (["[1]", "[2.5, null]"], "list", [[1], [2.5, None]]),
        (["[1]", "['a']", "[draft]"], "text", ["[1]", "['a']", "[draft]"]),
        (["NA"], "text", ["NA"]),
        (["2024-02-30"], "text", ["2024-02-30"]),
        (["9999-12-31 23:59-05"], "text", ["9999-12-31 23:59-05"]),
        (["$1,200.50", "-$3", ""], "real", [1200.5, -3, None]),
        (["$1", "€2"], "text", ["$1", "€2"]),
        (["1/2/24"], "text", ["1/2/24"]),
        (["3 Marks 2024"], "text", ["3 Marks 2024"]),
        (["3 Feb 2024", "February 3, 2024", "03-FEB-2024"], "date", [date(2024, 2, 3)] * 3),
        (
            ["1/22/2024 12:05 AM", "1/22/2024 3:05:00 pm", "22 Jan 2024 12:05 PM", "1/22/2024 11:05 PM"],
            "timestamp",
            [datetime(2024, 1, 22, hour, 5, tzinfo=UTC) for hour in (0, 15, 12, 23)],
        ),
        (["2024-01-02T03:04:05.123456789Z"], "timestamp", [datetime(2024, 1, 2, 3, 4, 5, 123456, UTC)]),
        (["2024/1/2"], "date", [date(2024, 1, 2)]),
        (["01.02.2024", "31.01.2024"], "date", [date(2024, 2, 1), date(2024, 1, 31)]),
        (["1/2/2024", "1/31/2024"], "date", [date(2024, 1, 2), date(2024, 1, 31)]),
        (["2024-01-02 03:00"], "timestamp", [datetime(2024, 1, 2, 3, tzinfo=UTC)]),
        (
            ["2024-01-02T05:00:00+02:00", "2024-01-02 3:00", "2024-01-02"],
            "timestamp",
            [datetime(2024, 1, 2, hour, tzinfo=UTC) for hour in (3, 3, 0)],
        ),
        ([*map(str, range(2000)), "x"], "text", [*map(str, range(2000)), "x"]),
    ],
)
def test_types_are_inferred(load, cells, kind, values):
    graph, reading = load(with_column(cells))
    assert (reading.edge_properties["x"], graph.edge_properties["x"].to_pylist()) == (kind, values)


def test_a_date_that_could_be_swapped_is_asked_about(load):
    content = with_column(["01/01/2024", "01/02/2024"])
    assert load.refusal(content).startswith("AMBIGUOUS_FILE: Line 3, column 'x': '01/02/2024'")
    assert load(content, day_first=True)[0].edge_properties["x"][1].as_py() == date(2024, 2, 1)
    graph, _ = load(with_column(["1/2/24", "1/2/99"]), day_first=False)
    assert graph.edge_properties["x"].to_pylist() == [date(2024, 1, 2), date(1999, 1, 2)]


def test_types_can_be_asked_for(load):
    graph, _ = load(with_column(["0,10", "7"]), column_types={"X": "decimal"})
    assert graph.edge_properties["x"].to_pylist() == [Decimal("0.10"), Decimal(7)]
    assert "Line 3" in load.refusal(with_column(["1", "x"]), column_types={"x": "integer"})
    assert "Line 3" in load.refusal(with_column(["2024-01-01", "2024-02-30"]), column_types={"x": "date"})


def test_numbers_that_stay_text_are_pointed_out(load):
    assert "'x' stays text" in load(with_column(["1", "2", "#DIV/0!"]))[1].notes[0]


def test_a_node_table_is_joined_by_name(load):
    graph, reading = load("a,b\nb,c\n", nodes="age;name;type\n30;b;person\n;z;firm\n41;a;person\n")
    assert graph.names.to_pylist() == ["a", "b", "c", "z"]
    assert graph.node_properties["age"].to_pylist() == [41, 30, None, None]
    assert graph.node_data["type"].to_pylist() == ["person", "person", None, "firm"]
    assert (reading.node_key_column, graph.semantic_type) == ("name", "directed")


@pytest.mark.parametrize(("nodes", "cause"), [("id\na\nb\na\n", "Line 4"), ("id\nx\n", "No column names")])
def test_a_wrong_node_table_is_refused(load, nodes, cause):
    message = load.refusal("a,b\nb,c\n", nodes=nodes)
    assert "nodes.csv" in message
    assert cause in message
