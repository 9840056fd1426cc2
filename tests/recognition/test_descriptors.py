import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skmultilinear import ImageRecognizer
from skmultilinear.preprocessing import GradientHistograms, ImageStandardizer, LocalContrast


def noise(images):
    return np.array([np.random.default_rng(int(1e6 * x.sum())).normal(size=100) for x in images])


class Channels(TransformerMixin, BaseEstimator):
    """Many channels, as in a network's map."""

    def __init__(self, shape=(12, 10, 40)):
        self.shape = shape

    def fit(self, X, y=None):
        self.output_shape_ = self.shape
        return self

    def transform(self, X):
        return np.cos(X[:, ::2, ::2, None] * np.linspace(0, 9, 40))


def weights(model):
    return model.strengths_["weight"].groupby("source").sum()


@pytest.fixture
def split(faces):
    seen = (faces.factors.view != 15).to_numpy()
    train = faces.images[seen], faces.target[seen], faces.factors[seen]
    return train, (faces.images[~seen], faces.target[~seen])


def test_the_built_in_descriptors_are_the_public_ones(split):
    default = ImageRecognizer().fit(*split[0]).strengths_["accuracy"]
    public = [LocalContrast(side=24), GradientHistograms(n_bins=6)]
    listed = ImageRecognizer(public).fit(*split[0]).strengths_["accuracy"]
    assert listed.equals(default.drop("pixels"))
    assert not hasattr(public[0], "output_shape_")  # a clone was fitted


def test_noise_is_ignored_even_if_it_learns_the_labels_by_heart(split):
    by_heart = make_pipeline(FunctionTransformer(noise), LinearDiscriminantAnalysis())
    model = ImageRecognizer(["default", FunctionTransformer(noise), by_heart]).fit(*split[0])
    assert weights(model)[["FunctionTransformer", "Pipeline"]].sum() < 0.1
    assert model.score(*split[1]) >= ImageRecognizer().fit(*split[0]).score(*split[1])


def test_noise_is_ignored_with_one_image_a_person(faces):
    model = ImageRecognizer(["default", FunctionTransformer(noise)])
    assert weights(model.fit(faces.images[7::15], range(6)))["FunctionTransformer"] == 0


def test_a_good_descriptor_is_used_and_gets_the_images_as_they_were_given():
    rng, y = np.random.default_rng(0), np.arange(120) % 6
    X = rng.integers(256, size=(120, 3, 12, 10), dtype=np.uint8)
    X[:, 0, 0, 0] = X[:, 0, 0, 0] // 6 * 6 % 240 + y  # the label is one pixel's remainder

    def remainder(images):
        assert images.shape[1:] == (3, 12, 10) and images.dtype == np.uint8
        return np.eye(6)[images[:, 0, 0, 0] % 6]

    model = ImageRecognizer(["default", FunctionTransformer(remainder)])
    model.fit(X[:90][y[:90] > 0], y[:90][y[:90] > 0])
    assert weights(model)["FunctionTransformer"] > 0.7
    assert model.score(X[90:][y[90:] > 0], y[90:][y[90:] > 0]) == 1


@pytest.mark.parametrize(
    "descriptor, scorer",
    [
        (Channels(), "places"),
        (make_pipeline(FunctionTransformer(np.sqrt), ImageStandardizer()), "places"),
        (FunctionTransformer(), "linear"),
    ],
)
def test_maps_are_matched_by_place_and_vectors_whole(descriptor, scorer, split):
    model = ImageRecognizer([descriptor]).fit(*split[0])
    assert (type(descriptor).__name__, scorer) in model.strengths_.index
    assert list(weights(model).index) == [type(descriptor).__name__]
    assert model.score(*split[1]) > 0.8
    assert model.enroll(split[1][0][:3], [9] * 3).predict(split[1][0][:1]) == 9


def test_descriptors_of_one_class_keep_apart(split):
    model = ImageRecognizer([GradientHistograms(6), GradientHistograms(8)]).fit(*split[0])
    assert len(weights(model)) == 2
    assert_allclose(weights(model).sum(), 1)


@pytest.mark.parametrize(
    "descriptors, message",
    [
        ([], "must be a list"),
        (LocalContrast(), "must be a list"),
        ([LocalContrast], "must be a list"),
        ([noise], "FunctionTransformer"),
        ([FunctionTransformer(np.sum)], "a row of numbers for each image"),
        ([FunctionTransformer(lambda X: X * np.nan)], "gave NaN"),
        ([Channels((5, 5))], "output_shape_ of Channels"),
    ],
)
def test_bad_descriptors(descriptors, message, split):
    with pytest.raises(ValueError, match=message):
        ImageRecognizer(descriptors).fit(*split[0])


def test_descriptors_that_work_in_place_squeeze_or_need_every_image(split):
    def network(images):
        images -= 0.5
        return images.reshape(len(images), -1).squeeze()

    def flatten(images):
        return images.reshape(len(images), -1)

    X, before = split[0][0], split[0][0].copy()
    pca = make_pipeline(FunctionTransformer(flatten), PCA(70, svd_solver="full"))
    model = ImageRecognizer([FunctionTransformer(network), pca]).fit(*split[0])
    assert model.predict(X[:1]) == 0
    assert_allclose(X, before, rtol=0)
    supervised = make_pipeline(FunctionTransformer(noise), LinearDiscriminantAnalysis())
    with pytest.raises(ValueError, match="descriptor Pipeline depends on the labels"):
        ImageRecognizer([supervised]).fit(X[[0, 1, 12, 13]], [0, 0, 1, 1])
