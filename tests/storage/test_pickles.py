import pickle

import pytest

import skmultilinear as ml
from skmultilinear.preprocessing import LocalContrast
from tests.estimators import ESTIMATORS, each


@each([*ESTIMATORS, ml.OpenSetClassifier(), LocalContrast()])
def test_a_pickle_from_another_version_is_refused_before_its_state(estimator, monkeypatch):
    estimator.state = pickle.PickleError()
    with monkeypatch.context() as patch:
        patch.setattr(ml, "__version__", "9.1")
        data = pickle.dumps(estimator).replace(b"PickleError", b"UnknownName")
    with pytest.raises(ValueError, match=r"from version 9\.1 .* skmultilinear\.save"):
        pickle.loads(data)


@pytest.mark.parametrize(
    "start",
    [
        "preprocessing._transformers\nLocalContrast\n)\x81}Vscale\nF0.1\nsb",
        "recognition._image\nImageRecognizer\n)\x81}Va\ncskmultilinear.recognition._features\nA\n",
        "decomposition._pca\nMultilinearPCA\n)\x81}V_span\ncskmultilinear.algebra._span\nSpan\n",
        "manifold._classifier\nNonlinearTensorFaceClassifier\n",
        "manifold._view_based\nViewBasedPCAClassifier\n",
    ],
)
def test_a_pickle_that_names_no_version_is_refused(start):
    """These name what the pickles of version 0.2.0 name first."""
    with pytest.raises((ValueError, ImportError), match="version of skmultilinear"):
        pickle.loads(f"\x80\x02cskmultilinear.{start}.".encode("latin-1"))
