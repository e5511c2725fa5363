"""Python's values as the library takes them, and its arrays as NumPy's."""

import functools
import importlib
import importlib.util
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._errors import RequestError

Path = str | os.PathLike[str]
Inputs = Mapping[str, ArrayLike | Path]
Value = int | float | bool | str | os.PathLike[str] | np.generic | None


def settings_from(values: Mapping[str, Value]) -> list[tuple[str, bytes]]:
    """As they would be typed on the command line. None leaves the default."""
    return [
        (key, os.fsencode(value if isinstance(value, os.PathLike) else str(value)))
        for key, value in values.items()
        if value is not None
    ]


def inputs_from(inputs: Inputs | None) -> dict[str, Any]:
    """A file as the bytes of its path, and anything else as an array."""
    return {name: _input(name, value) for name, value in (inputs or {}).items()}


def _input(name: str, value: ArrayLike | Path) -> bytes | NDArray[Any]:
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise RequestError(f"input '{name}': {error}") from error
    return array.astype(array.dtype.newbyteorder("="), copy=False)


@functools.cache
def _bfloat16() -> DTypeLike:
    if importlib.util.find_spec("ml_dtypes") is None:
        return np.dtype("<u2")
    return np.dtype(importlib.import_module("ml_dtypes").bfloat16)


def array_from(tensor: _core.Tensor, inputs: Mapping[str, Any]) -> NDArray[Any]:
    """Shares the tensor's memory. bf16 comes back as bits if it went in as bits."""
    array: NDArray[Any] = np.asarray(tensor).view(tensor.dtype).reshape(tensor.shape)
    given = [getattr(each, "dtype", None) for each in inputs.values()]
    if array.dtype != np.uint16 or array.dtype in given:
        return array
    return array.view(_bfloat16())
