"""What lies between two layers (batch normalisation, activation and dropout), left for the next product.

On a large graph each of those steps would make an array larger than the cache, and so would its gradient.
Here they run a few rows at a time, straight into the product, and the backward pass computes them again.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import elu_

from graph_kernels.learning.dense import Survivors

# Fewer values than this fit in the cache anyway.
WORTH_DEFERRING = 2**22
_VALUES_AT_ONCE = 2**18


class Deferred(NamedTuple):
    values: Tensor
    norm: nn.BatchNorm1d | None
    # Otherwise ReLU.
    is_elu: bool
    rate: float

    def products(self, *weights: Tensor) -> tuple[Tensor, ...]:
        affine = (self.norm.weight, self.norm.bias) if self.norm else (None, None)
        products: tuple[Tensor, ...] = _Products.apply(self[1:], self.values, *affine, *weights)  # type: ignore[no-untyped-call]
        return products

    def __matmul__(self, weight: Tensor) -> Tensor:
        return self.products(weight)[0]


class _Normalisation:
    """By this batch's own statistics, which it adds to the running ones."""

    def __init__(self, norm: nn.BatchNorm1d, values: Tensor) -> None:
        running = (norm.running_mean, norm.running_var)
        self._mean, variance = torch.batch_norm_update_stats(values, *running, norm.momentum or 0)
        self._inverse_spread = (variance + norm.eps).rsqrt()
        self._scale = norm.weight * self._inverse_spread
        self._shift = norm.bias - self._mean * self._scale

    def write(self, values: Tensor, output: Tensor) -> None:
        torch.addcmul(self._shift, values, self._scale, out=output)

    def affine_gradients(self, gradient: Tensor, values: Tensor) -> Tensor:
        """These rows' shares: of the weight's, and of the bias's."""
        statistics, wanted = (self._mean, self._inverse_spread), (False, True, True)
        found = torch.ops.aten.native_batch_norm_backward(
            gradient, values, self._scale, None, None, *statistics, True, 0, wanted
        )
        return torch.stack(found[1:])

    def pass_back(self, gradient: Tensor, values: Tensor, of_weight: Tensor, of_bias: Tensor) -> None:
        """In place."""
        slope = -self._scale * self._inverse_spread * of_weight / len(values)
        offset = -self._scale * of_bias / len(values) - slope * self._mean
        for rows in _runs(values):
            gradient[rows].mul_(self._scale).addcmul_(values[rows], slope).add_(offset)


def _runs(values: Tensor) -> Iterator[slice]:
    count = max(1, _VALUES_AT_ONCE // values.shape[1])
    return (slice(first, first + count) for first in range(0, len(values), count))


def _hidden_runs(context: Any, values: Tensor, kept: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Each run's rows, their outputs and their dropout mask, in memory that the next run takes over."""
    room = values.new_empty(2, *values[next(_runs(values))].shape)
    for rows in _runs(values):
        hidden, mask = room[:, : len(values[rows])]
        if context.normalisation:
            context.normalisation.write(values[rows], hidden)
        else:
            hidden.copy_(values[rows])
        (elu_ if context.is_elu else torch.relu_)(hidden)
        yield rows, hidden.mul_(mask.copy_(kept[rows])), mask


class _Products(torch.autograd.Function):
    """Dropout's scale goes into the weights, which are far smaller than the values."""

    @staticmethod
    def forward(context: Any, steps: Any, values: Tensor, *parameters: Tensor) -> tuple[Tensor, ...]:
        norm, context.is_elu, rate = steps
        context.normalisation = norm and _Normalisation(norm, values)
        survivors = Survivors(values, rate)
        context.scale = survivors.scale
        weights = [weight * survivors.scale for weight in parameters[2:]]
        context.save_for_backward(values, survivors.kept, *weights)
        products = tuple(values.new_empty(len(values), weight.shape[1]) for weight in weights)
        for rows, hidden, _ in _hidden_runs(context, values, survivors.kept):
            for weight, product in zip(weights, products, strict=True):
                torch.mm(hidden, weight, out=product[rows])
        return products

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        values, kept, *weights = context.saved_tensors
        of_values, of_weights = torch.empty_like(values), [torch.zeros_like(each) for each in weights]
        of_affine = values.new_zeros(2, values.shape[1])
        for rows, hidden, mask in _hidden_runs(context, values, kept):
            passed = of_values[rows]
            for index, gradient in enumerate(gradients):
                of_weights[index].addmm_(hidden.T, gradient[rows], alpha=context.scale)
                passed.addmm_(gradient[rows], weights[index].T, beta=min(index, 1))
            if context.is_elu:
                passed.mul_(hidden.clamp_(max=0).add_(mask))
            else:
                torch.ops.aten.threshold_backward.grad_input(passed, hidden, 0, grad_input=passed)
            if context.normalisation:
                of_affine += context.normalisation.affine_gradients(passed, values[rows])
        if not context.normalisation:
            return None, of_values, None, None, *of_weights
        context.normalisation.pass_back(of_values, values, *of_affine)
        return None, of_values, *of_affine, *of_weights
