"""Random numbers for cascades: SplitMix64, inlined, since a draw is most of an edge's cost."""

import numpy as np

from ..numerics.kernels import kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@kernel(inline="always")
def stream(seed: int | np.uint64, number: int) -> np.uint64:
    """Seed a random stream for `number`, so that results do not depend on the threads."""
    return _mix(_mix(np.uint64(seed) + _STEP) + np.uint64(number) * _STEP)


@kernel(inline="always")
def draw(state: np.uint64) -> tuple[np.uint64, float]:
    """Draw a number from [0, 1). Returns the next state, and the number."""
    state += _STEP
    return state, np.int64(_mix(state) >> np.uint64(11)) * 2.0**-53


@kernel(inline="always")
def _mix(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))
