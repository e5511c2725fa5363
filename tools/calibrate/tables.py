"""Reads the CSV files of measurements and of constants, and writes results."""

import csv
import math
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PIPES = ("scalar", "mte1", "mte2", "mte3", "cube", "vector", "fixpipe")
HIT_RATIO = "l2_hit_ratio"
USES = ("fit", "check", "rank", "doubtful")
REMARKS = ("source", "note")


class BadInput(Exception):
    """The request is at fault. The message names the place and the cause."""


@dataclass(frozen=True)
class Measurement:
    origin: str
    id: str
    set: str
    group: str  # rows of one group solve the same problem, and are ranked
    use: str
    kernel: str
    chip: str
    flags: tuple[str, ...]
    time_us: float | None
    ratios: tuple[tuple[str, float], ...]  # by pipe
    l2_hit_ratio: float | None


@dataclass(frozen=True)
class Constant:
    key: str
    low: float
    high: float
    guess: float
    whole: bool

    def text(self, value: float) -> str:
        return str(round(value)) if self.whole else f"{float(f'{value:.3g}'):g}"


class Row:
    """The cells of one line that are not blank. Each can be taken once."""

    def __init__(self, origin: str, cells: dict[str, str]) -> None:
        self.origin = origin
        self.cells = cells

    def text(self, column: str, default: str | None = None) -> str:
        value = self.cells.pop(column, default)
        if value is None:
            raise BadInput(f"{self.origin}: {column} is missing")
        return value

    def number(self, column: str, low: float, high: float = math.inf) -> float:
        text = self.text(column)
        try:
            value = float(text)
        except ValueError:
            raise BadInput(f"{self.origin}: {column} is '{text}', not a number") from None
        if not (math.isfinite(value) and low <= value <= high):
            raise BadInput(f"{self.origin}: {column} is {text}, but must be from {low} to {high}")
        return value

    def optional(self, column: str, low: float, high: float = math.inf) -> float | None:
        return self.number(column, low, high) if column in self.cells else None


def rows_of(path: Path) -> Iterator[Row]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, skipinitialspace=True, strict=True)
            lines = [(reader.line_num, [cell.strip() for cell in line]) for line in reader]
    except (OSError, UnicodeError, csv.Error) as error:
        raise BadInput(f"cannot read {path} as a CSV in UTF-8: {error}") from None
    lines = [(number, cells) for number, cells in lines if any(cells)]
    if len(lines) < 2:
        raise BadInput(f"{path} needs a line of column names, and at least one row")
    names = [name.lower().replace("-", "_") for name in lines[0][1]]
    if len(names) == 1:
        raise BadInput(f"{path} has one column, '{names[0]}'; separate the columns with commas")
    for name in names:
        if name and names.count(name) > 1:
            raise BadInput(f"{path}: the column '{name}' is there twice")
    for number, cells in lines[1:]:
        named = {name: cell for name, cell in zip(names, cells, strict=False) if cell}
        if "" in named or any(cells[len(names) :]):
            raise BadInput(f"{path}:{number}: a cell has no column name")
        if len(cells) < len(names) and names[-1]:
            raise BadInput(f"{path}:{number}: {len(cells)} cells for {len(names)} columns")
        yield Row(f"{path}:{number}", named)


def beside(path: Path, name: str) -> str:
    """A stock kernel's or chip's name as it is, and a file's from the folder of `path`."""
    return str(path.parent.resolve() / name) if "." in name or "/" in name else name.lower()


def measurement_of(row: Row, path: Path) -> Measurement:
    use = row.text("use", "fit").lower()
    if use not in USES:
        raise BadInput(f"{row.origin}: use is '{use}', but must be one of {', '.join(USES)}")
    ratios = {pipe: row.optional(f"{pipe}_ratio", 0, 1) for pipe in PIPES}
    hits = row.optional(HIT_RATIO, 0, 1)
    time_us = row.number("time_us", 1e-3) if hits is None else row.optional("time_us", 1e-3)
    for column in REMARKS:
        row.text(column, "")
    if any(name.startswith("trace") or name == "out" for name in row.cells):
        raise BadInput(f"{row.origin}: a measurement writes no trace and no outputs")
    return Measurement(
        origin=row.origin,
        id=row.text("id", row.origin),
        set=row.text("set", path.stem),
        group=row.text("group", ""),
        use=use,
        kernel=beside(path, row.text("kernel")),
        chip=beside(path, row.text("chip")),
        flags=tuple(f"--{name}={value}" for name, value in row.cells.items()),
        time_us=time_us,
        ratios=tuple((pipe, ratio) for pipe, ratio in ratios.items() if ratio is not None),
        l2_hit_ratio=hits,
    )


def read_measurements(paths: list[Path]) -> list[Measurement]:
    return [measurement_of(row, path) for path in paths for row in rows_of(path)]


def read_constants(path: Path) -> list[Constant]:
    constants = []
    for row in rows_of(path):
        low = row.number("low", 0)
        high = row.number("high", low + 1e-9)
        guess = row.number("guess", low, high)
        whole = row.text("whole", "no").lower() in ("yes", "true", "1")
        constants.append(Constant(row.text("key"), low, high, guess, whole))
        row.text("note", "")
        if row.cells:
            raise BadInput(f"{row.origin}: unknown column '{next(iter(row.cells))}'")
    return constants


def check_output(path: Path, inputs: list[Path]) -> None:
    """Refuses an output before the work that would fill it."""
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise BadInput(f"writing {path} would replace an input")
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise BadInput(f"cannot write {path}")


def write_whole(path: Path, text: str) -> None:
    with tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder:
        draft = Path(folder) / path.name
        draft.write_text(text, encoding="utf-8")
        draft.replace(path.resolve())
