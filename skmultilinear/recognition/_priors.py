"""How likely each class is before a probe is seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from skmultilinear._backend import Array


def read_priors(priors: Any, classes: pd.Index) -> dict[Any, float]:
    """The log of each label's prior, over that of the average trained class."""
    if priors is None:
        return {}
    if not isinstance(priors, Mapping | pd.Series):
        if np.shape(priors) != (len(classes),):
            raise ValueError(
                f"priors must be a dict by label, or hold one number for each of the "
                f"{len(classes)} classes, in sorted order; got {priors!r}."
            )
        priors = dict(zip(classes, priors, strict=True))
    priors = dict(priors)
    if missing := [label for label in classes.tolist() if label not in priors]:
        raise ValueError(f"priors needs a number for every class, and has none for {missing[:5]}.")
    values = np.array(list(priors.values()))
    valid = values.dtype.kind in "iuf" and np.isfinite(values).all() and (values >= 0).all()
    if not valid or not (mean := np.mean([priors[label] for label in classes])):
        raise ValueError(f"priors must be numbers, none negative and not all zero; got {priors!r}.")
    # A prior of zero gets a finite log, which no score makes up for.
    logs = np.log(values / mean, where=values > 0, out=np.full(len(values), -1e6))
    return dict(zip(priors, logs.tolist(), strict=True))


def log_priors(priors: Mapping[Any, float], labels: pd.Index) -> Array:
    """One for each label. Newcomers whom `priors` does not name count as average."""
    return np.array([priors.get(label, 0.0) for label in labels])
