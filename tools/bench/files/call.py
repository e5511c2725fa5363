"""Does through the package what its arguments would do on the command line, and prints the time."""

import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import cubesim
import numpy as np

SMALL_SECONDS = 0.05


def settings_of(words: list[str]) -> dict[str, Any]:
    flags = (flag.split() for flag in " ".join(words).split("--")[1:])
    return {flag[0]: flag[1] if len(flag) > 1 else True for flag in flags}


def inputs_for(kernel: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Arrays for a plain matmul, as a user would pass them. Other inputs are generated."""
    if kernel != "matmul" or settings.keys() & {"A", "timing-only"}:
        return {}
    m, n, k = (int(settings.get(extent, 1024)) for extent in "mnk")
    random = np.random.default_rng(1).random
    return {"a": random((m, k)).astype(np.float16), "b": random((k, n)).astype(np.float16)}


def call_for(command: str, subject: str, *rest: str) -> Callable[[], object]:
    if command == "trace":
        files = [word for word in rest if not word.startswith("--")]
        return functools.partial(getattr(cubesim.trace, subject.replace("-", "_")), *files)
    settings = settings_of(list(rest))
    if command == "run":
        settings["inputs"] = inputs_for(subject, settings)
    return functools.partial(getattr(cubesim, command), subject, **settings)


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


if __name__ == "__main__":
    work = call_for(*sys.argv[1:])
    seconds = seconds_of(work)
    # A short call is mostly made in a loop, so the first does not count.
    print(seconds_of(work) if seconds < SMALL_SECONDS else seconds)
