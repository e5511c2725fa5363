"""Runs the command in a temporary folder, and opens its pages in headless Chromium."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

# It would end the data's element, open a comment, break a string, or run a script.
HOSTILE = """</script><!--<script>"\\<img src=x onerror="document.title='ran'">{data}"""

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,1000""".split()


def program(name):
    path = shutil.which(name)
    if path is None:
        raise RuntimeError(f"{name} is not on the PATH; tools/test.sh installs it")
    return path


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service(program("chromedriver")), options=options)


def open_page(driver, path):
    driver.get(path.as_uri())
    is_open = "return document.body.ariaBusy === 'false' || !failure.hidden"
    WebDriverWait(driver, 60, poll_frequency=0.02).until(lambda _: driver.execute_script(is_open))


class PageTest(unittest.TestCase):
    """Each test also fails if the page logs anything, or asks for anything outside itself."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.driver = start_chromium()
        cls.addClassCleanup(cls.driver.quit)

    @classmethod
    def cubesim(cls, *arguments, status=0):
        command = [os.environ["CUBESIM_COMMAND"], *arguments]
        environment = os.environ | {"CUBESIM_CACHE": str(cls.folder / "cache")}
        done = subprocess.run(
            command, cwd=cls.folder, env=environment, capture_output=True, text=True
        )
        if done.returncode != status:
            raise AssertionError(f"{command} gave status {done.returncode}: {done.stderr}")
        return done

    def write_hostile_kernel(self, statement):
        """The starter kernel, with HOSTILE as its name, its file's, a tile's and the value of its
        parameter `label`. `statement` runs before the first store."""
        self.cubesim("new", "plain")
        literal = f'R"text({HOSTILE})text"'
        source = (self.folder / "plain.cpp").read_text()
        for old, new in [
            ('"plain"', literal),
            ('"a_l1"', literal),
            ("Global a,", f'Param<std::string> label{{*this, "label", {literal}, ""}}; Global a,'),
            ("// print(sum);", statement),
        ]:
            self.assertIn(old, source)
            source = source.replace(old, new)
        file = self.folder / f"{HOSTILE}.cpp"
        file.parent.mkdir()
        file.write_text(source)
        return file

    def setUp(self):
        self.opened = set()
        self.driver.get_log("performance")

    def tearDown(self):
        self.assertEqual(self.driver.get_log("browser"), [])
        events = [json.loads(entry["message"]) for entry in self.driver.get_log("performance")]
        asked = {
            event["message"]["params"]["request"]["url"]
            for event in events
            if event["message"]["method"] == "Network.requestWillBeSent"
        }
        self.assertEqual({url for url in asked if not url.startswith("data:")}, self.opened)

    def open(self, name):
        self.opened.add((self.folder / name).as_uri())
        open_page(self.driver, self.folder / name)
        self.assertEqual(self.text("#failure"), "")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def find_all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def click(self, selector):
        self.centre(selector).click()

    def centre(self, selector):
        element = self.find(selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def text(self, selector):
        """The text that can be seen."""
        return self.find(selector).text

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.driver.execute_script(script, selector)

    def cells(self, selector):
        script = """return [...document.querySelector(arguments[0]).rows]
                      .map((row) => [...row.cells].map((cell) => cell.textContent))"""
        return self.driver.execute_script(script, selector)

    def facts(self, selector):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd"), strict=True))

    def settle(self):
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def point_at(self, selector, x, y):
        """Actions that begin with a move to a place in an element, in pixels from its corner."""
        element = self.centre(selector)
        self.settle()
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()", element)
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(box["x"] + x, box["y"] + y)
        actions.w3c_actions.key_action.pause()
        return actions

    def pixels_of(self, selector, colour):
        """How many pixels of a canvas have a colour of the style sheet."""
        self.settle()
        script = """
            const [canvas, name] = arguments;
            const hex = getComputedStyle(canvas).getPropertyValue(`--${name}`).trim();
            const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
            copy.drawImage(canvas, 0, 0);
            const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
            let count = 0;
            for (let at = 0; at < data.length; at += 4)
              count += wanted.every((part, i) => Math.abs(data[at + i] - part) < 4);
            return count;"""
        return self.driver.execute_script(script, self.find(selector), colour)

    def assert_nothing_was_injected(self):
        self.assertEqual(self.find_all("img, main script"), [])
        self.assertNotEqual(self.driver.title, "ran")

    def assert_fits_a_narrow_window(self):
        size = {"width": 420, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.addCleanup(self.driver.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        self.settle()
        self.assertLessEqual(
            self.driver.execute_script("return document.documentElement.scrollWidth"), 420
        )
