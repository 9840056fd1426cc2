"""The ways of matching a probe's feature vector to a person's template, behind one interface."""

from skmultilinear.recognition._scorers._base import Candidates, Scorer
from skmultilinear.recognition._scorers._discriminants import (
    KernelDiscriminant,
    Key,
    LinearDiscriminant,
)
from skmultilinear.recognition._scorers._embedding import Spread, scatter, shrinkage_share, whitener
from skmultilinear.recognition._scorers._gate import GatedSubspaces
from skmultilinear.recognition._scorers._places import PlaceGaussians
from skmultilinear.recognition._scorers._subspaces import (
    N_POOLED,
    KernelSubspaces,
    LinearSubspaces,
    kernel_exponents,
    lifted,
)
