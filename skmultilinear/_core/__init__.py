"""What the estimators share: base classes, validation, the gallery and routing."""

from skmultilinear._core._base import (
    FactorEstimator,
    NamedTransformerMixin,
    component_names,
    copy_attributes,
)
from skmultilinear._core._calibration import fit_temperature
from skmultilinear._core._composite import (
    adapt,
    ask,
    enroll,
    find_step,
    fitted_steps,
    forget,
    given,
    predict_candidates,
    predict_factors,
    transform_through,
)
from skmultilinear._core._descriptions import Describe, Descriptions, afresh
from skmultilinear._core._gallery import (
    Gallery,
    NobodyLeft,
    Samples,
    known_entries,
    labels_to_forget,
    stack_padded,
    trained_who_stay,
)
from skmultilinear._core._images import (
    Layout,
    as_stack,
    check_image_shape,
    is_picture,
    separable,
    shrink,
    shrinking_matrix,
    standardize,
)
from skmultilinear._core._model import Model
from skmultilinear._core._pages import Pages
from skmultilinear._core._pickles import VersionedMixin
from skmultilinear._core._recognizer import (
    EnrollingRecognizer,
    KnownFactorsMixin,
    ProbabilityMixin,
    Recognizer,
    record_of,
)
from skmultilinear._core._record import Record, RecordedBatch, recorded
from skmultilinear._core._routing import (
    aliases_of_factors,
    count_rows,
    fit_with,
    join_rows,
    names_of_factors,
    requested,
    route_to_fit,
    sliceable,
    take_metadata,
    take_rows,
)
from skmultilinear._core._state import atomic, on_snapshot
from skmultilinear._core._units import OVERSHOOT, WHITES, PixelUnit, white_of
from skmultilinear._core._validation import (
    check_auto,
    check_choice,
    check_coefficients,
    check_number,
    check_samples,
    check_size_pair,
)
