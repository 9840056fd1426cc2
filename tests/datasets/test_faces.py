import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

from skmultilinear.datasets import make_faces
from skmultilinear.datasets._head import Surface
from skmultilinear.datasets._render import AMBIENT, HALF_WIDTH, render
from skmultilinear.model_selection import compare


def test_the_default_set_is_hard_for_a_nearest_neighbour():
    faces = make_faces(random_state=0)
    assert faces.images.shape == (1080, 48, 40)
    assert 0 <= faces.images.min() < faces.images.max() <= 1
    table = compare([KNeighborsClassifier(1)], faces.data, faces.target, faces.factors, inner=True)
    assert 0.2 < table.mean().item() < 0.85


def test_an_image_depends_only_on_the_seed_and_its_labels():
    many = make_faces(3, views=[-90, 22.5], expressions=["smile", "frown"], random_state=1)
    levels = {"views": [22.5], "illuminations": [15], "expressions": ["frown"]}
    chosen = many.factors.eval("view == 22.5 & illumination == 15 & expression == 'frown'")
    few = make_faces(2, **levels, random_state=1)
    assert_allclose(few.images, many.images[chosen][:2], atol=1e-12)
    assert not np.allclose(make_faces(2, **levels, random_state=2).images, few.images)


def test_every_factor_changes_the_image():
    expressions = ["neutral", "smile", "frown", "surprise"]
    faces = make_faces(2, expressions=expressions, noise=0, misalignment=0, random_state=0)
    assert len(np.unique(faces.data, axis=0)) == 2 * 9 * 4 * 4


def test_near_surfaces_hide_far_ones():
    # Two panels that face the camera: a narrow bright one in front of a wide dark one.
    x, z = np.array([[-1.0, 1, -0.5, 0.5]]) * HALF_WIDTH, np.array([[0.0, 0, 1, 1]])
    surface = Surface(np.stack([x, 0 * x, z]), np.zeros((3, 1, 4)), np.array([[1.0, 1, 2, 2]]))
    image = render(surface, np.zeros(1), np.zeros(1), 8)
    assert_array_equal(image.ravel() / AMBIENT, [1, 1, 2, 2, 2, 2, 1, 1])


@pytest.mark.parametrize(
    "params",
    [
        {"views": [120]},
        {"views": [0, 0]},
        {"expressions": ["wink"]},
        {"n_people": 0},
        {"image_shape": 48},
        {"image_shape": (10**5, 10**5)},
    ],
)
def test_bad_requests(params):
    with pytest.raises(ValueError, match=r"must|limit"):
        make_faces(**params)
