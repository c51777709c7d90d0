"""Graph attention (Velickovic et al., 2018), with no tensor of edges by channels.

Each head of a node counts as a node of its own, so all the heads take one sparse product. The backward pass
is written out, so that only the weights are kept.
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
    """Its inputs and its output have a row for each node, in which the heads stand side by side."""

    @staticmethod
    def forward(
        context: Any, messages: Tensor, of_sources: Tensor, of_targets: Tensor, pattern: Pattern, rate: float
    ) -> Tensor:
        context.heads = heads = of_sources.shape[1]
        context.pattern = pattern = pattern.for_heads(heads)
        messages, rows = messages.detach().view(pattern.num_columns, -1), pattern.rows
        scores = of_sources.flatten().index_select(0, pattern.columns)
        scores += of_targets.flatten().index_select(0, rows)
        context.is_positive = scores > 0
        leaky_relu(scores, _SLOPE, inplace=True)
        weights = scores.sub_(_row_totals(pattern, scores, "max").index_select(0, rows)).exp_()
        weights.div_(_row_totals(pattern, weights).index_select(0, rows))
        kept = Survivors(weights, rate).of(weights) if rate else weights
        context.save_for_backward(messages, weights, kept)
        # Detached, it no longer counts as a view, so the caller may add to it in place.
        return pattern.bags(messages, kept).view(len(of_targets), -1).detach()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        messages, weights, kept = context.saved_tensors
        pattern: Pattern = context.pattern
        transposed, places = pattern.transposed
        gradient = gradient.reshape(pattern.num_rows, -1).contiguous()
        of_scores = pattern.dots(gradient, messages).mul_(kept)
        of_scores.addcmul_(weights, _row_totals(pattern, of_scores).index_select(0, pattern.rows), value=-1)
        of_scores.mul_(context.is_positive.view(torch.uint8).to(kept.dtype).clamp_(min=_SLOPE))
        of_messages = transposed.bags(gradient, kept.index_select(0, places))
        of_sources = kept.new_zeros(len(messages)).index_add_(0, pattern.columns, of_scores)
        return (
            of_messages.view(len(messages) // context.heads, -1),
            of_sources.view(-1, context.heads),
            _row_totals(pattern, of_scores).view(-1, context.heads),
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
        # One thin product gives every head's scores, where multiplying and summing would copy the messages.
        scoring = torch.cat([torch.block_diag(*self.source), torch.block_diag(*self.target)]).T
        if isinstance(x, Deferred):
            messages, scores = x.products(self.weight, self.weight @ scoring)
        else:
            messages = x @ self.weight
            # Taken from the input, the scores add nothing to the messages' far larger gradient.
            scores = x @ (self.weight @ scoring) if isinstance(x, Tensor) else messages @ scoring
        of_sources, of_targets = scores.chunk(2, dim=1)
        of_targets, rate = first_rows(of_targets, block.num_targets), self._edge_dropout * self.training
        output: Tensor = _Attend.apply(messages, of_sources, of_targets, block.pattern, rate)  # type: ignore[no-untyped-call]
        return output.add_(self.bias)
