"""Sums up how far results are from their measurements."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import permutations
from statistics import fmean

from replay import Result
from tables import Measurement


def noise_us(time_us: float) -> float:
    """How far two measurements of one schedule tend to lie apart."""
    return time_us * 0.02 if time_us > 500 else max(time_us * 0.05, 3)


def is_timed(row: Measurement) -> bool:
    return row.use in ("fit", "check") and row.time_us is not None


def by_set(rows: list[Measurement]) -> dict[str, list[Measurement]]:
    sets = defaultdict(list)
    for row in rows:
        sets[row.set].append(row)
    return sets


def results_by_set(results: list[Result]) -> dict[str, list[Result]]:
    by_row = {result.measured: result for result in results}
    return {name: [by_row[row] for row in rows] for name, rows in by_set(list(by_row)).items()}


@dataclass(frozen=True)
class Pair:
    """Two schedules for one problem, whose times on the board differ by more than the noise."""

    faster: Result
    slower: Result

    @property
    def is_right(self) -> bool:
        return self.faster.time_us < self.slower.time_us


def ordered_pairs(rows: list[Measurement]) -> list[tuple[Measurement, Measurement]]:
    """Each has the faster row first."""
    groups = defaultdict(list)
    for row in rows:
        if row.time_us is not None and row.use != "doubtful":
            for group in row.group.split():
                groups[group].append((row.time_us, row))
    return [
        (faster, slower)
        for members in groups.values()
        for (less, faster), (more, slower) in permutations(members, 2)
        if more - less > noise_us(less)
    ]


def ranking_pairs(results: list[Result]) -> list[Pair]:
    by_row = {result.measured: result for result in results}
    return [Pair(by_row[faster], by_row[slower]) for faster, slower in ordered_pairs(list(by_row))]


def mean_size(errors: list[float]) -> float | None:
    return fmean(map(abs, errors)) if errors else None


@dataclass(frozen=True)
class Score:
    name: str
    rows: int
    mean_error: float | None
    worst_error: float | None
    ratio_error: float | None
    hit_error: float | None  # the largest
    pairs_right: int
    pairs: int


def score(name: str, results: list[Result], pairs: list[Pair]) -> Score:
    """The mean error weights sets equally, however many rows they have."""
    timed = [result for result in results if is_timed(result.measured)]
    means = [fmean(abs(result.error) for result in rows) for rows in results_by_set(timed).values()]
    hits = [
        abs(result.l2_hit_ratio - result.measured.l2_hit_ratio)
        for result in results
        if result.measured.l2_hit_ratio is not None and result.measured.use != "doubtful"
    ]
    return Score(
        name=name,
        rows=len(timed),
        mean_error=mean_size(means),
        worst_error=max((result.error for result in timed), key=abs) if timed else None,
        ratio_error=mean_size([error for result in timed for error in result.ratio_errors]),
        hit_error=max(hits, default=None),
        pairs_right=sum(pair.is_right for pair in pairs),
        pairs=len(pairs),
    )


def score_sets(results: list[Result]) -> list[Score]:
    """A score for each set, and last one for all. A pair counts for its slower row's set."""
    pairs = ranking_pairs(results)
    scores = [
        score(name, rows, [pair for pair in pairs if pair.slower.measured.set == name])
        for name, rows in results_by_set(results).items()
    ]
    return [*scores, score("all", results, pairs)]
