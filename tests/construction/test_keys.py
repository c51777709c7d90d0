"""Keys that are given or inferred, and the graphs that follow from them."""

import io
import random
from datetime import datetime, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import to_json

from graph_kernels.construction.matching import TEXT, key_values, parent_rows
from tests.support.tables import construct, edges, references, refusal, select

PEOPLE = "id,name\n1,Ann\n2,Bo\n3,Cy\n"
PLACES = "id,name\n1,Oslo\n2,Rome\n3,Lima\n4,Pune\n"

NUMBERS = st.integers(-3, 8) | st.sampled_from([-(2**63), 2**63 - 1])
KEYS = st.sampled_from(
    [
        (pa.int64(), NUMBERS),
        (pa.int64(), st.integers(0, 8)),
        (TEXT, st.text("01,\\", max_size=2)),
    ]
)


@given(st.data(), st.lists(st.tuples(KEYS, KEYS), min_size=1, max_size=2))
def test_a_value_refers_to_the_row_whose_key_is_written_alike(data, kinds):
    def rows(side, **options):
        drawn = data.draw(st.lists(st.tuples(*(st.none() | pair[side][1] for pair in kinds)), **options))
        arrays = [pa.array([row[part] for row in drawn], pair[side][0]) for part, pair in enumerate(kinds)]
        return [None if None in row else tuple(map(str, row)) for row in drawn], key_values(arrays)

    (wanted, values), (known, keys) = rows(0), rows(1, unique=True)
    assert parent_rows(values, keys).tolist() == [
        known.index(row) if row and row in known else -1 for row in wanted
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"people": PEOPLE, "cities": PLACES, "t": "id,PersonID,home_city_id\n1,2,1\n2,2,4"},
            {"t.PersonID": "people.id", "t.home_city_id": "cities.id"},
        ),
        ({"users": PEOPLE, "orders": "orderid,userid\n1,2\n2,2"}, {"orders.userid": "users.id"}),
        (
            {"types": PLACES, "media_types": PEOPLE, "t": "id,old_media_type_id\n1,2"},
            {"t.old_media_type_id": "media_types.id"},
        ),
        (
            {"employees": "id,manager_id\n1,\n2,1.0\n3,1.0", "cities": PLACES},
            {"employees.manager_id": "employees.id"},
        ),
        (
            {"users": PEOPLE, "cities": PLACES, "t": "id,created_by,parent_id\n1,3,\n2,3,1"},
            {"t.created_by": "users.id", "t.parent_id": "t.id"},
        ),
        ({"parts": "sku,w\nA-1,2\nB-2,2", "t": "id,item\n1,A-1\n2,A-1"}, {"t.item": "parts.sku"}),
        ({"banks": "id,iban\n1,DE1\n2,DE2", "t": "id,sender\n1,DE2\n2,DE2"}, {"t.sender": "banks.iban"}),
        ({"users": PEOPLE, "profiles": "user_id,bio\n1,x\n3,y"}, {"profiles.user_id": "users.id"}),
        # Small numbers are found by chance.
        ({"users": PEOPLE, "t": "id,quantity,num_users,user_rating,genre_id\n1,2,1,3,1\n2,3,1,1,2"}, {}),
        ({"users": PEOPLE, "cities": PLACES}, {}),
        ({"users": PEOPLE, "cities": PLACES, "t": "id,from_id,to_id\n1,1,2\n2,3,1"}, {}),
        ({"users": PEOPLE, "cities": PLACES, "t": "id,user_id\n1,4"}, {}),
    ],
)
def test_foreign_keys_are_inferred_from_names_and_values_but_not_from_chance(bench, files, expected):
    built = construct(bench, {f"{name}.csv": text for name, text in files.items()})
    assert references(built) == expected


def test_what_is_left_undecided_is_reported_and_the_caller_settles_it(bench):
    files = {
        "users.csv": PEOPLE,
        "cities.csv": PLACES,
        "t.csv": "id,who_id,city_id\n1,2,1\n2,,1\n3,9,1\n4,2,1\n5,1,1\n6,1,1",
    }
    assert "'t.who_id' makes no edges" in construct(bench, files)["report"]["notes"][0]
    built = construct(
        bench, files, foreign_keys={"T.WHO_ID": "Users", "t.city_id": None}, exclude=["users.name"]
    )
    (key,) = built["report"]["foreign_keys"]
    counts = [key[name] for name in ("origin", "matched", "null", "dangling", "dangling_example")]
    assert counts == ["caller", 4, 1, 1, "9"]
    assert edges(bench)[0] == ("t:1", "t.who_id", "users:2")
    node = bench.call("get_node_info", node="users:2")
    assert (node["properties"], node["evidence"]["notes"][0][-3:]) == ({"id": 2}, " 1.")


def test_composite_keys_are_inferred_or_given(bench):
    files = {
        "orders.csv": "order_id\n1\n2",
        "lines.csv": 'order_id,slot,price\n1,"a,b",2.5\n1,c,2.5\n2,c,1',
        "parcels.csv": 'id,slot,order_id\n1,"a,b",1\n2,c,2\n3,,2',
    }
    construct(bench, files)
    inferred = edges(bench, "source, target")
    assert inferred[3:] == [("parcels:1", r"lines:1,a\,b"), ("parcels:2", "lines:2,c")]
    construct(
        bench, files, keys={"lines": ["order_id", "slot"]}, foreign_keys={"parcels.order_id,slot": "lines"}
    )
    assert edges(bench, "source, target") == inferred


@pytest.mark.parametrize(
    "rows", ["1,1,2.5\n2,1,3\n2,2,1", "1,1,2.5\n2,1,3", "1,1,2.5\n1,2,3"], ids=["neither", "first", "second"]
)
def test_a_link_table_becomes_edges_even_if_one_of_its_columns_never_repeats(bench, rows):
    construct(
        bench, {"users.csv": PEOPLE, "cities.csv": PLACES, "visits.csv": f"user_id,city_id,days\n{rows}"}
    )
    cells = [row.split(",") for row in rows.split()]
    expected = [(f"users:{user}", "visits", f"cities:{city}", float(days)) for user, city, days in cells]
    assert edges(bench, "source, type, target, days") == expected


def test_namesakes_of_different_types_keep_their_values(bench):
    construct(bench, {"a.csv": "id,size,zip\n1,2,\n", "b.csv": "id,size,zip\n007,2.5,01234\n"})
    assert select(bench, "SELECT node, id, b_id, size, zip FROM nodes") == [
        ("a:1", 1, None, 2, None),
        ("b:007", None, "007", 2.5, "01234"),
    ]
    assert bench.call("get_graph_info")["learning"]["num_node_features"] == 0


def test_sheets_and_parquet_files_are_tables_too(bench):
    book, workbook, columnar = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for name, rows in {"Users": [("id",), (1,), (2,)], "Posts": [("id", "user_id"), (7, 2)]}.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(workbook)
    pyarrow.parquet.write_table(pa.table({"user_id": pa.array([1], pa.int8()), "post_id": [7.0]}), columnar)
    construct(bench, {"site.xlsx": workbook.getvalue(), "likes.parquet": columnar.getvalue()})
    assert edges(bench) == [("Posts:7", "Posts.user_id", "Users:2"), ("Users:1", "likes", "Posts:7")]


@pytest.mark.parametrize(
    ("table", "arguments", "cause"),
    [
        ("id,user_id\n1,1\n1,2", {"keys": {"t": "id"}}, "'1' repeats"),
        ("id,user_id\n1,1\n,2", {"keys": {"t": "id"}}, "empty in row 2"),
        ("id,x\n1.10,1\n1.2,2", {"keys": {"t": "id"}}, "fractions"),
        ("id,x\n1,1", {"keys": {"t": "y"}}, "'y' is no column of 't'"),
        ("id,x\n1,1", {"foreign_keys": {"t.x": "nobody.id"}}, "'users', 't'"),
        ("id,x\n1,1", {"foreign_keys": {"t.id,x": "users"}}, "as many columns"),
        ("id,user_id\n1,1", {"edge_tables": ["t"]}, "need two foreign keys"),
        ("id,day\n1,01/02/2024", {}, "In the file 't.csv'"),
        ("id,x\n1,1", {"exclude": ["t", "users"]}, "no table"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_nothing(bench, table, arguments, cause):
    assert cause in refusal(construct, bench, {"users.csv": PEOPLE, "t.csv": table}, **arguments).message
    assert all(row.get("built_in") for row in bench.call("list_datasets")["rows"])


def test_an_id_that_repeats_is_refused_rather_than_its_edges_lost(bench):
    files = {"users.csv": PEOPLE + "3,Di\n", "posts.csv": "id,user_id\n1,3"}
    assert "'3' repeats" in refusal(construct, bench, files).message


def test_nothing_is_appended_to_or_from_a_constructed_graph(bench):
    dataset = {"dataset_id": construct(bench, {"users.csv": PEOPLE})["dataset_id"]}
    bench.call("to_undirected")
    refusals = [refusal(bench.call, "load_graph", edge_text="a b", append=True)]
    bench.call("load_graph", edge_text="a b")
    refusals += [
        refusal(bench.call, name, append=True, **dataset)
        for name in ("load_dataset", "load_constructed_graph")
    ]
    assert {each.code for each in refusals} == {"UNSUPPORTED_PROPERTY_GRAPH_APPEND"}


def test_replies_stay_small_however_many_tables_there_are(bench):
    files = {f"table_{'x' * 30}{number}.csv": "id,user_id,who_id\n1,1,1" for number in range(40)}
    built = construct(bench, {"users.csv": PEOPLE, **files})
    dataset = {"dataset_id": built["dataset_id"]}
    replies = [
        bench.call(name, **dataset) for name in ("get_graph_construction_status", "get_constructed_graph")
    ]
    assert max(len(to_json(reply)) for reply in [built, *replies]) < 8000
    assert built["truncated"]
    assert (
        len(bench.call("get_graph_construction_status", full=True, **dataset)["report"]["foreign_keys"]) == 40
    )


def test_a_fraud_analyst_finds_the_rings_of_the_last_30_days(bench):
    chance, today = random.Random(1), datetime(2025, 6, 30)
    # Ordinary money moves only to higher numbers, so it never returns.
    transfers = [(*sorted(chance.sample(range(100, 400), 2)), chance.uniform(0, 90)) for _ in range(1500)]
    planted = {(1, 2, 3): 20, (4, 5, 6, 7, 8): 9, (9, 10): 3}
    rings = []
    for ring, days_ago in (planted | {(11, 12, 13): 60}).items():
        rings.append([f"T{len(transfers) + step}" for step in range(len(ring))])
        transfers += [(ring[step - 1], account, days_ago - step) for step, account in enumerate(ring)]
    # A ring whose transfers are out of order.
    transfers += [(14, 15, 5), (15, 16, 6), (16, 14, 7)]
    lines = [
        f"T{number},ACC{target},ACC{source},{chance.uniform(1, 999):.2f},{today - timedelta(days_ago):%F %T}"
        for number, (source, target, days_ago) in enumerate(transfers)
    ]
    files = {
        "accounts.csv": "account_id,holder\n"
        + "".join(f"ACC{number},Holder {number}\n" for number in range(400)),
        "transactions.csv": "\n".join(
            ["txn_id,to_account,from_account,amount,time", *chance.sample(lines, len(lines))]
        ),
    }
    assert construct(bench, files)["report"]["edge_table_candidates"] == ["transactions"]
    construct(bench, files, edge_tables=["transactions"])
    found = bench.call("find_cycles", time_property="time", edge_where="time >= DATE '2025-06-30' - 30")
    steps = f"{found['result_id']} JOIN edges USING (edge_id)"
    sql = f"SELECT list(txn_id ORDER BY position) FROM {steps} GROUP BY cycle"
    assert sorted(ring for (ring,) in select(bench, sql)) == rings[:3]
    assert found["evidence"]["exactness"] == "exact"


def test_a_long_table_whose_cells_seldom_repeat_is_read_as_a_short_one(bench):
    rows = "id,code,half\n" + "".join(f"{row},{row:06},{row}.5\n" for row in range(70_000))
    construct(bench, {"t.csv": rows + "70000,x,NA"})
    assert select(bench, "SELECT node, id, code, half FROM nodes WHERE id > 69998") == [
        ("t:69999", 69_999, "069999", 69_999.5),
        ("t:70000", 70_000, "x", None),
    ]
    fault = refusal(construct, bench, {"t.csv": rows + "70000,x,y"}, column_types={"half": "real"})
    assert "Line 70002" in fault.message


def test_a_table_that_refers_to_edges_stays_nodes(bench):
    files = {
        "bank.sql": """
            CREATE TABLE account (id PRIMARY KEY);
            CREATE TABLE transfer (id PRIMARY KEY, a REFERENCES account, b REFERENCES account);
            CREATE TABLE flag (t REFERENCES transfer, by REFERENCES account, PRIMARY KEY (t, by));
            INSERT INTO account VALUES (1), (2);
            INSERT INTO transfer VALUES (7, 1, 2);
            INSERT INTO flag VALUES (7, 2);
        """
    }
    construct(bench, files, edge_tables=["transfer"])
    assert edges(bench) == [("flag:7,2", "flag.by", "account:2"), ("account:1", "transfer", "account:2")]
    assert "must then be nodes" in refusal(construct, bench, files, edge_tables=["transfer", "flag"]).message
