"""nDCG@10 on SciFact's test claims, through upload_document and retrieve_context."""

import json
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.timing import time_once
from tests.support.server import Server


def _ndcg(rows, relevant):
    """Of the distinct documents among the ten passages."""
    ranked = dict.fromkeys(row["filename"].removesuffix(".txt") for row in rows)
    discounts = 1 / np.log2(np.arange(2, 12))
    gained = sum(discounts[rank] for rank, document in enumerate(ranked) if document in relevant)
    return gained / discounts[: len(relevant)].sum()


def run(providers=("lexical", "local")):
    data = Path(os.environ.get("GRAPHRAY_TEST_DATA", "")) / "scifact"
    if not data.exists():
        print("Set GRAPHRAY_TEST_DATA to a folder that holds scifact, in BEIR's layout.")
        return
    corpus, queries = (
        {item["_id"]: item for item in map(json.loads, (data / name).read_bytes().splitlines())}
        for name in ("corpus.jsonl", "queries.jsonl")
    )
    relevant = defaultdict(set)
    for query, document, _ in map(str.split, (data / "qrels/test.tsv").read_text().splitlines()[1:]):
        relevant[query].add(document)
    print("| Provider | nDCG@10 | A query, median ms | An upload, mean ms |\n|---|--:|--:|--:|")
    for provider in providers:
        with (
            tempfile.TemporaryDirectory() as folder,
            Server(Path(folder), embedding_provider=provider) as server,
        ):
            session, began = server.admin.new_session(), time.perf_counter()
            for name, item in corpus.items():
                session.call(
                    "upload_document", filename=f"{name}.txt", content=f"{item['title']}\n\n{item['text']}"
                )
            upload_ms = (time.perf_counter() - began) / len(corpus) * 1000
            scores, seconds = [], []
            for query, documents in relevant.items():
                arguments = {"query": queries[query]["text"], "top_k": 10}
                timed = time_once(lambda: session.call("retrieve_context", **arguments))  # noqa: B023
                assert timed.result["semantic_enabled"] == (provider != "lexical")
                scores.append(_ndcg(timed.result["rows"], documents))
                seconds.append(timed.seconds)
        figures = f"{np.mean(scores):.3f} | {np.median(seconds) * 1000:.0f} | {upload_ms:.0f}"
        print(f"| `{provider}` | {figures} |", flush=True)
