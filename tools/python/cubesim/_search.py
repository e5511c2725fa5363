import csv
import io
import json
import os
import re
import socket
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _core
from ._errors import KernelFault, RequestError
from ._relay import relay
from ._values import Inputs, Path, Value, inputs_from, settings_from

if TYPE_CHECKING:
    from distributed import Client

Row = dict[str, Any]
_MAX_JOBS = 1024
_NUMBER_OR_BOOLEAN = re.compile(r"true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Tuned:
    """The winner's report, and a row for each point that was run, as `sweep` returns them."""

    report: dict[str, Any]
    rows: list[Row]

    @property
    def params(self) -> dict[str, Any]:
        """The winner's parameters, which `run` takes."""
        return dict(self.report["params"])


def _value(column: str, cell: str) -> Any:
    is_typed = column != "chip" and _NUMBER_OR_BOOLEAN.fullmatch(cell)
    return json.loads(cell) if is_typed else cell or None


def _rows(text: str) -> list[Row]:
    lines = csv.DictReader(io.StringIO(text))
    return [{column: _value(column, cell) for column, cell in line.items()} for line in lines]


def sweep(
    file: Path,
    client: "Client | None" = None,
    *,
    output: Path | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    no_verify: bool = False,
) -> list[Row]:
    """Runs a sweep file, as `cubesim sweep` does, and returns its rows, fastest first.

    A row has the CSV's columns, with numbers as numbers and None for an empty cell. A point that
    failed has its `status` and `reason`. With `output` the CSV is also written there, and a sweep
    that was stopped resumes. With a Dask `client` the points run on its cluster; otherwise on
    `jobs` processes here, one for each processor by default.
    """
    if jobs is not None and (client is not None or not 1 <= jobs <= _MAX_JOBS):
        raise RequestError(f"jobs is {jobs}, but must be from 1 to {_MAX_JOBS}, with no client")
    paths = os.fsencode(file), os.fsencode(output or os.devnull)
    if client is None:
        return _rows(_core.sweep(*paths, jobs or 0, overwrite, not no_verify, -1))
    ours, theirs = socket.socketpair()
    passer = threading.Thread(target=relay, args=(lambda: client, theirs), daemon=True)
    passer.start()
    return _rows(_core.sweep(*paths, 1, overwrite, not no_verify, ours.detach()))


def tune(kernel: Path = "matmul", *, inputs: Inputs | None = None, **settings: Value) -> Tuned:
    """Searches for a kernel's fastest parameters, as `cubesim tune` does.

    It takes what `run` takes, and also `space`, `jobs` and `output`. Parameters that are given stay
    fixed. With no winner it raises RequestError if every point was invalid, or else KernelFault.
    """
    report, failure, rows = _core.tune(
        os.fsencode(kernel), settings_from(settings), inputs_from(inputs)
    )
    if failure:
        raise KernelFault(failure)
    return Tuned(json.loads(report), _rows(rows))
