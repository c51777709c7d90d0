"""Which items train a model, which pick its epoch, and which test it."""

import re
from typing import Annotated, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, model_validator

from graph_kernels.arrays import Integers
from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.learning.labels import Labels

Fraction = Annotated[float, Field(ge=0, le=1)]

PARTS = ("train", "val", "test")
# Such as `train_idx`, `valid_edge_neg`, or `time_test` of the split called `time`.
_STORED_PART = re.compile(
    r"(?:(?P<name>.+?)[_.])??(?P<part>train|val|test)(?:id|idation)?"
    r"(?:_(?:idx|index|nodes|(?P<edges>edges?|edge_index)))?(?P<negative>_neg)?"
)


class Division(BaseModel):
    """How to split: as the graph's masks or named split say, by fractions, or into folds."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: str | None = None
    # Draws a split in the usual shares, even where the graph has its own.
    is_random: bool = False
    train: Fraction | None = None
    val: Fraction | None = None
    test: Fraction | None = None
    folds: int | None = Field(None, ge=2, le=100)

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [share for share in (self.train, self.val, self.test) if share is not None]
        if sum(given) > 1 + 1e-9 or self.train == 0:
            raise ValueError("the fractions add up to at most 1, and train is above 0")
        if self.name is not None and (given or self.folds):
            raise ValueError("a named split takes no fractions or folds")
        if self.folds and (self.train, self.test) != (None, None):
            raise ValueError("folds take only the fraction `val`")
        return self

    @property
    def is_drawn(self) -> bool:
        return self.is_random or any(
            value is not None for value in (self.train, self.val, self.test, self.folds)
        )

    def shares(self, usual: tuple[float, float, float]) -> np.ndarray:
        """The parts that are not given divide the rest in their usual proportions."""
        given = np.array([self.train, self.val, self.test], float)
        rest = np.where(np.isnan(given), usual, 0)
        left = max(0.0, 1 - float(np.nansum(given)))
        return np.asarray(np.nan_to_num(given) + rest / max(rest.sum(), 1e-9) * left)


class Split(NamedTuple):
    train: Integers
    val: Integers
    test: Integers


def drawn(items: Integers, shares: np.ndarray, seed: int, groups: np.ndarray | None = None) -> Split:
    """At random, with each group in proportion."""
    ordered = _interleaved(items, seed, groups)
    val, test = (max(round(share * len(items)), int(share > 1e-9)) for share in shares[1:])
    train = min(
        len(items) - val - test, len(items) if shares.sum() > 1 - 1e-9 else round(shares[0] * len(items))
    )
    if train < 1:
        raise CodedError("INVALID_ARGUMENT", f"{len(items)} examples are too few to split and train on.")
    return Split(*map(np.sort, np.split(ordered, np.cumsum([train, val, test]))[:3]))


def _interleaved(items: Integers, seed: int, groups: np.ndarray | None) -> Integers:
    """Shuffled so that any stretch holds each group in proportion."""
    shuffled = np.random.default_rng(seed).permutation(items)
    if groups is None:
        return shuffled
    shuffled = shuffled[np.argsort(groups[shuffled], kind="stable")]
    sizes = np.bincount(groups[shuffled])
    places = np.arange(len(items)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return shuffled[np.argsort((places + 0.5) / np.repeat(sizes, sizes), kind="stable")]


def split_labelled(
    labels: Labels, division: Division, usual: tuple[float, float, float], seed: int, fold: int
) -> Split:
    items, groups = labels.known, labels.values if labels.target.kind == "classes" else None
    if not division.folds:
        return drawn(items, division.shares(usual), seed, groups)
    if len(items) < division.folds:
        raise CodedError("INVALID_ARGUMENT", f"{len(items)} examples are too few for {division.folds} folds.")
    test = np.sort(np.array_split(_interleaved(items, seed, groups), division.folds)[fold])
    val = 0.1 if division.val is None else division.val
    return drawn(np.setdiff1d(items, test), np.array([1 - val, val, 0]), seed + fold, groups)._replace(
        test=test
    )


def stored_parts(graph: Graph, name: str | None, *, of_edges: bool) -> dict[str, pa.Array]:
    """The graph's own split, by part: `train`, `val`, `test`, and for edges `val_neg` and `test_neg`."""
    splits: dict[str | None, dict[str, pa.Array]] = {}
    for key, column in graph.splits.items():
        match = _STORED_PART.fullmatch(key)
        if match and of_edges == bool(match["edges"] or match["negative"] or pa.types.is_nested(column.type)):
            splits.setdefault(match["name"], {})[match["part"] + (match["negative"] or "")] = column
    masks = {part: graph.node_data[f"{part}_mask"] for part in PARTS if f"{part}_mask" in graph.node_data}
    if masks and not of_edges:
        splits[None] = {part: pa.array(np.flatnonzero(mask.fill_null(False))) for part, mask in masks.items()}
    if name in splits:
        return splits[name]
    if name is None and len(splits) <= 1:
        return next(iter(splits.values()), {})
    problem = "The graph has several splits" if name is None else f"There is no split {quoted(name)}"
    raise CodedError("INVALID_ARGUMENT", f"{problem}. `split` may name: {listed(filter(None, splits))}.")


def split_nodes(graph: Graph, labels: Labels, division: Division, seed: int, fold: int) -> tuple[Split, str]:
    """With a note for the evidence."""
    given = {} if division.is_drawn else stored_parts(graph, division.name, of_edges=False)
    if not given:
        return split_labelled(labels, division, (0.6, 0.2, 0.2), seed, fold), "drawn by the seed"
    known = labels.known
    parts = {part: np.intersect1d(np.asarray(given[part]), known) for part in given}
    taken = np.concatenate(list(parts.values()))
    if len(np.unique(taken)) < len(taken):
        raise CodedError("INVALID_ARGUMENT", "The graph's masks overlap, so a test would prove nothing.")
    origin = "the graph's own"
    if "train" not in parts:
        val = 0 if "val" in parts else 0.2
        rest = drawn(np.setdiff1d(known, taken), np.array([1 - val, val, 0]), seed)
        parts, origin = rest._asdict() | parts, "the graph's own, with the other labelled nodes for training"
    if not len(parts["train"]):
        raise CodedError("INVALID_ARGUMENT", "No node of the training split has a label.")
    return Split(*(parts.get(part, known[:0]) for part in PARTS)), origin


def split_note(sizes: tuple[int, ...], unit: str, origin: str) -> str:
    note = "The split is {}: {:,} {} for training, {:,} for validation and {:,} for testing."
    last = " With no validation data, the last epoch was kept." * (not sizes[1])
    return note.format(origin, sizes[0], unit, *sizes[1:]) + last
