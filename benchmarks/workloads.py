"""The inputs of the speed benchmark: the paper's size, a tiny one, and ten times each side."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from common import TRAINED_ANGLES, UNSEEN_ANGLES
from joblib import Memory

from skmultilinear.datasets import make_faces


@dataclass(frozen=True)
class Size:
    people: int = 75
    views: tuple = tuple(TRAINED_ANGLES)
    lights: tuple = tuple(TRAINED_ANGLES)
    image_shape: tuple = (107, 80)
    probes: int = 6075

    def render(self):
        design = {"views": self.views, "illuminations": self.lights}
        return make_faces(self.people, **design, image_shape=self.image_shape, random_state=0)


def angles(count):
    return tuple(np.linspace(-35, 35, count).round(1).tolist())


# Where the model is ten times as large, a sixth of the probes keeps the run short.
SIZES = {
    "tiny": Size(10, angles(5), angles(2), (32, 32), probes=100),
    "paper": Size(),
    "people": Size(people=750, probes=1000),
    "conditions": Size(views=angles(20), lights=angles(18), probes=1000),
    "pixels": Size(image_shape=(338, 253), probes=1000),
    "probes": Size(probes=60750),
    "crowd": Size(people=2000, image_shape=(32, 32), probes=1000),
}


@dataclass
class Workload:
    size: Size
    images: np.ndarray
    y: pd.Series
    factors: pd.DataFrame
    probes: np.ndarray

    @classmethod
    def of(cls, size, cache=None):
        """Eight-bit images, so that every dtype holds the same values."""
        render = Memory(cache, verbose=0).cache(_render)
        unseen = replace(size, views=tuple(UNSEEN_ANGLES), lights=tuple(UNSEEN_ANGLES), probes=0)
        probes = render(replace(unseen, people=min(size.people, 75, size.probes // 81 + 1)))[0]
        probes = probes[np.arange(size.probes) % len(probes)]
        return cls(size, *render(replace(size, probes=0)), probes)

    def astype(self, dtype):
        return replace(self, images=self.images.astype(dtype), probes=self.probes.astype(dtype))

    def holed(self):
        """Without a random tenth of the cells."""
        kept = np.random.default_rng(0).permutation(len(self.y)) >= len(self.y) // 10
        return replace(self, images=self.images[kept], y=self.y[kept], factors=self.factors[kept])

    @property
    def shape(self):
        return self.size.people, len(self.size.views), len(self.size.lights)

    @property
    def ranks(self):
        """Those of Vasilescu's Table 1, with all people but one."""
        return {"target": self.size.people - 1, "view": 3, "illumination": 1}


def _render(size):
    faces = size.render()
    return np.round(255 * faces.images).astype(np.uint8), faces.target, faces.factors
