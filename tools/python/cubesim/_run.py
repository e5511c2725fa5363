import json
import os
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from . import _core
from ._errors import KernelFault
from ._values import Inputs, Path, Value, array_from, inputs_from, settings_from


@dataclass(frozen=True)
class Result:
    """`report` is what `cubesim run --json` prints. A timing-only run has no `outputs`."""

    outputs: dict[str, NDArray[Any]]
    report: dict[str, Any]


def run(kernel: Path, *, inputs: Inputs | None = None, **settings: Value) -> Result:
    """Simulates a stock kernel, a .cpp file or a run file, as `cubesim run` does.

    `inputs` holds arrays with any strides, or the paths of tensor files. Those that are not given
    are generated. `settings` are the kernel's parameters (see `parameters`) and the command's
    options, such as `chip`, `seed`, `l2`, `timing_only`, `no_verify`, `threads` and `trace`.

    Raises KernelFault if the kernel is at fault, and RequestError if the request is.
    """
    given = inputs_from(inputs)
    report, faults, tensors = _core.run(os.fsencode(kernel), settings_from(settings), given)
    outputs = {name: array_from(tensor, given) for name, tensor in tensors.items()}
    if faults:
        raise KernelFault(faults.rstrip(), json.loads(report), outputs)
    return Result(outputs, json.loads(report))
