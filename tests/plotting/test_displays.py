import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skmultilinear import MultilinearPCA, MultilinearProjectionCP, NonlinearTensorFaceClassifier
from skmultilinear.model_selection import rank_grid
from skmultilinear.plotting import (
    BasisDisplay,
    CoefficientDisplay,
    ManifoldDisplay,
    ProjectionDisplay,
    RankSweepDisplay,
    SynthesisDisplay,
    ViewAccuracyDisplay,
)
from skmultilinear.preprocessing import ImageStandardizer

NOT_MATHS = r"_$\nonsense$"


@pytest.fixture
def model(faces):
    factors = faces.factors.rename(columns={"illumination": NOT_MATHS})
    y = NOT_MATHS + faces.target.astype(str)
    return MultilinearProjectionCP().fit(faces.images, y, factors)


def test_users_text_stays_text(model, faces):
    for display in (
        BasisDisplay.from_estimator(model, NOT_MATHS),
        CoefficientDisplay.from_estimator(model, NOT_MATHS),
        ProjectionDisplay.from_estimator(model, faces.images[:2]),
        SynthesisDisplay.from_estimator(model, NOT_MATHS),
    ):
        display.figure_.canvas.draw()
        assert NOT_MATHS in display.ax_.get_xlabel()


def test_each_picture_holds_the_models_numbers(model, faces):
    image = model.basis_.basis_[0, 2, 1]
    display = BasisDisplay.from_estimator(model, "view", against=NOT_MATHS)
    assert_allclose(display.images[1, 2], image / np.abs(image).max())
    line = CoefficientDisplay.from_estimator(model).ax_.lines[1]
    assert_allclose(line.get_ydata(), model.basis_.mode_matrices_["view"].view1)
    display = SynthesisDisplay.from_estimator(model, levels={NOT_MATHS: 30})
    assert_allclose(display.images[0], faces.images[2:15:3], atol=1e-9)
    probes, _, matches = ProjectionDisplay.from_estimator(model, faces.images[:3]).images
    assert_allclose(matches, probes, atol=1e-9)


def test_flat_and_colour_samples(faces):
    pipeline = make_pipeline(StandardScaler(), MultilinearPCA()).fit(faces.data, faces.target)
    with pytest.raises(ValueError, match="image_shape"):
        BasisDisplay.from_estimator(pipeline)
    assert BasisDisplay.from_estimator(pipeline, image_shape=(8, 20, 3)).images.shape[2:] == (
        8,
        20,
        3,
    )


@pytest.mark.parametrize("n_factors", [1, 2, 3])
def test_the_sweep_has_a_map_for_each_rank_of_the_third_factor(faces, n_factors):
    ranks = dict([("target", [2, None]), ("view", [1, 2, 3]), ("illumination", [1, 2])][:n_factors])
    search = GridSearchCV(MultilinearProjectionCP(), rank_grid(**ranks), cv=2)
    search.fit(faces.images, faces.target, factors=faces.factors)
    maps = [axes.images[0].get_array() for axes in RankSweepDisplay.from_estimator(search).axes_]
    assert np.shape(maps) == [(1, 2, 1), (1, 2, 3), (2, 2, 3)][n_factors - 1]
    assert_allclose(np.ravel(maps), search.cv_results_["mean_test_score"])


@pytest.mark.parametrize("size", [1, 2, 3])
def test_probes_lie_at_their_views_on_the_manifold(faces, size):
    model = NonlinearTensorFaceClassifier({"view": size}).fit(
        faces.images, faces.target, faces.factors
    )
    display = ManifoldDisplay.from_estimator(model, faces.images[1:15:3])
    display.figure_.canvas.draw()
    assert_allclose(display.probes, display.views, atol=0.05)
    strip = SynthesisDisplay.from_estimator(model, levels={"target": 0, "view": [-7.5, 0, 7.5]})
    assert_allclose(strip.images[0, 1], faces.images[7], atol=1e-9)


def test_every_estimator_is_in_the_legend():
    display = ViewAccuracyDisplay(pd.DataFrame({NOT_MATHS: [1, 0], "b": [0, 1]})).plot()
    display.figure_.canvas.draw()
    assert [entry.get_text() for entry in display.ax_.get_legend().texts] == [NOT_MATHS, "b"]


@pytest.mark.parametrize("channels_first", [False, True])
def test_the_image_shape_is_found_through_a_pipeline(faces, channels_first):
    X = faces.images[:, None] if channels_first else faces.images
    steps = [] if channels_first else [ImageStandardizer(), StandardScaler()]
    model = make_pipeline(*steps, MultilinearProjectionCP())
    model.fit(X, faces.target, multilinearprojectioncp__factors=faces.factors)
    for display in (
        BasisDisplay.from_estimator(model),
        ProjectionDisplay.from_estimator(model, X[:2]),
        SynthesisDisplay.from_estimator(model),
    ):
        assert display.images.shape[2:] == (24, 20)
