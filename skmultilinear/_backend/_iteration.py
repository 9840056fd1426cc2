"""The one driver of iterations that treat many probes at once."""

from collections.abc import Callable

import numpy as np

from skmultilinear._backend._arrays import Array, namespace, take, to_host

Step = Callable[[list[Array], list[Array]], tuple[list[Array], Array]]


def iterate(step: Step, data: list[Array], state: list[Array], max_iter: int) -> list[Array]:
    """Repeat ``state, settled = step(data, state)``, and return the final state.

    Every array has a row for each probe. A probe's result is its state when it first settles, so it
    does not depend on the rest of the batch.
    """
    rows = np.arange(state[0].shape[0])
    if not max_iter or not len(rows):
        return state
    going, stopped_rows, results = np.ones(len(rows), bool), [], list[list[Array]]()
    for steps_left in reversed(range(max_iter)):
        state, settled = step(data, state)
        stops = going & to_host(settled) if steps_left else going
        if not stops.any():
            continue
        if stops.all() and not results:
            return state
        stopped, going = np.flatnonzero(stops), going ^ stops
        stopped_rows.append(rows[stopped])
        results.append([take(part, stopped) for part in state])
        if not len(kept := np.flatnonzero(going)):
            break
        if 3 * len(kept) <= 2 * len(going):  # until then, copying costs more than idle rows do
            data, state = ([take(part, kept) for part in parts] for parts in (data, state))
            rows, going = rows[kept], going[kept]
    xp, order = namespace(state[0]), np.argsort(np.concatenate(stopped_rows))
    return [take(xp.concat(parts), order) for parts in zip(*results, strict=True)]
