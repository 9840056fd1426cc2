import pytest
from sklearn import clone, config_context

from skmultilinear.datasets import make_faces


@pytest.fixture(scope="session")
def faces():
    return make_faces(
        6,
        views=[-30, -15, 0, 15, 30],
        illuminations=[-30, 0, 30],
        image_shape=(24, 20),
        random_state=0,
    )


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.fixture
def estimator(request):
    return clone(request.param)
