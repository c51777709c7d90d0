"""Sparse matrices for torch, and their products with dense ones.

A product is an embedding bag over 32-bit indices, which on a CPU is several times as fast as torch.sparse.
Its gradient is another, with the transpose, whose layout is found once for each pattern.
"""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from torch import Tensor

from graph_kernels.formats.limits import check_limit
from graph_kernels.graph.container import MAX_ELEMENTS
from graph_kernels.intrinsics import unsigned
from graph_kernels.jit import kernel

_SUM = 0


def tensor_of(array: np.ndarray, device: torch.device) -> Tensor:
    """Shares the array's memory on a CPU. Nothing writes to it, so it may be a mapped file's."""
    with warnings.catch_warnings(action="ignore"):
        return torch.from_numpy(array).to(device)


@kernel()
def _repeated_for_heads(
    offsets: NDArray[np.int32], columns: NDArray[np.int32], heads: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    new_offsets = np.zeros((len(offsets) - 1) * heads + 1, np.int32)
    new_columns = np.empty(len(columns) * heads, np.int32)
    count = 0
    for row in range(len(offsets) - 1):
        for head in range(heads):
            for entry in range(unsigned(offsets[row]), unsigned(offsets[row + 1])):
                new_columns[unsigned(count)] = columns[entry] * heads + head
                count += 1
            new_offsets[row * heads + head + 1] = count
    return new_offsets, new_columns


class Pattern:
    """Where a matrix's entries are, in compressed rows."""

    def __init__(self, offsets: np.ndarray, columns: np.ndarray, num_columns: int, device: torch.device):
        self._arrays = (columns.astype(np.int32, copy=False), offsets.astype(np.int32, copy=False))
        self.columns, self.offsets = (tensor_of(array, device) for array in self._arrays)
        self.num_rows, self.num_columns = len(offsets) - 1, num_columns
        self._for_heads: dict[int, Pattern] = {}

    def first(self, num_rows: int) -> "Pattern":
        columns, offsets = self._arrays
        return Pattern(
            offsets[: num_rows + 1], columns[: offsets[num_rows]], self.num_columns, self.columns.device
        )

    @cached_property
    def rows(self) -> Tensor:
        """Of each entry."""
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self.columns))

    @cached_property
    def transposed(self) -> tuple["Pattern", Tensor]:
        """With, for each of its entries, that entry's place in this pattern."""
        places = np.arange(len(self.columns), dtype=np.int32)
        other = scipy.sparse.csr_array((places, *self._arrays), (self.num_rows, self.num_columns)).tocsc()
        device = self.columns.device
        return Pattern(other.indptr, other.indices, self.num_rows, device), tensor_of(other.data, device)

    def for_heads(self, heads: int) -> "Pattern":
        """Row `r * heads + h` has the entries of row r, each in column `c * heads + h`."""
        if heads not in self._for_heads:
            columns, offsets = self._arrays
            check_limit(max(len(columns), self.num_columns) * heads, MAX_ELEMENTS, "edges times heads")
            arrays = _repeated_for_heads(offsets, columns, heads)
            self._for_heads[heads] = Pattern(*arrays, self.num_columns * heads, self.columns.device)
        return self._for_heads[heads]

    def bags(self, table: Tensor, weights: Tensor | None = None) -> Tensor:
        """For each row, the weighted sum of the rows of `table` that its entries name."""
        return torch.embedding_bag(table, self.columns, self.offsets, False, _SUM, False, weights, True)[0]

    def dots(self, of_rows: Tensor, of_columns: Tensor) -> Tensor:
        """For each entry, the dot product of its row's vector and its column's."""
        # torch calls its compressed tensors a beta.
        with warnings.catch_warnings(action="ignore"):
            zeros = of_rows.new_zeros(len(self.columns))
            shape = (self.num_rows, self.num_columns)
            mask = torch.sparse_csr_tensor(self.offsets, self.columns, zeros, shape, check_invariants=False)
        dots: Tensor = torch.sparse.sampled_addmm(
            mask, of_rows.contiguous(), of_columns.contiguous().T
        ).values()
        return dots


class Sparse:
    """A matrix whose values are not learned. None stands for ones."""

    def __init__(self, pattern: Pattern, values: Tensor | None = None) -> None:
        self.pattern = pattern
        self.values = values
        self._latest: tuple[Tensor, Tensor] | None = None

    @classmethod
    def of(cls, matrix: Any, device: torch.device) -> "Sparse":
        """From scipy's CSR."""
        pattern = Pattern(matrix.indptr, matrix.indices, matrix.shape[1], device)
        return cls(pattern, tensor_of(matrix.data.astype(np.float32, copy=False), device))

    @cached_property
    def transposed(self) -> "Sparse":
        pattern, places = self.pattern.transposed
        return Sparse(pattern, None if self.values is None else self.values.index_select(0, places))

    @cached_property
    def dense(self) -> Tensor:
        pattern = self.pattern
        dense = torch.zeros(pattern.num_rows, pattern.num_columns, device=pattern.columns.device)
        dense[pattern.rows, pattern.columns] = 1 if self.values is None else self.values
        return dense

    def __matmul__(self, table: Tensor) -> Tensor:
        if not table.requires_grad or not torch.is_grad_enabled():
            return self.pattern.bags(table.detach().contiguous(), self.values)
        product: Tensor = _Product.apply(self, table)  # type: ignore[no-untyped-call]
        return product

    def products(self, *tables: Tensor) -> tuple[Tensor, ...]:
        return tuple(self @ table for table in tables)

    def times_constant(self, table: Tensor) -> Tensor:
        """A first layer sums the same features in every epoch, so the latest answer is kept."""
        if self._latest is None or self._latest[0] is not table:
            self._latest = (table, self @ table)
        return self._latest[1]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Sparse, table: Tensor) -> Tensor:
        context.matrix = matrix
        return matrix.pattern.bags(table.detach().contiguous(), matrix.values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        transposed = context.matrix.transposed
        return None, transposed.pattern.bags(gradient.contiguous(), transposed.values)
