"""Type aliases."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Rank = int | float | None
Ranks = Rank | Mapping[str, Rank]
