"""Times an edge list with string names becoming a graph, beside each peer's fastest reader.

Through HTTP, the version is also stored and synced, with the indexes that look-ups need.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import igraph
import networkit
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import rustworkx

from benchmarks.graphs import rmat
from benchmarks.timing import best_of
from graph_kernels.formats.load import read_graph
from graph_kernels.formats.options import ReadOptions
from tests.support.api import Session
from tests.support.server import Server

Counts = tuple[int, int]


def write_edges(path: Path, scale: int, delimiter: str, prefix: str, weighted: bool) -> None:
    ends = rmat(scale)
    columns = [pc.utf8_replace_slice(pa.array(end).cast(pa.string()), 0, 0, prefix) for end in ends]
    if weighted:
        columns.append(pa.array((ends[0] ^ ends[1]) % 10_000 / 100))
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns, names=list("stw")[: len(columns)]), path, options)


def read_with_graphray(path: Path) -> Counts:
    graph, _ = read_graph(path, path.name, ReadOptions())
    return graph.num_nodes, graph.num_edges


def load_upload(session: Session, filename: str) -> Counts:
    loaded = session.call("load_graph_from_upload", filename=filename)
    return loaded["num_nodes"], loaded["num_edges"]


def read_with_rustworkx(path: Path) -> Counts:
    graph = rustworkx.PyDiGraph.read_edge_list(str(path), deliminator=",", labels=True)
    return graph.num_nodes(), graph.num_edges()


def read_with_networkit(path: Path) -> Counts:
    graph = networkit.graphio.EdgeListReader(",", 0, continuous=False, directed=True).read(str(path))
    return graph.numberOfNodes(), graph.numberOfEdges()


def read_with_igraph(path: Path) -> Counts:
    # igraph reads names only from files that are split by blanks.
    graph = igraph.Graph.Read_Ncol(str(path.with_suffix(".ncol")), directed=True)
    return graph.vcount(), graph.ecount()


PEERS: dict[str, Callable[[Path], Counts]] = {
    "rustworkx": read_with_rustworkx,
    "networkit": read_with_networkit,
    "igraph": read_with_igraph,
}

FILES = {
    "short names": ("user_", False),
    "short names, weights": ("user_", True),
    "long names": ("https://example.org/people/", False),
}


def compare(path: Path, session: Session) -> str:
    content = path.read_bytes()
    path.with_suffix(".ncol").write_bytes(content.replace(b",", b" "))
    upload = best_of(lambda: session.upload(path.name, content))
    served = best_of(lambda: load_upload(session, path.name), budget=3)
    ours = best_of(lambda: read_with_graphray(path), budget=2)
    peers = [best_of(lambda read=read: read(path), budget=2) for read in PEERS.values()]
    for name, other in zip((*PEERS, "the server"), (*peers, served), strict=True):
        if other.result != ours.result:
            raise AssertionError(f"{name} counts {other.result}, and graphray {ours.result}")
    times = " | ".join(f"{timed.seconds * 1000:,.0f}" for timed in (ours, served, upload, *peers))
    fastest = min(peer.seconds for peer in peers)
    return (
        f"{len(content) / 1e6:.0f} | {times} | {fastest / ours.seconds:.1f} | {fastest / served.seconds:.1f}"
    )


def run(scale: int = 18) -> None:
    print(f"| CSV | MB | graphray | Through HTTP | Upload | {' | '.join(PEERS)} | Ratio | Ratio, HTTP |")
    print("|---" + "|--:" * (6 + len(PEERS)) + "|")
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        server.wait_until_idle()
        path = Path(folder) / "edges.csv"
        for label, (prefix, weighted) in FILES.items():
            write_edges(path, scale, ",", prefix, weighted)
            print(f"| {label} | {compare(path, server.admin.new_session())} |", flush=True)


if __name__ == "__main__":
    run()
