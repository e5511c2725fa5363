"""What a Dask worker does with a batch of a sweep."""

import threading
from pathlib import Path
from typing import Any

import distributed

from . import _core

_unpacking = threading.Lock()


def _unpack(digest: str, contents: bytes) -> str:
    """Into the worker's own folder, which Dask removes when the worker ends."""
    path = Path(distributed.get_worker().local_directory) / f"cubesim-{digest}"
    with _unpacking:
        if not path.exists():
            part = path.with_suffix(".part")
            part.write_bytes(contents)
            part.rename(path)
    return str(path)


def run_batch(job: dict[str, Any], batch: str) -> str:
    files = {name: _unpack(*file) for name, file in job["files"].items()}
    return _core.run_batch(job["study"], files, batch)
