"""Pictures of fitted models. They need matplotlib, which the ``plot`` extra installs."""

from skmultilinear.plotting._images import BasisDisplay, ProjectionDisplay, SynthesisDisplay
from skmultilinear.plotting._manifold import ManifoldDisplay
from skmultilinear.plotting._tables import CoefficientDisplay, RankSweepDisplay, ViewAccuracyDisplay

__all__ = [
    "BasisDisplay",
    "CoefficientDisplay",
    "ManifoldDisplay",
    "ProjectionDisplay",
    "RankSweepDisplay",
    "SynthesisDisplay",
    "ViewAccuracyDisplay",
]
