"""Recursive filters, which NumPy cannot vectorise over time."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import fast_kernel
from pullback.core.parallel import spans

_STEPS_PER_CALL = 1 << 27


def run_filters(A: Floats, K: Floats, C: Floats, states: Floats, innovations: Floats) -> Floats:
    """Outputs (n, d, times) of x' = A x + K e, y = C x + e, from the (n, m) first `states`."""
    count, channels, length = innovations.shape
    passed = np.broadcast_to(np.eye(channels), (count, channels, channels))
    steps = np.ascontiguousarray(np.block([[A, K], [C, passed]]))
    signals, states = innovations.copy(), states.copy()
    for span in spans(length, max(_STEPS_PER_CALL // max(steps.size, 1), 1)):
        _run(steps, states, signals, span.start, span.stop)
    return signals


@fast_kernel
def _run(steps: Floats, states: Floats, signals: Floats, start: int, stop: int) -> None:
    size, n_states = steps.shape[1], states.shape[1]
    joint = np.empty(size)
    for case in range(len(steps)):
        for t in range(start, stop):
            for i in range(size):
                joint[i] = states[case, i] if i < n_states else signals[case, i - n_states, t]
            for i in range(size):
                total = 0.0
                for j in range(size):
                    total += steps[case, i, j] * joint[j]
                if i < n_states:
                    states[case, i] = total
                else:
                    signals[case, i - n_states, t] = total
