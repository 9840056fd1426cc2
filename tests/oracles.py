"""The papers' equations, written out naively."""

from functools import reduce

import numpy as np
from tensorly import unfold


def algorithm_3_1(response, sweeps):
    """Steps 3 to 5 of Vasilescu's Algorithm 3.1, for one response tensor."""
    modes = range(response.ndim)
    ys = [np.linalg.norm(unfold(response, m), axis=0) for m in modes]
    r = [unfold(response, m) @ y / (y @ y) for m, y in enumerate(ys)]
    for _ in range(sweeps):
        for m in modes:
            y = reduce(np.kron, r[:m] + r[m + 1 :])
            r[m] = unfold(response, m) @ y / (y @ y)
    return r
