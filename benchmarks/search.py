"""Entity search on a million nodes through HTTP, and embedding beside sentence-transformers."""

import random
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import best_of, time_once
from runtime.config import Settings
from runtime.tools.search.models import meaning_of
from tests.support.names import person_names, with_typo
from tests.support.server import Server

_QUERIES = 300


def _graph_file(names):
    ends = np.random.default_rng(0).integers(len(names), size=len(names)).tolist()
    return "source,target\n" + "".join(
        f"{name},{names[end]}\n" for name, end in zip(names, ends, strict=True)
    )


def _spread(timed):
    median, worst = np.percentile([seconds for seconds, _ in timed], [50, 99]) * 1000
    return f"{median:.1f} / {worst:.1f}"


def _ask(session, label, names, queries):
    timed = [time_once(partial(session.call, "search_node", query=query)) for query in queries]
    first = [(reply["best"] or {}).get("node") for _, reply in timed]
    right = [found == name for found, name in zip(first, names, strict=True)]
    misled = sum(
        not (is_right or reply["ambiguous"]) for is_right, (_, reply) in zip(right, timed, strict=True)
    )
    print(f"| {label} | {_spread(timed)} | {np.mean(right):.1%} | {misled} |", flush=True)


def _entities(size):
    draw = random.Random(1)
    shapes = {
        "people": person_names(size, seed=1),
        "ids": [f"account_{number:x}" for number in draw.sample(range(2**32), size)],
    }
    print("| Search | Median / p99, ms | Right node first | Wrong, and not `ambiguous` |\n|---|--:|--:|--:|")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), embedding_provider="lexical") as server,
    ):
        server.wait_until_idle()
        for shape, names in shapes.items():
            session = server.admin.new_session()
            session.load_file("edges.csv", _graph_file(names))
            building = time_once(lambda session=session: session.call("search_node", query="first call"))
            print(
                f"| {len(names):,} {shape}: the first, which indexes | {building.seconds * 1000:,.0f} | | |"
            )
            asked = draw.sample(names, _QUERIES)
            looked_up = [time_once(partial(session.call, "get_node_info", node=name)) for name in asked]
            print(f"| `get_node_info`, for comparison | {_spread(looked_up)} | | |")
            _ask(session, "Exact name", asked, asked)
            _ask(session, "One typo", asked, [with_typo(name, draw) for name in asked])


def _embedding():
    # First, so that the peer's download has the same settings.
    ours = meaning_of(Settings(embedding_provider="local"), []).embedder
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    prose = " ".join(path.read_text() for path in sorted(Path(__file__).parents[1].glob("docs/*.md")))
    inputs = {
        "2,000 names": person_names(2000),
        "50 passages": [prose[start : start + 700] for start in range(0, 35_000, 700)],
    }
    print("\n| Texts a second | graphray | sentence-transformers | Ratio | Mean cosine between them |")
    print("|---|--:|--:|--:|--:|")
    for label, texts in inputs.items():
        own = best_of(lambda texts=texts: ours.embed(texts), repeats=3, budget=4)
        other = min(
            (
                time_once(lambda texts=texts, size=size: peer.encode(texts, batch_size=size))
                for size in (8, 32, 32, 128)
            ),
            key=lambda timed: timed.seconds,
        )
        # The peer's threads spin for a moment after it returns.
        time.sleep(0.3)
        agreement = (own.result * other.result).sum(1).mean()
        assert agreement > 0.95
        rates = " | ".join(f"{len(texts) / timed.seconds:,.0f}" for timed in (own, other))
        print(f"| {label} | {rates} | {other.seconds / own.seconds:.1f} | {agreement:.3f} |", flush=True)


def run(size=1_000_000):
    _entities(size)
    _embedding()
