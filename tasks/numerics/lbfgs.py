"""Limited-memory BFGS. SciPy's holds the GIL, which stops folds from being fitted side by side."""

from collections import deque
from collections.abc import Callable

import numpy as np

_MEMORY, _SUFFICIENT, _SHORTEST_STEP = 6, 1e-4, 1e-8


def minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    x: np.ndarray,
    steps: int,
    tolerance: float,
) -> np.ndarray:
    """Minimise a function by L-BFGS.

    `loss` gives value and gradient. Stops once a step gains under `tolerance` of the value.
    """
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    value, gradient = loss(x)
    scale = 1 / max(float(np.linalg.norm(gradient)), 1)
    for _ in range(steps):
        direction, shares = -gradient, []
        for moved, changed, curvature in reversed(history):
            shares.append(float(moved @ direction) / curvature)
            direction -= shares[-1] * changed
        direction *= scale
        for moved, changed, curvature in history:
            direction += (shares.pop() - float(changed @ direction) / curvature) * moved

        slope, length = float(gradient @ direction), 1.0
        while (
            not (trial := loss(x + length * direction))[0] <= value + _SUFFICIENT * length * slope
        ):
            if (length := length / 3) < _SHORTEST_STEP:
                return x
        moved, changed = length * direction, trial[1] - gradient
        if (curvature := float(moved @ changed)) > 0:
            history.append((moved, changed, curvature))
            scale = curvature / float(changed @ changed)
        x, gain, (value, gradient) = x + moved, value - trial[0], trial
        if gain < tolerance * abs(value) and len(history) == _MEMORY:
            break
    return x
