"""Chinook as a database, as a dump and as bare CSVs, against SQL on the original."""

import csv
import io
import sqlite3
from contextlib import closing

import pytest
from pydantic_core import to_json

from tests.support.public_data import public_file
from tests.support.tables import construct, edges, references, select

BOUGHT = """
SELECT DISTINCT 'Customer:' || CustomerId, 'Artist:' || ArtistId
FROM Invoice JOIN InvoiceLine USING (InvoiceId) JOIN Track USING (TrackId) JOIN Album USING (AlbumId)
"""
BOUGHT_BY_EDGES = """
SELECT DISTINCT buyer.target, artist.target FROM edges buyer
JOIN edges line ON line.target = buyer.source AND line.type = 'InvoiceLine.InvoiceId'
JOIN edges track ON track.source = line.source AND track.type = 'InvoiceLine.TrackId'
JOIN edges album ON album.source = track.target AND album.type = 'Track.AlbumId'
JOIN edges artist ON artist.source = album.target AND artist.type = 'Album.ArtistId'
WHERE buyer.type = 'Invoice.CustomerId'
"""


def as_csv(database, table):
    cursor, text = database.execute(f"SELECT * FROM {table}"), io.StringIO()
    csv.writer(text).writerows([[column[0] for column in cursor.description], *cursor])
    return text.getvalue()


@pytest.mark.parametrize("form", ["sqlite", "dump", "csv"])
def test_nodes_edges_and_answers_equal_those_of_sql(bench, form):
    path = public_file("chinook/chinook.sqlite")
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        files = {
            "sqlite": lambda: {"chinook.sqlite": path.read_bytes()},
            "dump": lambda: {"chinook.sql": "\n".join(database.iterdump())},
            "csv": lambda: {f"{table}.csv": as_csv(database, table) for table in tables},
        }
        built = construct(bench, files[form]())

        nodes, declared = [], {}
        links = "SELECT 'Playlist:' || PlaylistId, 'PlaylistTrack', 'Track:' || TrackId FROM PlaylistTrack"
        expected = database.execute(links).fetchall()
        for table in tables:
            keys = [row[2:5] for row in database.execute(f"PRAGMA foreign_key_list({table})")]
            declared |= {f"{table}.{column}": f"{parent}.{key}" for parent, column, key in keys}
            if table == "PlaylistTrack":
                continue
            nodes += database.execute(f"SELECT '{table}:' || {table}Id, '{table}' FROM {table}")
            for parent, column, _ in keys:
                cells = f"'{table}:' || {table}Id, '{table}.{column}', '{parent}:' || {column}"
                expected += database.execute(f"SELECT {cells} FROM {table} WHERE {column} IS NOT NULL")

        assert references(built) == declared
        origins = {key["origin"] for key in built["report"]["foreign_keys"]}
        assert origins == {"inferred" if form == "csv" else "schema"}
        assert not built["truncated"]
        assert sorted(select(bench, "SELECT node, type FROM nodes")) == sorted(nodes)
        assert sorted(edges(bench)) == sorted(expected)
        assert sorted(select(bench, BOUGHT_BY_EDGES)) == sorted(database.execute(BOUGHT))
        (spent,) = database.execute("SELECT sum(Total) FROM Invoice WHERE InvoiceDate >= '2024-01-01'")
        assert select(bench, "SELECT sum(Total) FROM nodes WHERE year(InvoiceDate) >= 2024") == [
            pytest.approx(spent)
        ]

    assert bench.call("get_node_info", node="Artist:1")["properties"] == {"ArtistId": 1, "Name": "AC/DC"}
    for name in ("get_graph_construction_status", "get_constructed_graph"):
        assert len(to_json(bench.call(name, dataset_id=built["dataset_id"]))) < 8000
