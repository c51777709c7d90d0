"""The best of many scored pairs of nodes, gathered a batch at a time."""

import numpy as np

from graph_kernels.arrays import Floats, Indices


class BestPairs:
    """The `count` highest positive scores, best first. Of those that tie, the first offered stay."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.sources: Indices = np.empty(0, np.uint32)
        self.targets: Indices = np.empty(0, np.uint32)
        self.values: Floats = np.empty(0)
        # False if the search stopped while a better pair was still possible.
        self.is_complete = True

    @property
    def threshold(self) -> float:
        """What a pair must beat."""
        return float(self.values[-1]) if len(self.values) == self.count else 0.0

    def offer(self, sources: Indices, targets: Indices, values: Floats) -> None:
        values = np.append(self.values, values)
        best = np.argsort(-values, kind="stable")[: self.count]
        best = best[values[best] > 0]
        self.sources = np.append(self.sources, sources)[best]
        self.targets = np.append(self.targets, targets)[best]
        self.values = values[best]

    def value_of(self, target: int) -> float:
        return float(self.values[self.targets == target].sum())
