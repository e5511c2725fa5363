"""Runs measurements through the cubesim command."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tables import BadInput, Measurement

Overrides = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Result:
    measured: Measurement
    time_us: float
    ratios: dict[str, float]
    l2_hit_ratio: float

    @property
    def error(self) -> float:
        """Of the time: positive where the simulator is slower than the board."""
        assert self.measured.time_us is not None
        return self.time_us / self.measured.time_us - 1

    @property
    def ratio_errors(self) -> list[float]:
        return [self.ratios[pipe] - ratio for pipe, ratio in self.measured.ratios]


class Replayer:
    """Remembers its runs, since a fit asks for many of them again."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._known: dict[tuple[Measurement, Overrides], Result] = {}

    def run(self, rows: list[Measurement], overrides: Overrides = ()) -> list[Result]:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return list(pool.map(lambda row: self._run_one(row, overrides), rows))

    def _run_one(self, row: Measurement, overrides: Overrides) -> Result:
        if (row, overrides) not in self._known:
            self._known[row, overrides] = self._simulate(row, overrides)
        return self._known[row, overrides]

    def _simulate(self, row: Measurement, overrides: Overrides) -> Result:
        # Microbenchmarks race on purpose, and the checks change no time.
        command = [self._command, "run", row.kernel, "--timing-only", "--no-checks", "--json"]
        command += [f"--chip={row.chip}", *row.flags]
        command += [f"--chip.{key}={value}" for key, value in overrides]
        try:
            run = subprocess.run(command, capture_output=True, errors="replace", check=False)
        except OSError as error:
            raise BadInput(f"cannot run {self._command}: {error.strerror}") from None
        if run.returncode != 0:
            raise BadInput(f"{row.origin}: {run.stderr.strip().removeprefix('error: ')}")
        report = json.loads(run.stdout)
        ratios = {pipe: use["busy_ratio"] for pipe, use in report["pipes"].items()}
        return Result(row, report["time_us"], ratios, report["memory"]["l2_hit_ratio"])
