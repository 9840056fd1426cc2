"""The few operations that differ between NumPy and the other array API libraries.

Samples, and whatever is as large, stay on their *device*. Labels, indices and matrices with a row
for each level are NumPy arrays on the *host*, and so are the dtypes that name a precision.
"""

from typing import Any

import array_api_compat as compat
import numpy as np
from numpy.typing import NDArray
from sklearn import get_config

Array = NDArray[Any]

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_NUMPY = np.ndarray, np.generic


def on_host(x: object) -> bool:
    """Whether this is a NumPy array."""
    return isinstance(x, _NUMPY)


def on_device(x: object) -> bool:
    """Whether this is an array of another library, such as PyTorch. Dask does not count."""
    return not on_host(x) and compat.is_array_api_obj(x) and not compat.is_dask_array(x)


def namespace(x: Array) -> Any:
    """The array's functions. NumPy follows the standard itself, so it pays for no wrapper."""
    return np if isinstance(x, _NUMPY) else compat.array_namespace(x)


def location(x: Array) -> str:
    """The array's library and device, in words."""
    if not on_device(x):
        return "numpy"
    return f"{type(x).__module__.partition('.')[0]} on {compat.device(x)}"


def as_array(x: Any) -> Array:
    """A NumPy array, unless x is on a device and ``array_api_dispatch`` is on."""
    if not on_device(x):
        refuse_masked(x)
        return np.asarray(x)
    x = _detached(x)
    if get_config()["array_api_dispatch"]:
        return x
    try:
        return np.asarray(x)
    except (TypeError, RuntimeError) as error:
        raise ValueError(
            f"An array of {location(x)} cannot be read as NumPy ({error}). To compute on its "
            "device, call sklearn.set_config(array_api_dispatch=True)."
        ) from error


def refuse_masked(x: Any) -> None:
    """NumPy would drop the mask, and compute with the values that it hides."""
    parts = x if isinstance(x, list | tuple) else [x]
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise ValueError(
            "The array has masked values, which count as missing, like NaN. Drop those samples, or "
            "impute the values, for example with X.filled(X.mean())."
        )


def to_host(x: Any) -> Array:
    """The same values in a NumPy array."""
    if not on_device(x):
        return np.asarray(x)
    if compat.is_torch_array(x):
        x = _detached(x).cpu()
        return np.asarray(x.float() if x.dtype == namespace(x).bfloat16 else x)
    if compat.is_cupy_array(x):
        return compat.to_device(x, "cpu")
    return np.from_dlpack(x, device="cpu")


def to_device(values: Array, reference: Array) -> Array:
    """The same values, in the library and on the device of `reference`."""
    if not on_host(values) or not on_device(reference):
        return values
    return namespace(reference).asarray(values.copy(), device=compat.device(reference))


def cast_like(values: Array, reference: Array) -> Array:
    """The same values, on the device and in the working precision of `reference`."""
    return to_device(cast(values, working_dtype(reference)), reference)


def is_real(x: Array) -> bool:
    """Whether the array holds booleans, integers or real floats."""
    if isinstance(x.dtype, np.dtype):
        return x.dtype.kind in "biuf"
    return not namespace(x).isdtype(x.dtype, "complex floating")


def working_dtype(x: Array) -> np.dtype:
    """The precision in which to compute: float32 stays, and everything else becomes float64."""
    single = SINGLE if isinstance(x.dtype, np.dtype) else namespace(x).float32
    return SINGLE if x.dtype == single else widest_dtype(x)


def widest_dtype(x: Array) -> np.dtype:
    """float64, except on the devices that have none."""
    if isinstance(x.dtype, np.dtype) or x.dtype == namespace(x).float64:
        return DOUBLE
    floats = namespace(x).__array_namespace_info__().dtypes(device=compat.device(x))
    return DOUBLE if "float64" in floats else SINGLE


def cast(x: Array, dtype: np.dtype) -> Array:
    """Convert to the type that a NumPy dtype names, without a needless copy."""
    if on_host(x):
        return x.astype(dtype, copy=False)
    xp = namespace(x)
    return xp.astype(x, getattr(xp, dtype.name), copy=False)


def as_float(x: Array) -> Array:
    """Convert to the working precision."""
    return cast(x, working_dtype(x))


def as_widest(x: Array) -> Array:
    """Convert to the highest precision."""
    return cast(x, widest_dtype(x))


def zeros(shape: tuple[int, ...], reference: Array) -> Array:
    """Zeros on the device and in the working precision of `reference`."""
    if not on_device(reference):
        return np.zeros(shape, working_dtype(reference))
    xp = namespace(reference)
    dtype = getattr(xp, working_dtype(reference).name)
    return xp.zeros(shape, dtype=dtype, device=compat.device(reference))


def identity(order: int, reference: Array) -> Array:
    """An identity matrix on the device and of the dtype of `reference`."""
    xp = namespace(reference)
    return xp.eye(order, dtype=reference.dtype, device=compat.device(reference))


def take(x: Array, index: Array, axis: int = 0) -> Array:
    """Select along an axis by integers, which may be on the host."""
    if not on_device(x):  # numpy.take would first copy all of a strided array
        return x[(slice(None),) * axis + (index,)]
    return namespace(x).take(x, to_device(index, x), axis=axis)


def subtract(x: Array, floats: Array, out: Array | None = None) -> Array:
    """``x - floats``, for x of any real dtype. NumPy converts as it goes, into `out` if given."""
    if on_host(x):
        x = x.astype(DOUBLE) if x.itemsize > DOUBLE.itemsize else x
        return np.subtract(x, floats, out=out, subok=False)
    return (x if x.dtype == namespace(x).float64 else cast_like(x, floats)) - floats


def floored(x: Array, floor: float) -> Array:
    """Raise the values below a floor to it."""
    return np.maximum(x, floor) if on_host(x) else namespace(x).clip(x, min=floor)


def contiguous(x: Array) -> Array:
    """The array with its rows side by side in memory, which BLAS needs for a stack of products."""
    return np.ascontiguousarray(x) if on_host(x) else x


def column_dots(a: Array, b: Array) -> Array:
    """Inner products along the last axis but one. NumPy takes them in one pass."""
    return np.einsum("...ij,...ij->...j", a, b) if on_host(a) else namespace(a).sum(a * b, axis=-2)


def rotations(x: Array, count: int) -> Array:
    """Stacks (m, d, n) with their rows rolled up by 0 to count - 1, as (m, count, d, n)."""
    xp, size = namespace(x), x.shape[1]
    twice = xp.concat([x, x[:, : count - 1, :]], axis=1)
    if on_host(x):  # a view, where the standard needs a copy
        return np.lib.stride_tricks.sliding_window_view(twice, size, axis=1).mT
    return xp.stack([twice[:, shift : shift + size, :] for shift in range(count)], axis=1)


def _detached(x: Any) -> Any:
    """A network's outputs carry gradients, which in-place steps and NumPy both refuse."""
    return x.detach() if compat.is_torch_array(x) else x
