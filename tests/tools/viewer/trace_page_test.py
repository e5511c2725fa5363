"""The trace's page, against the trace's events and what the trace commands print."""

import json
import re
import unittest

from browser import HOSTILE, PageTest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.keys import Keys

MATMUL = "matmul --m 256 --n 512 --k 1024 --timing-only".split()
SLOW_MATMUL = "matmul --m 16 --n 1024 --k 16384 --timing-only --chip.hbm.gb_per_s 0.01".split()


def number(text):
    return int(re.search(r"\d[\d,]*", text)[0].replace(",", ""))


class TracePage(PageTest):
    @classmethod
    def trace(cls, name, *arguments, status=0):
        """Writes NAME.json and NAME.html, and returns the summary."""
        cls.cubesim("run", *arguments, "--trace", f"{name}.json", status=status)
        cls.cubesim("trace", "view", f"{name}.json")
        return json.loads(cls.cubesim("trace", "summary", f"{name}.json", "--json").stdout)

    @classmethod
    def slices_of(cls, name):
        events = json.loads((cls.folder / f"{name}.json").read_text())["traceEvents"]

        def names(what, key):
            return {event[key]: event["args"]["name"] for event in events if event["name"] == what}

        cores, lanes = names("process_name", "pid"), names("thread_name", "tid")
        return [
            event["args"]
            | {"name": event["name"], "core": cores[event["pid"]], "lane": lanes[event["tid"]]}
            for event in events
            if event["ph"] == "X"
        ]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.summary = cls.trace("matmul", *MATMUL)
        cls.slices = cls.slices_of("matmul")

    def shown(self):
        first, last = re.match(r"Cycles (\S+) to (\S+),", self.text("#range")).groups()
        return number(first), number(last)

    def width(self):
        return self.find("#lanes").size["width"]

    def point_at_slice(self, piece):
        script = """
            const labels = [...document.querySelectorAll('#labels > .row')];
            const core = labels.findIndex((label) => label.textContent.endsWith(arguments[0]));
            const lane = labels.slice(core).find((label) => label.textContent === arguments[1]);
            const top = (element) => element.getBoundingClientRect().top;
            scroller.scrollTop += top(lane) - top(lanes) - 200;
            return top(lane) - top(lanes) + 9;"""
        y = self.driver.execute_script(script, piece["core"], piece["lane"])
        first, last = self.shown()
        middle = (piece["start"] + piece.get("free", piece["end"])) / 2
        return self.point_at("#lanes", self.width() * (middle - first) / (last - first), y)

    def assert_describes(self, selector, piece):
        title = f"{piece['name']} on {piece['lane']} of {piece['core']}"
        self.assertEqual(self.text(selector).splitlines()[0], title)
        facts = self.facts(selector)
        self.assertEqual(facts["Line"], piece["code"])
        self.assertEqual(number(facts["Starts"]), piece["start"])
        self.assertEqual(number(facts["Takes"]), piece["end"] - piece["start"])

    def search(self, query):
        box = self.centre("#search")
        box.clear()
        box.send_keys(query)
        return number(self.text("#matches"))

    def test_the_summary_comes_first_and_is_the_commands(self):
        self.open("matmul.html")
        self.assertEqual(
            self.texts("#sections a"), ["Summary", "Timeline", "Roofline", "Buffers", "Source"]
        )
        self.assertEqual(self.text("#verdict"), self.summary["verdict"])
        self.assertIn(f"{self.summary['cycles']:,} cycles", self.text("#figures"))
        self.assertEqual(
            self.texts(".shares .number"),
            [f"{pipe['shares']['busy']:.1%} busy" for pipe in self.summary["accounting"].values()],
        )
        self.assertEqual(
            self.texts(".finding p:first-child"),
            [finding["message"] for finding in self.summary["findings"]],
        )

    def test_a_finding_leads_to_its_line_and_the_line_to_its_slices(self):
        self.open("matmul.html")
        code = next(finding["code"] for finding in self.summary["findings"] if finding["code"])
        file, line = code.rsplit(":", 1)
        text = json.loads((self.folder / "matmul.json").read_text())["cubesim"]["sources"][file]
        self.click(".finding a")
        self.assertEqual(self.texts(".target td")[-2:], [line, text.splitlines()[int(line) - 1]])
        self.click(".target a")
        count = sum(piece["code"] == code for piece in self.slices)
        self.assertEqual(self.text("#matches"), f"{count:,} found")

    def test_zoom_keeps_the_cycle_under_the_pointer_and_a_drag_pans(self):
        self.open("matmul.html")
        whole, width = self.summary["cycles"], self.width()
        self.assertEqual(self.shown(), (0, whole))
        origin = ScrollOrigin.from_element(self.centre("#lanes"), -width // 4, 0)
        ActionChains(self.driver).key_down(Keys.CONTROL).perform()
        ActionChains(self.driver).scroll_from_origin(origin, 0, -100).perform()
        ActionChains(self.driver).key_up(Keys.CONTROL).perform()
        self.settle()
        first, last = self.shown()
        self.assertLess(last - first, 0.8 * whole)
        self.assertAlmostEqual(first + (last - first) / 4, whole / 4, delta=2 * whole / width)

        self.point_at("#lanes", 400, 200).click_and_hold().move_by_offset(
            -100, 0
        ).release().perform()
        moved = 100 * (last - first) / width
        for before, after in zip((first, last), self.shown(), strict=True):
            self.assertAlmostEqual(after, before + moved, delta=2)

        self.find("#lanes").send_keys("d" * 10)
        self.assertEqual(self.shown()[1], whole)
        self.click("#zoom-all")
        self.click("#zoom-in")
        self.assertAlmostEqual(self.shown()[0], whole / 4, delta=1)

    def test_hovering_describes_the_slice_under_the_pointer(self):
        self.open("matmul.html")
        for lane in ("MTE2", "CUBE", "FIXP"):
            work = [piece for piece in self.slices if piece["lane"] == lane and "dst" in piece]
            self.point_at_slice(work[-1]).perform()
            self.assert_describes("#tooltip", work[-1])
            self.assertEqual(self.facts("#tooltip")["To"], work[-1]["dst"])

    def test_a_wait_leads_to_its_set(self):
        self.open("matmul.html")
        waits = [piece for piece in self.slices if "flag" in piece and "until" in piece]
        wait = max(waits, key=lambda piece: piece["end"] - piece["start"])
        [cause] = [p for p in self.slices if (p["core"], p["seq"]) == (wait["core"], wait["after"])]
        self.point_at_slice(wait).click().perform()
        self.assert_describes("#selected", wait)
        self.click("#selected dd:last-child a")
        self.assert_describes("#selected", cause)

    def test_search_lights_its_matches_and_steps_through_them_in_time(self):
        self.open("matmul.html")
        starts = sorted(piece["start"] for piece in self.slices if piece["name"].lower() == "mmad")
        self.assertEqual(self.pixels_of("#lanes", "match"), 0)
        self.assertEqual(self.search("MMAD"), len(starts))
        self.assertGreater(self.pixels_of("#lanes", "match"), 100)
        for button, start in [("#next-match", starts[0]), ("#previous-match", starts[-1])]:
            self.click(button)
            self.assertEqual(number(self.facts("#selected")["Starts"]), start)
            self.assertTrue(self.shown()[0] <= start < self.shown()[1])
        self.assertEqual(self.search("no such thing"), 0)

    def test_the_critical_path_is_lit_until_it_is_turned_off(self):
        self.open("matmul.html")
        lit = self.pixels_of("#lanes", "critical")
        self.click("#light-path")
        self.assertGreater(lit - self.pixels_of("#lanes", "critical"), self.width())

    def test_a_core_folds(self):
        self.open("matmul.html")
        before = self.texts("#labels > .row")
        second_core = before.index("▾ core1.cubecore0")
        self.click("#labels .core")
        self.assertEqual(self.texts("#labels > .row"), ["▸ core0.cubecore0", *before[second_core:]])
        self.click("#labels .core")
        self.assertEqual(self.texts("#labels > .row"), before)

    def test_the_roofline_and_the_buffers_show_the_run(self):
        self.open("matmul.html")
        roofline = self.summary["roofline"]
        point = self.driver.execute_script(
            "return Chart.getChart('roofline-chart').data.datasets[0].data"
        )
        self.assertEqual(point, [{"x": roofline["intensity"], "y": roofline["achieved"]}])
        for chart in ("#roofline-chart", "#balance"):
            self.assertGreater(self.pixels_of(chart, "busy"), 30)
        loaded = {
            p["dst"].removeprefix("L1 ") for p in self.slices if p.get("dst", "")[:3] == "L1 "
        }
        self.assertEqual(set(self.texts(".buffer:first-child .tile")), loaded)

    def test_the_timeline_follows_the_theme_and_the_window(self):
        self.open("matmul.html")
        for _ in range(2):
            self.assertGreater(self.pixels_of("#lanes", "busy"), 1000)
            self.click("#theme")
        self.assert_fits_a_narrow_window()

    def test_cycles_beyond_32_bits_are_exact(self):
        summary = self.trace("slow", *SLOW_MATMUL)
        stores = [p for p in self.slices_of("slow") if p["lane"] == "FIXP" and "dst" in p]
        last = max(stores, key=lambda piece: (piece["start"], number(piece["core"])))
        self.assertGreater(last["start"], 2**32)
        self.open("slow.html")
        self.assertEqual(self.shown(), (0, summary["cycles"]))
        self.search(last["code"])
        self.click("#previous-match")
        self.assert_describes("#selected", last)

    def test_a_trace_with_no_slices_says_so(self):
        summary = self.trace("empty", *MATMUL, "--trace-window", "9000:9001")
        self.open("empty.html")
        self.assertEqual(self.text("#notices"), summary["selection"])
        self.assertIn("no instructions", self.text("#timeline-legend"))
        for y in (40, 100):
            self.point_at("#lanes", 300, y).click().perform()

    def test_without_the_source_each_line_shows_its_instructions(self):
        self.trace("bare", "softmax", "--timing-only", "--trace-no-source", "--trace-cores", "1")
        self.open("bare.html")
        self.assertIn("does not hold the text", self.text("#no-source"))
        file = self.text("#file option:checked")
        codes = {piece["code"] for piece in self.slices_of("bare")}
        self.assertEqual(
            {f"{file}:{row[4]}" for row in self.cells("#source-lines")},
            {code for code in codes if code.startswith(f"{file}:")},
        )

    def test_hostile_names_stay_text_in_a_run_that_faults(self):
        file = self.write_hostile_kernel("throw std::runtime_error(*label);")
        summary = self.trace(
            "hostile", str(file), "--m", "64", "--n", "64", "--k", "4096", status=1
        )

        self.open("hostile.html")
        self.assertEqual(self.text("#title"), f"{HOSTILE} on {summary['chip']}")
        self.assertIn(HOSTILE, self.text("#notices"))
        self.assertIn("Stopped at", self.text("#figures"))
        self.assertIn(f"label {HOSTILE}", self.texts("#parameter-list code"))
        self.assertIn(f"{HOSTILE}[0]", self.texts(".tile"))
        self.assertIn(HOSTILE, self.text("#file option:checked"))
        self.assertEqual(self.texts("#source-lines .mono"), file.read_text().splitlines())
        self.search("L1 onerror GM")
        self.click("#next-match")
        self.assertEqual(self.facts("#selected")["To"], f"L1 {HOSTILE}[0]")
        self.assert_nothing_was_injected()

    def test_the_page_is_named_after_its_trace_and_never_replaces_it(self):
        (self.folder / "runs").mkdir()
        self.cubesim("run", *MATMUL, "--trace", "runs/packed.json.gz")
        self.cubesim("trace", "view", "runs/packed.json.gz")
        page = (self.folder / "matmul.html").read_bytes()
        self.assertEqual((self.folder / "packed.html").read_bytes(), page)
        refused = self.cubesim(
            "trace", "view", "matmul.json", "--output", "./matmul.json", status=2
        )
        self.assertIn("would replace the input", refused.stderr)
        self.cubesim("trace", "view", "absent.json", "--output", "matmul.html", status=2)
        self.assertEqual((self.folder / "matmul.html").read_bytes(), page)


if __name__ == "__main__":
    unittest.main()
