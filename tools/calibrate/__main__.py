"""Scores cubesim against times measured on a board, and fits a chip profile to them."""

import argparse
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import report
from replay import Replayer, Result
from tables import (
    BadInput,
    Measurement,
    beside,
    check_output,
    read_constants,
    read_measurements,
    write_whole,
)

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def parse_arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "files", nargs="*", type=Path, help="CSV files (default: configs/measurements)"
    )
    common.add_argument("--only", help="keep the rows of these chips or sets, as in 910b1,910b2")
    common.add_argument("--rows", action="store_true", help="list every row")
    common.add_argument("--json", action="store_true", help="print the results as JSON")
    built = ROOT / "build" / "cubesim"
    common.add_argument(
        "--cubesim",
        default=str(built) if built.exists() else shutil.which("cubesim") or "cubesim",
        help="the command (default: build/cubesim, or the one on the PATH)",
    )

    parser = argparse.ArgumentParser(prog="tools/calibrate", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    score = commands.add_parser("score", parents=[common], help="replay rows, and give the errors")
    score.add_argument("--chip", help="replay every row on this chip or profile")
    score.add_argument("--plot", type=Path, help="draw simulated against measured, in an SVG file")
    fit = commands.add_parser("fit", parents=[common], help="fit the constants of one generation")
    fit.add_argument("--output", type=Path, required=True, help="the profile to write")
    fit.add_argument("--extends", help="its base (default: the chip of the rows)")
    fit.add_argument(
        "--constants",
        type=Path,
        help="what to fit (default: constants/950.csv for the 950, and else constants/910b2.csv)",
    )
    fit.add_argument("--rounds", type=int, default=4, help="each measures the slopes again")
    fit.add_argument(
        "--leave-one-out",
        action="store_true",
        help="report each set's errors under a fit that did not see it",
    )
    return parser.parse_args()


def chosen_rows(arguments: argparse.Namespace) -> list[Measurement]:
    rows = read_measurements(arguments.files)
    if not arguments.only:
        return rows
    wanted = {name.strip().lower() for name in arguments.only.split(",")}
    known = {name.lower() for row in rows for name in (row.chip, row.set)}
    if wanted - known:
        raise BadInput(f"no row has the chip or set '{min(wanted - known)}'")
    return [row for row in rows if wanted & {row.chip.lower(), row.set.lower()}]


def score(arguments: argparse.Namespace, rows: list[Measurement]) -> list[Result]:
    if arguments.plot:
        if arguments.plot.suffix.lower() != ".svg":
            raise BadInput(f"the plot is an SVG file, so {arguments.plot} must end in .svg")
        check_output(arguments.plot, arguments.files)
    if arguments.chip:
        rows = [replace(row, chip=arguments.chip) for row in rows]
    results = Replayer(arguments.cubesim).run(rows)
    if arguments.plot:
        write_whole(arguments.plot, report.to_svg(results))
    return results


def generation_of(chip: str) -> str:
    if Path(chip).is_file():
        raise BadInput(f"{chip} is a file; say which of its values to fit, with --constants")
    return chip if (HERE / "constants" / f"{chip}.csv").exists() else "910b2"


def fit(arguments: argparse.Namespace, rows: list[Measurement]) -> list[Result]:
    from fit import Problem, leave_one_out

    chips = sorted({row.chip for row in rows})
    if len(chips) > 1 and not arguments.extends:
        raise BadInput(f"the rows are of {', '.join(chips)}; use --only, or name a base: --extends")
    base = beside(Path("here"), arguments.extends or chips[0])
    if len(chips) == 1:
        rows = [replace(row, chip=base) for row in rows]
    constants = arguments.constants or HERE / "constants" / f"{generation_of(base)}.csv"
    check_output(arguments.output, [*arguments.files, constants, Path(base)])

    problem = Problem(Replayer(arguments.cubesim), rows, read_constants(constants))
    point = problem.fit(arguments.rounds)
    lines = [f"{key}: {value}  # fitted\n" for key, value in problem.overrides(point)]
    write_whole(arguments.output, f"extends: {json.dumps(base)}\n" + "".join(lines))
    if arguments.leave_one_out:
        return leave_one_out(problem, rows, point)
    return problem.replayer.run(rows, problem.overrides(point))


def main() -> int:
    arguments = parse_arguments()
    arguments.files = arguments.files or sorted((ROOT / "configs" / "measurements").glob("*.csv"))
    try:
        results = {"score": score, "fit": fit}[arguments.command](arguments, chosen_rows(arguments))
    except (BadInput, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        print(f"error: {error}; a fit needs SciPy, and a plot Matplotlib", file=sys.stderr)
        return 2
    print(report.to_json(results) if arguments.json else report.to_text(results, arguments.rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
