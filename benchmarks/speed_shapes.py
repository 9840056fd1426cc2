"""Time ``m_mode_svd`` beside TensorLy's ``tucker`` on tensors of odd shapes, at their defaults."""

from functools import partial
from math import prod

import numpy as np
from common import seconds
from tensorly import tucker_to_tensor
from tensorly.decomposition import tucker

from skmultilinear.algebra import m_mode_svd

SHAPES = [
    ((4, 5, 3000), (3, 3, 3)),
    ((4, 5, 3000), (4, 5, 20)),
    ((3000, 4, 5), (5, 3, 3)),
    ((30, 30, 3000), (5, 5, 5)),
    ((2, 1000, 1000), (2, 10, 10)),
    ((200, 200, 5), (10, 10, 3)),
    ((500, 300), (10, 10)),
    ((60, 60, 60), (8, 8, 8)),
    ((20, 20, 20, 20), (4, 4, 4, 4)),
    ((6, 6, 6, 6, 6), (3, 3, 3, 3, 3)),
    ((10, 10, 10), (3, 3, 3)),
    ((3, 3, 3), (2, 2, 2)),
]

rng = np.random.default_rng(0)
for shape, ranks in SHAPES:
    matrices = [rng.normal(size=pair) for pair in zip(shape, ranks, strict=True)]
    signal = tucker_to_tensor((rng.normal(size=ranks), matrices)) / prod(ranks) ** 0.5
    noise = rng.normal(size=shape)
    for name, tensor in [("planted", signal + 0.05 * noise), ("noise", noise)]:
        calls = [partial(function, tensor, list(ranks)) for function in (m_mode_svd, tucker)]
        ours, theirs = (seconds(call, 0.5) for call in calls)
        errors = [np.linalg.norm(tucker_to_tensor(call()) - tensor) for call in calls]
        print(
            f"{shape!s:<18}{ranks!s:<17}{name:<8}{1e3 * ours:8.2f} ms {theirs / ours:6.2f} x as "
            "fast,"
            f" error {errors[0]:.5g} against {errors[1]:.5g}"
        )
