"""torch's fused Adam, without its Optimizer class.

That class takes a tenth of a step on a small graph, and its first use loads torch's compiler, which takes
seconds.
"""

import torch
from torch import nn

from graph_kernels.learning.recipes import Recipe

_USUAL = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


class Adam:
    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        self.learning_rate = recipe.learning_rate
        # For each parameter: its gradient's mean, its mean square, and the steps taken.
        self.moments: dict[str, list[torch.Tensor]] = {}
        self._by_decay: dict[float, dict[str, nn.Parameter]] = {}
        for name, parameter in model.named_parameters():
            decay = recipe.hop_weight_decay if "hops" in name.split(".") else recipe.weight_decay
            self._by_decay.setdefault(decay, {})[name] = parameter
            self.moments[name] = [
                torch.zeros_like(parameter),
                torch.zeros_like(parameter),
                torch.zeros((), device=parameter.device),
            ]

    @torch.no_grad()
    def step(self) -> None:
        """Uses up the gradients."""
        for decay, group in self._by_decay.items():
            rows = [(p, p.grad, *self.moments[name]) for name, p in group.items() if p.grad is not None]
            if not rows:
                continue
            parameters, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
            settings = {"lr": self.learning_rate, "weight_decay": decay, **_USUAL}
            torch._foreach_add_(steps, 1)
            torch._fused_adam_(parameters, gradients, means, squares, [], steps, **settings)  # type: ignore[call-overload]
            for parameter in parameters:
                parameter.grad = None
