"""A cycle-approximate simulator of Ascend NPUs: a kernel's outputs, its time and its faults.

>>> result = cubesim.run("matmul", inputs={"a": a, "b": b}, l1_m=128)
>>> result.outputs["c"], result.report["time_us"]
"""

from . import _core, trace
from ._catalogue import Parameter, chips, kernels, parameters
from ._errors import Error, KernelFault, RequestError
from ._run import Result, run
from ._search import Tuned, sweep, tune

__version__: str = _core.VERSION
__all__ = [
    "Error",
    "KernelFault",
    "Parameter",
    "RequestError",
    "Result",
    "Tuned",
    "chips",
    "kernels",
    "parameters",
    "run",
    "sweep",
    "trace",
    "tune",
]
