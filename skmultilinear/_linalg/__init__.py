"""Linear algebra on plain arrays: products, spectra, ridge solves, spans and groups."""

from skmultilinear._linalg._groups import (
    Groups,
    distinct_rows,
    evenly_spaced,
    highest,
    numbered,
    rank_in_group,
    renumbered,
    soft_bands,
    thinned,
)
from skmultilinear._linalg._numerics import (
    check_finite,
    divide,
    dots,
    parabola_offsets,
    softmax,
    squared_distances,
    squared_norms,
    to_half,
    unit,
)
from skmultilinear._linalg._paths import shortest_path
from skmultilinear._linalg._principal import (
    approximate_axes,
    leading_of_each,
    principal_axes,
    sample_mean,
)
from skmultilinear._linalg._products import (
    contract_others,
    mode_gram,
    mode_product,
    multi_mode_product,
    outer_rows,
)
from skmultilinear._linalg._ridge import inverse_definite, ridge_inverse, ridge_solve
from skmultilinear._linalg._span import RidgeSolver, Span
from skmultilinear._linalg._spectrum import (
    FRACTION,
    SMALL_ORDER,
    Rank,
    RecognitionFraction,
    count_components,
    count_for_recognition,
    fix_signs,
    is_rank,
    leading,
    rounding_level,
    spectrum,
    unsigned_spectrum,
)
