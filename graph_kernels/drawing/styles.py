"""From a value for each node to its colour or its size."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Floats, Indices
from graph_kernels.drawing.markup import shown

PALETTE = (
    *("#3b74d1", "#f08c2e", "#3aa76d", "#dc4c5a", "#8e6bd0", "#2cb5c8", "#e2bd2b", "#e57fbb"),
    *("#96643f", "#9cc24a", "#24477f", "#a32d6f", "#1b6f62", "#93b7f0", "#f5b795", "#7a7a24"),
)
GREY = "#b4bac4"
_RAMP = np.array([[247, 222, 130], [122, 200, 140], [44, 157, 172], [52, 96, 170], [62, 30, 112]])


@dataclass(frozen=True)
class Key:
    label: str
    color: str
    # Of the whole graph's nodes. The steps of a scale have none.
    count: int | None = None


class Colors(NamedTuple):
    colors: list[str]
    kind: Literal["plain", "groups", "scale"]
    keys: list[Key]


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def as_floats(values: pa.Array) -> Floats:
    """What is missing or not finite becomes NaN."""
    floats = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(floats), floats, np.nan)


def ranked_groups(values: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct values and their counts, the commonest first."""
    counted = pa.Table.from_struct_array(pc.value_counts(values.drop_null()))
    counted = counted.sort_by([("counts", "descending"), ("values", "ascending")])
    return counted["values"].combine_chunks(), counted["counts"].to_numpy()


def group_color(rank: int) -> str:
    return PALETTE[rank] if rank < len(PALETTE) else GREY


def by_groups(values: pa.Array, drawn: Indices) -> Colors:
    """Groups are ranked in the whole graph, so that each has the same colour in every picture and chart."""
    groups, counts = ranked_groups(values)
    ranks = pc.index_in(values.take(drawn), groups).fill_null(-1).to_numpy()
    present = np.unique(ranks[ranks >= 0])
    # A group too small for a colour of its own borrows one that this picture does not use.
    spare = [color for rank, color in enumerate(PALETTE) if rank not in present]
    color_of = {
        rank: PALETTE[rank] if rank < len(PALETTE) else spare.pop(0)
        for rank in present[: len(PALETTE)].tolist()
    }
    keys = [
        Key(shown(groups[rank].as_py(), 60), color, int(counts[rank])) for rank, color in color_of.items()
    ]
    if len(others := present[len(PALETTE) :]):
        keys.append(Key(f"{len(others):,} more", GREY, int(counts[others].sum())))
    if (ranks < 0).any():
        keys.append(Key("no value", GREY, values.null_count))
    return Colors([color_of.get(rank, GREY) for rank in ranks.tolist()], "groups", keys)


def by_scale(values: Floats) -> Colors:
    known = values[~np.isnan(values)]
    if not len(known):
        return Colors([GREY] * len(values), "groups", [Key("no value", GREY)])
    low, high = known.min(), known.max()
    # Most scores have a long tail, and on an even scale all but a few nodes would look alike.
    power = 0.5 if np.median(_shares(known)) < 0.2 else 1
    steps = np.linspace(0, 1, len(_RAMP))
    marks = low * (1 - steps ** (1 / power)) + high * steps ** (1 / power)
    keys = [Key(shown(mark), color) for mark, color in zip(marks.tolist(), _on_ramp(steps), strict=True)]
    return Colors(_on_ramp(_shares(values) ** power), "scale", keys)


def radii(values: Floats, usual: float) -> Floats:
    """The area grows in step with the value, from the smallest disc at zero or at the least value."""
    shares = np.nan_to_num(_shares(np.append(values, 0)))[:-1]
    if not shares.any():
        return np.full(len(values), usual)
    smallest, largest = usual * 0.6, min(usual * 3.2, usual + 14)
    sizes = np.sqrt(smallest**2 + shares * (largest**2 - smallest**2))
    return np.asarray(sizes * min(1, 1.05 * usual / sizes.mean()))


def _shares(values: Floats) -> Floats:
    # Halved, so that the range cannot overflow.
    above = values / 2 - np.fmin.reduce(values / 2, initial=np.inf)
    return np.asarray(above / (np.fmax.reduce(above, initial=0) or 1))


def _on_ramp(shares: Floats) -> list[str]:
    steps = np.linspace(0, 1, len(_RAMP))
    red, green, blue = (np.interp(np.nan_to_num(shares), steps, part).astype(int) for part in _RAMP.T)
    codes = np.where(np.isnan(shares), int(GREY[1:], 16), red << 16 | green << 8 | blue)
    return [f"#{code:06x}" for code in codes.tolist()]
