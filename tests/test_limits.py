"""Input past the size limits is refused before it is allocated."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import resource, warnings
import numpy as np, pandas as pd, pytest
from skmultilinear import MultilinearClassifier, OpenSetClassifier
from skmultilinear.algebra import mode_product
from skmultilinear.preprocessing import LocalContrast
from tests.estimators import ESTIMATORS

resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
X, y = rng.normal(size=(30_000, 4)), np.arange(30_000)
sparse_grid = pd.DataFrame(rng.integers(300, size=(30_000, 3)), columns=["view", "b", "c"])
cells = np.flatnonzero(rng.random(3000 * 1000) < 0.11)
wide, view = rng.normal(size=(6, 300_000)), pd.Series([0, 1, 2] * 2, name="view")
for model in [*ESTIMATORS, OpenSetClassifier()]:
    if hasattr(model, "transform") or hasattr(model, "basis"):
        with pytest.raises(ValueError, match="limit"):
            model.fit(X, y)
    if "n_components" in model.get_params():
        with pytest.raises(ValueError, match="limit"):
            model.fit(np.ones((len(cells), 300), "u1"), cells // 1000, (cells % 1000).astype(str))
    if not hasattr(model, "adapt"):
        with pytest.raises(ValueError, match="no grid"):
            model.fit(X, y % 300, sparse_grid)
    if "n_components" in model.get_params():
        model.set_params(n_components=10**9)
    model.fit(wide, [0, 0, 0, 1, 1, 1], view)

loose = MultilinearClassifier().fit(X, y % 300, sparse_grid)
assert loose.predict_factors(X[:9], sparse_grid[:9][['b']]).shape == (9, 4)

crowd = MultilinearClassifier().fit(X, y)
assert crowd.score(X[:100], y[:100]) > 0.9
for method in crowd.decision_function, crowd.predict_proba:
    with pytest.raises(ValueError, match="output.*limit"):
        method(X)
with pytest.raises(ValueError, match="limit.*fewer samples"):
    crowd.adapt(X)
for model in ESTIMATORS:
    if hasattr(model, "synthesize"):
        with pytest.raises(ValueError, match="output.*limit"):
            model.synthesize({"target": [0] * 2000, "view": 0})

many = rng.normal(size=(90_000, 20)) + rng.normal(size=(10, 20))[np.arange(90_000) % 10]
model = MultilinearClassifier().fit(many[:80_000], np.arange(80_000) % 10)
assert model.adapt(many + 1).score(many[:99] + 1, np.arange(99) % 10) > 0.8
assert model.enroll(many[80_000:] + 3, [10] * 10_000).score(many[:99] + 3, [10] * 99) > 0.9

with pytest.raises(ValueError, match="limit"):
    mode_product(np.ones((1, 10**5)), np.ones((10**5, 1)), 0)
with pytest.raises(ValueError, match="limit"):
    LocalContrast().fit(wide)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_refusals_and_wide_data_under_a_memory_cap():
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    environment["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # Arrow's own reserves a gigabyte
    subprocess.run(
        [sys.executable, "-c", SCRIPT], check=True, cwd=Path(__file__).parents[1], env=environment
    )
