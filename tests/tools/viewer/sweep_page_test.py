"""The sweep's page, against the sweep's CSV."""

import csv
import json
import shlex
import unittest

from browser import HOSTILE, PageTest
from selenium.webdriver.support.select import Select

AXES = {
    "l1_m": [0, 32, 64, 128],
    "l1_n": [64, 128, 256],
    "chip.hbm.gb_per_s": [400, 1600],
}
# The margins that hold the heat map's labels.
LEFT, TOP = 130, 40


class SweepPage(PageTest):
    @classmethod
    def sweep(cls, name, axes, status=0, kernel="matmul", **params):
        file = {"kernel": kernel, "params": {"n": 256, "k": 256} | params, "sweep": axes}
        (cls.folder / f"{name}.yaml").write_text(json.dumps(file))
        cls.cubesim("sweep", f"{name}.yaml", "--report", f"{name}.html", status=status)
        with open(cls.folder / f"{name}.csv") as rows:
            return list(csv.DictReader(rows))

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.rows = cls.sweep("tiles", AXES, m=4096)
        cls.timed = [row for row in cls.rows if row["status"] == "ok"]

    def all_rows(self):
        rows = self.cells("#point-rows")
        while self.find("#next").is_enabled():
            self.click("#next")
            rows += self.cells("#point-rows")
        return rows

    def point_at_cell(self, across, x, down, y):
        size = self.find("#heat-map").size
        return self.point_at(
            "#heat-map",
            LEFT + (size["width"] - LEFT) * (x + 0.5) / len(AXES[across]),
            TOP + (size["height"] - TOP) * (y + 0.5) / len(AXES[down]),
        )

    def test_the_table_has_the_rows_of_the_csv(self):
        self.open("tiles.html")
        shown = [row[:3] + [row[4].replace(",", "")] + row[5:] for row in self.all_rows()]
        columns = [*AXES, "cycles", "bound_by", "status", "reason"]
        self.assertEqual(shown, [[row[key] for key in columns] for row in self.rows])

    def test_sorting_is_by_number_and_keeps_failures_last(self):
        self.open("tiles.html")
        values = sorted(int(row["l1_n"]) for row in self.rows)
        for expected in (values, values[::-1]):
            self.click("#point-head th:nth-child(2) button")
            self.assertEqual([int(row[1]) for row in self.all_rows()], expected)
        self.click("#point-head th:nth-child(5) button")
        self.click("#point-head th:nth-child(5) button")
        slowest_first = [f"{int(row['cycles']):,}" for row in reversed(self.timed)]
        failures = [""] * (len(self.rows) - len(self.timed))
        self.assertEqual([row[4] for row in self.all_rows()], slowest_first + failures)

    def test_the_best_points_command_repeats_its_time(self):
        self.open("tiles.html")
        command = shlex.split(self.text("#command"))
        report = json.loads(self.cubesim(*command[1:], "--json", "--timing-only").stdout)
        self.assertEqual(report["cycles"], min(int(row["cycles"]) for row in self.timed))
        self.assertIn(f"{report['cycles']:,} cycles", self.text("#winner"))

    def test_a_cell_is_the_best_over_the_other_axes(self):
        self.open("tiles.html")
        across, down = "chip.hbm.gb_per_s", "l1_n"
        Select(self.centre("#across")).select_by_visible_text(across)
        Select(self.find("#down")).select_by_visible_text(down)
        for x, y in [(0, 0), (1, 0), (0, 2), (1, 1)]:
            place = [str(AXES[across][x]), str(AXES[down][y])]
            cell = [row for row in self.timed if [row[across], row[down]] == place]
            best = min(cell, key=lambda row: float(row["time_us"]))
            self.point_at_cell(across, x, down, y).perform()
            self.assertEqual(
                self.facts("#tooltip"),
                {key: best[key] for key in AXES} | {"Bound by": best["bound_by"]},
            )
        self.point_at_cell(across, 1, down, 2).click().perform()
        self.assertEqual([row[1:3] for row in self.all_rows()], [["256", "1600"]] * 4)
        self.click("#filter a")
        self.assertEqual(len(self.all_rows()), len(self.rows))

    def test_failed_points_are_counted_by_reason(self):
        self.open("tiles.html")
        reasons = [row["reason"] for row in self.rows if row["status"] != "ok"]
        self.assertTrue(reasons)
        self.assertEqual(
            {reason: int(count) for count, _, reason in self.cells("#failure-rows")},
            {reason: reasons.count(reason) for reason in reasons},
        )

    def test_the_heat_map_follows_the_theme_and_the_window(self):
        self.open("tiles.html")
        background = self.find("body").value_of_css_property("background-color")
        self.assertGreater(self.pixels_of("#heat-map", "fast"), 1000)
        self.click("#theme")
        self.assertNotEqual(self.find("body").value_of_css_property("background-color"), background)
        self.assertGreater(self.pixels_of("#heat-map", "fast"), 1000)
        self.assert_fits_a_narrow_window()

    def test_each_problem_has_its_own_winner(self):
        rows = self.sweep("shapes", {"m": [64, 512], "l1_m": [32, 64]})
        self.open("shapes.html")
        for index, m in enumerate(["64", "512"]):
            Select(self.centre("#problem")).select_by_index(index + 1)
            cycles = min(int(row["cycles"]) for row in rows if row["m"] == m)
            self.assertIn(f"{cycles:,} cycles", self.text("#winner"))
            self.assertEqual([row[0] for row in self.all_rows()], [m, m])

    def test_a_sweep_with_no_winner_still_has_a_page(self):
        [row] = self.sweep("failed", {"l1_m": [0]}, status=2)
        self.open("failed.html")
        self.assertIn("no winner", self.text("#winner"))
        self.assertEqual(self.cells("#failure-rows"), [["1", "invalid", row["reason"]]])

    def test_hostile_values_stay_text(self):
        file = self.write_hostile_kernel("if (stages == 1) throw std::runtime_error(*label);")
        self.sweep("hostile", {"label": [HOSTILE], "stages": [1, 2]}, kernel=str(file))
        self.open("hostile.html")
        self.assertEqual(self.text("#title"), f"Sweep of {HOSTILE}")
        self.assertIn(HOSTILE, shlex.split(self.text("#command")))
        self.assertEqual([row[0] for row in self.all_rows()], [HOSTILE] * 2)
        self.assertIn(HOSTILE, self.text("#failure-rows"))
        self.point_at("#heat-map", LEFT + 20, TOP + 10).perform()
        self.assertEqual(self.facts("#tooltip")["label"], HOSTILE)
        self.assert_nothing_was_injected()

    def test_a_bad_report_path_is_refused_before_the_sweep_runs(self):
        before = (self.folder / "tiles.yaml").read_text()
        for report, message in [
            ("./new.csv", "the report and the CSV are both"),
            ("./tiles.yaml", "would replace the input"),
            ("missing/page.html", "missing/page.html"),
        ]:
            flags = ["--output", "new.csv", "--report", report]
            self.assertIn(message, self.cubesim("sweep", "tiles.yaml", *flags, status=2).stderr)
        self.assertEqual(list(self.folder.glob("*new.csv*")), [])
        self.assertEqual((self.folder / "tiles.yaml").read_text(), before)


if __name__ == "__main__":
    unittest.main()
