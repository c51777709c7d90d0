"""Random numbers for kernels: SplitMix64 (Steele et al., 2014), whose whole state is one word."""

import numpy as np

from graph_kernels.intrinsics import signed
from graph_kernels.jit import subroutine

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


@subroutine
def new_state(seed: int) -> np.ndarray:
    return np.full(1, np.uint64(seed))


@subroutine
def uniform(state: np.ndarray) -> float:
    """In [0, 1)."""
    state[0] += _STEP
    word = state[0]
    word = (word ^ (word >> np.uint64(30))) * _FIRST_MIX
    word = (word ^ (word >> np.uint64(27))) * _SECOND_MIX
    return signed((word ^ (word >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@subroutine
def below(state: np.ndarray, bound: int) -> int:
    return signed(uniform(state) * bound)
