"""Results as text, as JSON and as a plot."""

import io
import json
from dataclasses import asdict

from replay import Result
from score import Score, is_timed, ranking_pairs, score_sets


def table(headings: list[str], rows: list[list[str]]) -> str:
    """It reads as text, and as Markdown."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]

    def line(cells: list[str]) -> str:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(map(line, [headings, rule, *rows]))


def shown(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def sets_table(scores: list[Score]) -> str:
    return table(
        ["Set", "Rows", "Mean", "Worst", "Pipe ratios", "L2 hits", "Pairs right"],
        [
            [
                each.name,
                str(each.rows),
                shown(each.mean_error, ".1%"),
                shown(each.worst_error, "+.1%"),
                shown(each.ratio_error, ".3f"),
                shown(each.hit_error, ".3f"),
                f"{each.pairs_right} of {each.pairs}" if each.pairs else "",
            ]
            for each in scores
        ],
    )


def rows_table(results: list[Result]) -> str:
    return table(
        ["Row", "Use", "Measured us", "Simulated us", "Error"],
        [
            [
                result.measured.id,
                result.measured.use,
                f"{result.measured.time_us:.2f}",
                f"{result.time_us:.2f}",
                f"{result.error:+.1%}",
            ]
            for result in results
            if result.measured.time_us is not None
        ],
    )


def to_text(results: list[Result], every_row: bool) -> str:
    parts = [rows_table(results)] if every_row else []
    parts.append(sets_table(score_sets(results)))
    wrong = [
        f"wrong order: {pair.faster.measured.id} is faster than {pair.slower.measured.id}"
        for pair in ranking_pairs(results)
        if not pair.is_right
    ]
    return "\n\n".join([*parts, "\n".join(wrong)]).rstrip()


def to_json(results: list[Result]) -> str:
    rows = [
        {
            "id": result.measured.id,
            "set": result.measured.set,
            "use": result.measured.use,
            "measured_us": result.measured.time_us,
            "simulated_us": result.time_us,
            "ratios": {
                pipe: {"measured": ratio, "simulated": result.ratios[pipe]}
                for pipe, ratio in result.measured.ratios
            },
            "l2_hit_ratio": {
                "measured": result.measured.l2_hit_ratio,
                "simulated": result.l2_hit_ratio,
            },
        }
        for result in results
    ]
    *sets, overall = map(asdict, score_sets(results))
    return json.dumps({"format": 1, "all": overall, "sets": sets, "rows": rows}, indent=2)


def to_svg(results: list[Result]) -> str:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9, "text.parse_math": False}
    )
    figure = Figure(figsize=(9, 4), layout="constrained")
    times, errors = figure.subplots(1, 2)
    timed = [result for result in results if is_timed(result.measured)]
    for kernel in dict.fromkeys(result.measured.kernel for result in timed):
        some = [result for result in timed if result.measured.kernel == kernel]
        measured = [result.measured.time_us for result in some]
        times.scatter(measured, [result.time_us for result in some], s=12, label=kernel)
        errors.scatter(measured, [100 * result.error for result in some], s=12)
    times.axline((1, 1), (10, 10), color="0.6", linewidth=0.7, zorder=0)
    times.set(xscale="log", yscale="log", xlabel="measured (µs)", ylabel="simulated (µs)")
    times.legend(frameon=False)
    errors.axhline(0, color="0.6", linewidth=0.7, zorder=0)
    errors.axhspan(-4, 4, color="0.93", zorder=-1)
    errors.set(xscale="log", xlabel="measured (µs)", ylabel="error (%); the band is ±4")
    for axis in (times.xaxis, times.yaxis, errors.xaxis):
        axis.set_major_formatter("{x:g}")
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
