"""Turns related tables into a property graph, finds each table's most central row, and draws database.png.

python examples/database.py FILE...    # a SQLite file such as Chinook, a SQL dump, a workbook, or CSV files
"""

import sys
from pathlib import Path

import pandas as pd

from graphray import Client

files = [Path(name) for name in sys.argv[1:]] or sys.exit(__doc__)

with Client(start_server=True) as client:
    session = client.create_session("database")
    built = session.construct_graph(files)
    keys = pd.DataFrame(built.report.foreign_keys, columns=["column", "references", "origin", "dangling"])
    print(keys.to_string(index=False), end="\n\n")
    session.load_constructed_graph(built.dataset_id)

    # Edges run from a row to the rows that it refers to, so rank flows to those on which most depends.
    ranks = session.node_centrality("pagerank")
    # In SQL a stored result is a table, named by its id.
    leaders = session.query_graph(
        f"SELECT type, count(*) AS num_rows, arg_max(node, value) AS most_central, max(value) AS pagerank "
        f"FROM nodes JOIN {ranks.result_id} USING (node) GROUP BY type ORDER BY pagerank DESC"
    )
    print(leaders.to_pandas().to_string(index=False))

    picture = session.visualize_subgraph(color_by="type", size_by=ranks.result_id, max_nodes=300)
    print("Saved", picture.save("database.png"))
