"""Train and test splits of public data sets, which are read from a folder of .npz files."""

from dataclasses import dataclass, field

import numpy as np
from common import TRAINED_ANGLES, read_npz
from scipy.ndimage import uniform_filter

from skmultilinear.datasets import make_faces


def inner_views(t):
    return [(t.view != view, t.view == view) for view in np.unique(t.view)[1:-1]]


def rest(*trained):
    return [(mask, ~mask) for mask in trained]


def side_light(t):
    cosine = np.cos(np.radians(t.azimuth)) * np.cos(np.radians(t.elevation))
    near, reached = (cosine >= np.cos(np.radians(angle)) for angle in (25.5, 78))
    return [(near, reached & ~near)]


def eight_lights(t):
    number = t.illumination.rank(method="dense") - 1
    return rest(number % 8 == 1, number % 8 == 6)


@dataclass
class Split:
    source: str
    folds: object
    factors: list = field(default_factory=lambda: ["view"])
    rows: str | None = None
    shrink: int = 1

    def load(self, folder):
        """The images, the target, the factors, and a list of (train, test) masks."""
        if self.source == "make_faces":
            faces = make_faces(200, views=range(-40, 41, 20), illuminations=[0], random_state=0)
            images, t = faces.images, faces.factors.assign(person=faces.target)
        else:
            images, t = read_npz(f"{folder}/{self.source}.npz")
        t = t.query(self.rows) if self.rows else t
        step = self.shrink
        images = uniform_filter(images[t.index].astype(float), (1, step, step))[:, ::step, ::step]
        folds = [tuple(map(np.asarray, fold)) for fold in self.folds(t)]
        return images, t["person" if "person" in t else "object"], t[self.factors], folds


LEVEL = "abs(tilt) <= 30"
MAIN = {
    "Pointing, view out": Split("pointing04", inner_views, ["view", "series"], "tilt == 0"),
    "Pointing, between": Split(
        "pointing04",
        lambda t: [((t.view % 45 == 0) & (t.tilt % 30 == 0), t.view % 45 != 0)],
        ["view", "tilt", "series"],
        LEVEL,
    ),
    "Pointing, other day": Split(
        "pointing04", lambda t: rest(t.series == 1, t.series == 2), ["view", "tilt"], LEVEL
    ),
    "Yale B, side light": Split("yale_b", side_light, ["illumination"]),
    "Yale B, 8 lights": Split("yale_b", eight_lights, ["illumination"]),
    "COIL, 6 views": Split("coil20", lambda t: rest(t.view % 60 == 0)),
    "lit heads": Split(
        "heads_lit", lambda t: rest(t.view.isin(TRAINED_ANGLES)), ["view", "illumination"]
    ),
    "turning heads": Split("heads_turning", inner_views),
}
# Harder cases of other kinds, which guard against suiting the eight above alone.
FURTHER = {
    "200 thumbnails": Split("make_faces", inner_views, shrink=3),
    "COIL, 4 sides": Split("coil20", lambda t: rest(t.view % 90 == 0)),
    "Pointing, beyond": Split(
        "pointing04",
        lambda t: rest(t.view.abs() <= 30),
        ["view", "series"],
        "tilt == 0 & abs(view) <= 60",
    ),
    "CMU, unordered views": Split(
        "cmu_faces",
        lambda t: rest(*(t.view != view for view in t.view.unique())),
        ["view", "expression", "eyes"],
    ),
}
