"""The processes that train one model together. Each holds all of it, and takes a share of every batch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed

Value = TypeVar("Value")

CPU = torch.device("cpu")


def device_for(gpus: float) -> torch.device:
    """A GPU may be reserved where torch can use none: a logical one, or beside torch's CPU build."""
    return torch.device("cuda") if gpus and torch.cuda.is_available() else CPU


@dataclass(frozen=True)
class Team:
    """With more than one member, torch's default process group must join them."""

    device: torch.device = CPU
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, items: np.ndarray) -> np.ndarray:
        """Every member needs a gradient, so too few items go whole to each."""
        return np.ascontiguousarray(items[self.rank :: self.size]) if len(items) >= self.size else items

    def average_gradients(self, parameters: Iterable[torch.nn.Parameter]) -> None:
        if self.size == 1:
            return
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        flat = torch.cat([gradient.reshape(-1) for gradient in gradients])
        torch.distributed.all_reduce(flat)
        for gradient, total in zip(gradients, flat.split([each.numel() for each in gradients]), strict=True):
            gradient.copy_(total.view(gradient.shape) / self.size)

    def mean(self, own: float) -> float:
        if self.size == 1:
            return own
        total = torch.tensor(own, device=self.device)
        torch.distributed.all_reduce(total)
        return float(total) / self.size

    def from_leader(self, compute: Callable[[], Value]) -> Value:
        """So that all members decide alike, such as when to stop."""
        box: list[Any] = [compute() if self.leads else None]
        if self.size > 1:
            torch.distributed.broadcast_object_list(box)
        value: Value = box[0]
        return value
