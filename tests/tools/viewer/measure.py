"""Times a page in headless Chromium: how long it takes to open, and to answer.

usage: measure.py PAGE.html
"""

import statistics
import sys
import time
from pathlib import Path

from browser import open_page, start_chromium

# Each frame does one action, so the time between frames includes drawing what it changed.
FRAME_TIMES = """
    const [action, count, done] = arguments;
    const lanes = document.getElementById('lanes');
    const actions = {
      pan: (i) => lanes.dispatchEvent(new WheelEvent('wheel', {deltaX: i % 40 < 20 ? 20 : -20})),
      sort: (i) => document.querySelectorAll('#point-head button')[i % 3].click(),
    };
    const times = [];
    (function frame() {
      if (times.push(performance.now()) > count) return done(times);
      actions[action](times.length);
      requestAnimationFrame(frame);
    })();"""


def report(driver, label, action, count):
    times = driver.execute_async_script(FRAME_TIMES, action, count)
    frames = [after - before for before, after in zip(times, times[1:], strict=False)]
    print(f"{label}: median {statistics.median(frames):.0f} ms, longest {max(frames):.0f} ms")


def main(path):
    with start_chromium() as driver:
        start = time.perf_counter()
        open_page(driver, path)
        print(f"open: {time.perf_counter() - start:.2f} s, {path.stat().st_size / 1e6:.1f} MB")
        if not driver.execute_script("return 'lanes' in window"):
            return report(driver, "sort", "sort", 9)
        driver.execute_script("timeline.scrollIntoView()")
        for zoom in range(1, 12):
            driver.execute_script("document.getElementById('zoom-in').click()")
            if zoom % 3 == 1:
                report(driver, f"a frame of panning at {2**zoom}x", "pan", 120)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
