import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

from skmultilinear.preprocessing import GradientHistograms, ImageStandardizer, LocalContrast
from tests.estimators import each
from tests.helpers import standardize

IMAGES = np.random.default_rng(0).integers(256, size=(4, 30, 20), dtype=np.uint8)


def test_standardizer():
    assert_allclose(ImageStandardizer().fit_transform(IMAGES), standardize(IMAGES).reshape(4, -1))


def test_local_contrast_is_its_formula():
    detail = IMAGES[0] - gaussian_filter(IMAGES[0].astype(float), 3)
    strength = np.sqrt(gaussian_filter(detail**2, 3))
    expected = detail / (strength + 0.2 * strength.mean())
    assert_allclose(LocalContrast(0.1, 0.2).fit_transform(IMAGES)[0], expected.ravel())


@pytest.mark.parametrize("degrees, shares", [(0, {0: 1}), (180, {4: 1}), (-9, {0: 0.8, 7: 0.2})])
def test_a_ramp_votes_for_its_direction(degrees, shares):
    rows, columns = np.indices((16, 16))
    ramp = rows * np.sin(np.radians(degrees)) + columns * np.cos(np.radians(degrees))
    votes = GradientHistograms(4).fit_transform([ramp]).reshape(16, 8) ** 2
    expected = [[shares.get(i, 0) for i in range(8)]] * 16
    assert_allclose(votes / votes.sum(axis=1, keepdims=True), expected, atol=1e-9)


@each([ImageStandardizer(), LocalContrast(), GradientHistograms()])
def test_exposure_batch_and_blank_images(estimator):
    expected = estimator.fit_transform(IMAGES)
    assert_allclose(estimator.transform(IMAGES / 255 + 3), expected, atol=1e-6)
    assert_allclose(estimator.transform(IMAGES[2:3]), expected[2:3], atol=1e-12)
    assert not estimator.transform(np.full((1, 30, 20), 0.1)).any()


@pytest.mark.parametrize("kind", [LocalContrast, GradientHistograms])
def test_flat_and_colour_images(kind):
    colour = np.stack([IMAGES] * 3, axis=3)
    flat = kind(image_shape=(30, 20, 3)).fit_transform(colour.reshape(4, -1))
    assert_allclose(flat, kind().fit_transform(colour))
    with pytest.warns(UserWarning, match="Set image_shape"):
        kind().fit(flat)
    with pytest.raises(ValueError, match="600 values"):
        kind(image_shape=(20, 20)).fit(IMAGES)
