"""The analyses of a trace. Each returns what `cubesim trace ... --json` prints."""

import json
import os
from typing import Any

from . import _core
from ._values import Path


def _parse(text: str) -> dict[str, Any]:
    return dict(json.loads(text))


def summary(file: Path) -> dict[str, Any]:
    """What bounds the kernel, which lines to change, and the gain."""
    return _parse(_core.summary(os.fsencode(file)))


def stalls(file: Path) -> dict[str, Any]:
    """Where the pipes wait, by pipe, cause and line."""
    return _parse(_core.stalls(os.fsencode(file)))


def critical_path(file: Path) -> dict[str, Any]:
    """The chain of instructions that sets the time."""
    return _parse(_core.critical_path(os.fsencode(file)))


def diff(before: Path, after: Path) -> dict[str, Any]:
    """What changed from one run to another."""
    return _parse(_core.diff(os.fsencode(before), os.fsencode(after)))


def view(file: Path, output: Path) -> None:
    """Writes the summary, the timeline and the source to `output`, as one HTML page."""
    _core.view(os.fsencode(file), os.fsencode(output))
