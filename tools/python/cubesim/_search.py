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
from ._errors import KernelFault
from ._relay import relay
from ._values import Inputs, Path, Value, inputs_from, settings_from

if TYPE_CHECKING:
    from distributed import Client

Row = dict[str, Any]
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


def sweep(file: Path, client: "Client | None" = None, **settings: Value) -> list[Row]:
    """Runs a sweep file, as `cubesim sweep` does, and returns its rows, fastest first.

    A row has the CSV's columns, with numbers as numbers and None for an empty cell. A point that
    failed has its `status` and `reason`. `settings` are the command's `output`, `jobs`,
    `overwrite` and `no_verify`. With `output` the CSV is also written there, and a sweep that was
    stopped resumes. With a Dask `client` the points run on its cluster.
    """
    request = os.fsencode(file), [*settings_from({"output": os.devnull}), *settings_from(settings)]
    if client is None:
        return _rows(_core.sweep(*request, -1))
    ours, theirs = socket.socketpair()
    passer = threading.Thread(target=relay, args=(lambda: client, theirs), daemon=True)
    passer.start()
    return _rows(_core.sweep(*request, ours.detach()))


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
