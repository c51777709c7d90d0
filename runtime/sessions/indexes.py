"""A session's documents and stored search indexes, and the pure rule by which they change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

INDEX_PREFIX = "index"
DOCUMENTS = "documents"
PASSAGES = "passages"

# A new version's vectors are mostly copied from these, so an older version's are soon made again.
_VECTORS_KEPT = 4


@dataclass(frozen=True)
class Index:
    """A blob of documents, or of what was computed from documents or from a snapshot."""

    # DOCUMENTS, PASSAGES, or the vectors of each "node" or "edge".
    kind: str
    # The snapshot, or the batch of documents. A subject has one index of each kind.
    subject: str
    blob: str
    # Whose vectors it holds, if any.
    model: str = ""
    # Its text, in bytes.
    size: int = 0
    is_whole: bool = True
    # Higher for later documents, and for later vectors.
    position: int = 0


def indexes_after(
    old: Sequence[Index],
    added: Sequence[Index],
    removed_subjects: Collection[str],
    snapshots: Collection[str],
) -> tuple[Index, ...]:
    """An index goes with its subject, even one that was being built when the subject went."""
    latest = {(index.kind, index.subject): index for index in (*old, *added)}
    batches = {subject for kind, subject in latest if kind == DOCUMENTS}.difference(removed_subjects)
    ordered = sorted(latest.values(), key=lambda index: (index.position, index.blob))
    kept = [index for index in ordered if index.subject in batches]
    for kind in ("node", "edge"):
        kept += [index for index in ordered if index.kind == kind and index.subject in snapshots][
            -_VECTORS_KEPT:
        ]
    return tuple(kept)
