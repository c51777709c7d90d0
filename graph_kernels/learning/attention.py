"""Graph attention (Velickovic et al., 2018), with no tensor of edges by channels.

Each head is one sparse product. The backward pass is written out, so that only the weights are kept.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from graph_kernels.learning.blocks import Block
from graph_kernels.learning.deferred import Deferred
from graph_kernels.learning.dense import Input, Survivors, first_rows, glorot
from graph_kernels.learning.sparse import Pattern

_SLOPE = 0.2


def _row_totals(pattern: Pattern, values: Tensor, reduction: str = "sum") -> Tensor:
    return torch.segment_reduce(values, reduction, offsets=pattern.offsets, unsafe=True)


class _Attend(torch.autograd.Function):
    """`messages` is sources by heads by channels. The scores have a column for each head."""

    @staticmethod
    def forward(
        context: Any, messages: Tensor, of_sources: Tensor, of_targets: Tensor, pattern: Pattern, rate: float
    ) -> Tensor:
        rows = pattern.rows
        scores = of_sources.index_select(0, pattern.columns).add_(of_targets.index_select(0, rows))
        context.is_positive = scores > 0
        leaky_relu(scores, _SLOPE, inplace=True)
        weights = scores.sub_(_row_totals(pattern, scores, "max").index_select(0, rows)).exp_()
        weights.div_(_row_totals(pattern, weights).index_select(0, rows))
        kept = Survivors(weights, rate).of(weights) if rate else weights
        context.pattern = pattern
        context.save_for_backward(messages, weights, kept)
        return pattern.bags_by_head(messages.detach(), kept.T.contiguous())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        messages, weights, kept = context.saved_tensors
        pattern: Pattern = context.pattern
        transposed, places = pattern.transposed
        gradient = gradient.reshape(-1, *messages.shape[1:])
        dots = [pattern.dots(gradient[:, head], messages[:, head]) for head in range(gradient.shape[1])]
        of_scores = torch.stack(dots, dim=1).mul_(kept)
        of_scores.addcmul_(weights, _row_totals(pattern, of_scores).index_select(0, pattern.rows), value=-1)
        of_scores.mul_(context.is_positive.view(torch.uint8).to(kept.dtype).clamp_(min=_SLOPE))
        of_messages = transposed.bags_by_head(gradient, kept.index_select(0, places).T.contiguous())
        return (
            of_messages.view_as(messages),
            transposed.bags(of_scores, indices=places),
            _row_totals(pattern, of_scores),
            None,
            None,
        )


class Attention(nn.Module):
    """The heads' outputs stand side by side."""

    def __init__(self, inputs: int, outputs: int, heads: int, edge_dropout: float) -> None:
        super().__init__()
        self.weight = glorot(inputs, outputs)
        self.source, self.target = (glorot(heads, outputs // heads) for _ in range(2))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self._edge_dropout = edge_dropout

    def forward(self, x: Input | Deferred, block: Block) -> Tensor:
        heads = len(self.source)
        messages = x @ self.weight
        # One thin product gives every head's scores, where multiplying and summing would copy the messages.
        scores = messages @ torch.cat([torch.block_diag(*self.source), torch.block_diag(*self.target)]).T
        of_sources, of_targets = scores[:, :heads], first_rows(scores, block.num_targets)[:, heads:]
        output: Tensor = _Attend.apply(  # type: ignore[no-untyped-call]
            messages.view(len(messages), heads, -1),
            of_sources.contiguous(),
            of_targets.contiguous(),
            block.pattern,
            self._edge_dropout * self.training,
        )
        return output.add_(self.bias)
