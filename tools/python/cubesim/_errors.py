from typing import Any


class Error(Exception):
    """What cubesim raises. `diagnostics` are as in a report: kind, message, file and line."""

    __module__ = "cubesim"
    kind = "error"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.diagnostics: list[dict[str, Any]] = [
            {"kind": self.kind, "message": message, "file": None, "line": None}
        ]


class RequestError(Error, ValueError):
    """The request is at fault: an unknown name, a bad value or file, a tile that does not fit."""

    __module__ = "cubesim"
    kind = "invalid"


class KernelFault(Error):
    """The kernel is at fault: a race, a deadlock, an illegal instruction, a wrong output, a crash.

    From `run`, `report` is the run's, and `outputs` has the arrays if the kernel ran to its end.
    """

    __module__ = "cubesim"
    kind = "fault"

    def __init__(
        self,
        message: str,
        report: dict[str, Any] | None = None,
        outputs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.report = report or {}
        self.outputs = outputs or {}
        self.diagnostics = self.report.get("diagnostics", self.diagnostics)
