"""Linear maps and dropout, which take most of a step's time once the sparse products are quick."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from graph_kernels.learning.sparse import Sparse

Input = Tensor | Sparse

_WORTH_SEEDING = 2**14


def glorot(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


class Linear(nn.Module):
    """Its weight is inputs by outputs, as a product with sparse rows needs."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(inputs, outputs)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Input) -> Tensor:
        return (x @ self.weight).add_(self.bias)


def _random_words(count: int, device: torch.device) -> Tensor:
    """On a CPU, torch's generator only seeds NumPy's, which is several times as fast."""
    if device.type == "cpu" and count > _WORTH_SEEDING:
        return torch.from_numpy(np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(count))
    return torch.empty(count, dtype=torch.int64, device=device).random_(-(2**63), None)


class Survivors:
    """A dropout mask, from one random byte a value. So the rate is rounded to a 256th."""

    def __init__(self, like: Tensor, rate: float) -> None:
        dropped = min(255, round(rate * 256))
        random_bytes = _random_words(like.numel() // 8 + 1, like.device).view(torch.uint8)
        self.kept = random_bytes[: like.numel()].view(like.shape).ge_(dropped)
        self.scale = 256 / (256 - dropped)

    def of(self, values: Tensor) -> Tensor:
        return self.kept.to(values.dtype).mul_(self.scale).mul_(values)


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, rate: float) -> Tensor:
        context.survivors = survivors = Survivors(x, rate)
        return survivors.of(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.survivors.of(gradient), None


class _RectifiedDropout(torch.autograd.Function):
    """Keeps only its output, which the next layer keeps anyway: the zeros in it are the mask."""

    @staticmethod
    def forward(context: Any, x: Tensor, rate: float) -> Tensor:
        survivors = Survivors(x, rate)
        output = survivors.of(x).relu_()
        context.scale = survivors.scale
        context.save_for_backward(output)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.ops.aten.threshold_backward(gradient, *context.saved_tensors, 0).mul_(
            context.scale
        ), None


def dropout(x: Tensor, rate: float) -> Tensor:
    return _Dropout.apply(x, rate) if rate else x  # type: ignore[no-untyped-call]


def relu_dropout(x: Tensor, rate: float) -> Tensor:
    return _RectifiedDropout.apply(x, rate) if rate else x.relu()  # type: ignore[no-untyped-call]


def entry_dropout(matrix: Sparse, rate: float) -> Sparse:
    if not rate or matrix.values is None:
        return matrix
    return Sparse(matrix.pattern, Survivors(matrix.values, rate).of(matrix.values))


def first_rows(x: Tensor, count: int) -> Tensor:
    """A slice that takes every row would still cost a copy in the backward pass."""
    return x if len(x) == count else x[:count]
