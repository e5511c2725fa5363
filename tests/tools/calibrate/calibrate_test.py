"""Runs tools/calibrate as a user does. CUBESIM_COMMAND names the built command."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CUBESIM = os.environ["CUBESIM_COMMAND"]
# Those that are not matmuls, copies on one chip or elementwise kernels.
OTHER_SETS = "fa-square fa-dsl conv-a3 hccl-a2 hccl-a3 p2p-a2 p2p-a3 tget gemm-ar".split()
sys.path.insert(0, str(ROOT / "tools" / "calibrate"))

from report import sets_table  # noqa: E402
from score import Score  # noqa: E402


class Calibrate(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def tool(self, *arguments):
        command = [sys.executable, "-B", ROOT / "tools" / "calibrate", *arguments]
        return subprocess.run(
            [*command, "--cubesim", CUBESIM], cwd=self.folder, capture_output=True, text=True
        )

    def results(self, *arguments):
        run = self.tool(*arguments, "--json")
        self.assertEqual(run.returncode, 0, run.stderr)
        return json.loads(run.stdout)

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return name

    def time_us(self, kernel, *flags):
        command = [CUBESIM, "run", kernel, "--timing-only", "--json", *flags]
        return json.loads(subprocess.check_output(command, cwd=self.folder))["time_us"]

    def test_the_stored_sample_opens(self):
        run = self.tool("score", ROOT / "tests" / "formats" / "1" / "measurements.csv", "--rows")
        self.assertIn("devkit-steps-a2-case1", run.stdout, run.stderr)

    def test_no_set_is_worse_than_the_manual_says(self):
        files = sorted((ROOT / "configs" / "measurements").glob("*.csv"))
        results = self.results("score", *files, "--plot", "plot.svg")
        table = sets_table([Score(**each) for each in [*results["sets"], results["all"]]])
        manual = (ROOT / "docs" / "accuracy.md").read_text()
        self.assertTrue(table in manual, f"docs/accuracy.md should now say:\n{table}")
        self.assertIn("simulated (µs)", (self.folder / "plot.svg").read_text())

        fitted = [each for each in results["sets"] if each["name"] not in OTHER_SETS]
        self.assertLessEqual(sum(each["mean_error"] for each in fitted) / len(fitted), 0.04)
        self.assertLessEqual(results["all"]["ratio_error"], 0.08)
        self.assertLessEqual(results["all"]["hit_error"], 0.10)

    def test_errors_and_pairs_are_as_defined(self):
        small, large = (self.time_us("copy", f"--rows={rows}") for rows in (8192, 32768))
        rows = f"""set,group,kernel,chip,rows,time_us
            a,g,copy,910b2,8192,{small * 1.25}
            a,g,copy,910b2,32768,{large}
            b,h,copy,910b2,8192,{large}
            b,h,copy,910b2,32768,{small}
            b,h,copy,910b2,32768,{small + 1}
            """
        a, b, overall = (lambda all: [*all["sets"], all["all"]])(
            self.results("score", self.write("m.csv", rows))
        )
        self.assertAlmostEqual(a["mean_error"], 0.1)
        self.assertAlmostEqual(a["worst_error"], -0.2)
        self.assertEqual([(s["pairs_right"], s["pairs"]) for s in (a, b)], [(1, 1), (0, 2)])
        self.assertAlmostEqual(overall["mean_error"], (a["mean_error"] + b["mean_error"]) / 2)

    def test_a_fit_finds_the_constants_of_a_made_up_board(self):
        board = ["--chip.hbm.efficiency=0.7", "--chip.hbm.latency=400"]
        lines = ["set,kernel,chip,cores,rows,tile,stages,time_us"]
        for name in ("a", "b"):
            for cores, rows, tile in ((48, 8192 + len(lines), 16384), (1, 64 + len(lines), 1024)):
                flags = [f"--cores={cores}", f"--rows={rows}", f"--tile={tile}", "--stages=1"]
                time_us = self.time_us("copy", *flags, *board)
                lines.append(f"{name},copy,910b2,{cores},{rows},{tile},1,{time_us}")
        self.write("m.csv", "\n".join(lines))
        self.write(
            "c.csv",
            "key,low,high,guess,whole\nhbm.efficiency,0.5,1,0.9,\nhbm.latency,0,600,200,yes",
        )
        fit = ["fit", "m.csv", "--constants", "c.csv", "--output", "board.yaml", "--rounds", "2"]
        self.assertLess(self.results(*fit, "--leave-one-out")["all"]["mean_error"], 0.02)
        values = dict(
            line.split("#")[0].split(": ")
            for line in (self.folder / "board.yaml").read_text().splitlines()
        )
        self.assertAlmostEqual(float(values["hbm.efficiency"]), 0.7, delta=0.02)
        self.assertAlmostEqual(float(values["hbm.latency"]), 400, delta=20)
        scored = self.results("score", "m.csv", "--chip", "board.yaml")
        self.assertLess(scored["all"]["mean_error"], 0.01)

        # What only one set tells of must be lost with it.
        self.write("m.csv", "\n".join([lines[0], lines[1], lines[4]]))
        self.assertGreater(self.results(*fit, "--leave-one-out")["all"]["mean_error"], 0.05)

    def test_a_spreadsheet_s_file_reads_as_a_clean_one(self):
        clean = self.write("m.csv", "id,kernel,chip,l1_m,time_us\nx,matmul,950,128,20\n")
        expected = self.results("score", clean)
        saved = '\ufeffID, Kernel ,Chip,L1-M,Time_us,\r\n\r\nx, MATMUL,950 ,"128",20,\r\n,,,,,\r\n'
        self.assertEqual(self.results("score", self.write("m.csv", saved)), expected)

    def test_bad_input_names_its_place(self):
        head = "kernel,chip,rows,time_us\n"
        for text, message in (
            ("", "m.csv needs a line of column names"),
            ("kernel;chip\ncopy;950", "separate the columns with commas"),
            (head + "copy,950,8,fast", "m.csv:2: time_us is 'fast'"),
            (head + "copy,950,8,0", "m.csv:2: time_us is 0"),
            (head + "copy,950,8,nan", "m.csv:2: time_us is nan"),
            (head + "copy,950,8,1,5", "m.csv:2: a cell has no column name"),
            (head + "copy,950,8", "m.csv:2: 3 cells for 4 columns"),
            (head + "copy,,8,1", "m.csv:2: chip is missing"),
            (head + "copy,950,8,1\ncopy,951,8,1", "m.csv:3:"),
            ("kernel,chip,rowz,time_us\ncopy,950,8,1", "did you mean '--rows'"),
            ("kernel,chip,trace,time_us\ncopy,950,x.json,1", "m.csv:2: a measurement writes no"),
        ):
            with self.subTest(text):
                run = self.tool("score", self.write("m.csv", text))
                self.assertEqual(run.returncode, 2)
                self.assertIn(message, run.stderr)
        self.write("m.csv", head + "copy,950,8,1")
        self.assertIn("would replace", self.tool("fit", "m.csv", "--output", "m.csv").stderr)


if __name__ == "__main__":
    unittest.main()
