"""The data sets that need no upload: two that NetworkX ships, and three citation networks."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from graph_kernels.graph.assembly import Parts

_MASKS = {"train_mask": "train.txt", "val_mask": "dev.txt", "test_mask": "test.txt"}


def karate() -> Parts:
    """Without weights, as it is usually studied. The number of contexts of each tie is a property."""
    import networkx as nx

    club = nx.karate_club_graph()
    sources, targets, contexts = np.array(list(club.edges(data="weight"))).T
    factions = pa.array([faction for _, faction in club.nodes(data="club")], pa.large_string())
    return Parts(
        pa.array(map(str, club)),
        sources,
        targets,
        declared_directed=False,
        node_data={"label": factions.dictionary_encode().indices.cast(pa.int64())},
        node_properties={"club": factions},
        edge_properties={"contexts": pa.array(contexts)},
    )


def les_miserables() -> Parts:
    import networkx as nx

    cast = nx.les_miserables_graph()
    sources, targets, weights = np.array(
        list(nx.convert_node_labels_to_integers(cast).edges(data="weight"))
    ).T
    return Parts(pa.array(list(cast)), sources, targets, weights, declared_directed=False)


def citations(folder: Path, num_nodes: int, num_features: int) -> Parts:
    """From text files of numbered papers, whose hashes the caller has checked."""

    def numbers(filename: str) -> np.ndarray:
        return np.loadtxt(folder / filename, np.int64, ndmin=2).T

    features = np.zeros((num_nodes, num_features), np.float32)
    # A line is a paper, then `word:value` pairs.
    for line in (folder / "feature.txt").read_text().splitlines():
        paper, *cells = line.replace(":", " ").split()
        features[int(paper), np.array(cells[::2], np.int64)] = np.array(cells[1::2], np.float32)
    labels = np.full(num_nodes, -1)
    papers, topics = numbers("label.txt")
    labels[papers] = topics
    # Each link is listed both ways. Papers that cite themselves are left out, as is usual.
    sources, targets, _ = numbers("net.txt")
    return Parts(
        pa.array(np.arange(num_nodes)).cast(pa.large_string()),
        sources[sources < targets],
        targets[sources < targets],
        declared_directed=False,
        node_data={
            "features": pa.FixedSizeListArray.from_arrays(features.ravel(), num_features),
            "label": pa.array(labels, mask=labels < 0),
            **{name: pa.array(np.isin(np.arange(num_nodes), numbers(file))) for name, file in _MASKS.items()},
        },
    )
