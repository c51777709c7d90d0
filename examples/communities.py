"""Finds a graph's communities and the brokers between them, and writes report.html.

python examples/communities.py [FILE]    # without a file: the characters of Les Misérables
"""

import sys

from graphray import Client

with Client(start_server=True) as client:
    session = client.create_session("communities")
    if sys.argv[1:]:
        session.load(sys.argv[1])
    else:
        session.load_dataset("les_miserables")

    communities = session.community_detection("leiden")
    brokers = session.node_centrality("betweenness")
    print(f"{communities.num_communities} communities, with modularity {communities.modularity:.3f}")

    # Each whole table, best first.
    table = brokers.to_pandas().merge(communities.to_pandas(), on="node")
    leaders = table.groupby("community").agg(
        size=("node", "size"), broker=("node", "first"), betweenness=("value", "first")
    )
    print(leaders.head(10))
    print(f"Betweenness is {brokers.evidence.exactness}.")

    report = session.create_analysis_report(
        "Who joins the communities?", [communities.result_id, brokers.result_id], format="html"
    )
    print("Saved", report.save("report.html"))
