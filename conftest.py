"""Settings for the tests and the docstring examples."""

import os

# Without this, scikit-learn skips its array API checks. SciPy reads it on import.
os.environ["SCIPY_ARRAY_API"] = "1"

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
