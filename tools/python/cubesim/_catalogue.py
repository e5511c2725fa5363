import os
from typing import NamedTuple

from . import _core
from ._values import Path


class Parameter(NamedTuple):
    """`default` is None where the kernel chooses the value."""

    name: str
    default: int | float | bool | str | None
    help: str


def kernels() -> dict[str, str]:
    """The stock kernels' names, each with what it does."""
    return dict(_core.kernels())


def parameters(kernel: Path) -> list[Parameter]:
    """The parameters of a stock kernel or of a .cpp file."""
    return [Parameter(*each) for each in _core.parameters(os.fsencode(kernel))]


def chips() -> list[str]:
    """The stock chips' names."""
    return _core.chips()
