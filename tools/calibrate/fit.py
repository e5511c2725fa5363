"""Fits a profile's constants to measurements, with SciPy's bounded least squares."""

import math
import sys
from collections import Counter

import numpy as np
from numpy.typing import NDArray
from replay import Overrides, Replayer, Result
from scipy.optimize import least_squares
from score import by_set, is_timed, ordered_pairs
from tables import BadInput, Constant, Measurement

Vector = NDArray[np.float64]

KNEE = 0.02  # Past it, an error counts by its size and not its square.
RATIO_WEIGHT = 0.4  # of a row's pipe ratios together, against its time
ORDER_WEIGHT = 1.0  # of a ranking pair that is the wrong way round, or right by under the margin
ORDER_MARGIN = 0.02
PULL = 0.015  # towards the guess, which settles a constant that no row tells of
TRIALS = 8  # steps with one set of slopes
DAMPING = 0.005  # keeps a constant where it is unless moving it gains
NEGLIGIBLE = 3e-4
STEP = 0.1  # for slopes: long enough to step over the jitter of discrete events


def softened(error: float) -> float:
    return math.copysign(math.sqrt(2 * KNEE * (math.hypot(error, KNEE) - KNEE)), error)


class Problem:
    """A point has a number from 0 to 1 for each constant: its place between its bounds."""

    def __init__(self, replayer: Replayer, rows: list[Measurement], constants: list[Constant]):
        self.rows = [row for row in rows if row.use == "fit" and row.time_us is not None]
        if not self.rows:
            raise BadInput("no row has a time and the use 'fit'")
        self.replayer = replayer
        self.constants = constants
        self.low = np.array([constant.low for constant in constants])
        self.width = np.array([constant.high for constant in constants]) - self.low
        self.guess = (np.array([constant.guess for constant in constants]) - self.low) / self.width
        self.sizes = Counter(row.set for row in self.rows)
        self.owners = [row for row in self.rows for _ in range(1 + len(row.ratios))]
        self.pairs = [
            (self.owners.index(faster), self.owners.index(slower))
            for faster, slower in ordered_pairs(self.rows)
        ]
        self.log_times = np.log([row.time_us or 1 for row in self.owners])
        self.slopes = np.zeros((len(self.owners), len(constants)))
        self.moved_by = [self.rows for _ in constants]

    def overrides(self, point: Vector) -> Overrides:
        values = self.low + point * self.width
        return tuple(
            (each.key, each.text(value)) for each, value in zip(self.constants, values, strict=True)
        )

    def errors(self, point: Vector, wanted: list[Measurement]) -> Vector:
        """For each row, that of its time and then those of its ratios; NaN if it is not wanted."""
        results = dict(zip(wanted, self.replayer.run(wanted, self.overrides(point)), strict=True))
        errors: list[float] = []
        for row in self.rows:
            result = results.get(row)
            errors += [math.log1p(result.error) if result else math.nan]
            errors += result.ratio_errors if result else [math.nan] * len(row.ratios)
        return np.array(errors)

    def errors_without(self, point: Vector, left_out: str | None) -> Vector:
        return np.nan_to_num(self.errors(point, [row for row in self.rows if row.set != left_out]))

    def weights(self, left_out: str | None) -> Vector:
        weights: list[float] = []
        for row in self.rows:
            weight = 0 if row.set == left_out else 1 / self.sizes[row.set]
            weights += [weight] + [weight * RATIO_WEIGHT / len(row.ratios) for _ in row.ratios]
        return np.sqrt(weights)

    def measure_slopes(self, point: Vector) -> Vector:
        """A row that a constant hardly moved is not run for it again."""

        def values(at: Vector) -> Vector:
            return np.array([float(text) for _, text in self.overrides(at)])

        base = self.errors(point, self.rows)
        for i, constant in enumerate(self.constants):
            step = max(STEP, 1 / self.width[i] if constant.whole else 0)
            moved = point.copy()
            moved[i] += step if point[i] + step <= 1 else -step
            change = self.errors(moved, self.moved_by[i]) - base
            taken = (values(moved) - values(point))[i] / self.width[i]
            self.slopes[:, i] = np.where(np.isnan(change), self.slopes[:, i], change / (taken or 1))
            moving = {
                row for row, by in zip(self.owners, change, strict=True) if abs(by) > NEGLIGIBLE
            }
            self.moved_by[i] = [row for row in self.rows if row in moving]
        return self.slopes

    def residuals(self, errors: Vector, point: Vector, left_out: str | None) -> Vector:
        weighted = self.weights(left_out) * np.array([softened(error) for error in errors])
        times = self.log_times + errors
        disorder = [
            ORDER_WEIGHT * max(times[faster] - times[slower] + ORDER_MARGIN, 0)
            for faster, slower in self.pairs
            if left_out not in (self.owners[faster].set, self.owners[slower].set)
        ]
        return np.concatenate([weighted, disorder, PULL * (point - self.guess)])

    def cost(self, point: Vector, left_out: str | None) -> float:
        return float(
            np.sum(self.residuals(self.errors_without(point, left_out), point, left_out) ** 2)
        )

    def improve(self, point: Vector, slopes: Vector, left_out: str | None) -> Vector:
        """Solves the linear model within a radius, and keeps a step that the simulator confirms."""
        slopes = slopes.copy()
        radius = 0.3
        for _ in range(TRIALS):
            errors = self.errors_without(point, left_out)
            trial = self.best_within(radius, point, errors, slopes, left_out)
            step = trial - point
            if not step.any():
                break
            # Broyden's update: each trial corrects the slopes along its own direction.
            surprise = self.errors_without(trial, left_out) - errors - slopes @ step
            slopes += np.outer(surprise, step) / (step @ step + STEP**2)
            if self.cost(trial, left_out) < self.cost(point, left_out):
                point = trial
            else:
                radius *= 0.6
        return point

    def best_within(
        self, radius: float, start: Vector, errors: Vector, slopes: Vector, left_out: str | None
    ) -> Vector:
        def residuals(point: Vector) -> Vector:
            step = point - start
            expected = self.residuals(errors + slopes @ step, point, left_out)
            return np.concatenate([expected, DAMPING * step / radius])

        bounds = (np.maximum(start - radius, 0), np.minimum(start + radius, 1))
        best: Vector = least_squares(residuals, start, bounds=bounds).x
        return best.round(4)

    def fit(self, rounds: int) -> Vector:
        point: Vector = self.guess
        for number in range(rounds):
            slopes = self.measure_slopes(point)
            point = self.improve(point, slopes, None)
            print(f"round {number + 1}: cost {self.cost(point, None):.5f}", file=sys.stderr)
        return point


def leave_one_out(problem: Problem, rows: list[Measurement], fitted: Vector) -> list[Result]:
    """Each set's results with constants that were fitted without it.

    Each fit starts from the guesses, so that it keeps nothing of the set. To save time it steers by
    the slopes at the full fit, which say how the model responds, and hold no measurement.
    """
    slopes = problem.measure_slopes(fitted)
    results = []
    for name, its_rows in by_set(rows).items():
        if name not in problem.sizes:
            continue
        print(f"without {name}", file=sys.stderr)
        overrides = problem.overrides(problem.improve(problem.guess, slopes, name))
        results += problem.replayer.run(list(filter(is_timed, its_rows)), overrides)
    return results
