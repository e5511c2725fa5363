"""What the tests of the Python package share. CUBESIM_COMMAND names the built command."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

CUBESIM = os.environ["CUBESIM_COMMAND"]

# It doubles x, and `mishap` makes it go wrong in one way or another.
KERNEL = """
#include <cubesim/sim/api/kernel.h>
#include <cstdlib>
#include "factor.h"
using namespace cubesim;
struct Twice : Kernel {
  Twice() : Kernel(CoreMix::vector) {}
  Param<Index> n{*this, "n", 64, "elements"};
  Param<Index> mishap{*this, "mishap", 0, "1 race, 2 crash, 3 exit, 4 endless", {0, 4}};
  Global x, y;
  void plan(Plan& plan) override {
    cores.default_to(1);
    x = plan.input("x", {DType::fp32}, {1, n});
    y = plan.output("y", {DType::fp32}, {1, n});
  }
  void run(Core& core) const override {
    Tile<UB> tile(core, "tile", DType::fp32, {1, n});
    load(tile, x);
    if (mishap != 1) core.sync({Pipe::MTE2, Pipe::V});
    vec::mul(tile, tile, kFactor);
    core.sync({Pipe::V, Pipe::MTE3});
    store(y, tile);
    if (mishap == 2) std::abort();
    if (mishap == 3) std::_Exit(7);
    for (volatile bool stuck = mishap == 4; stuck;) {}
  }
};
CUBESIM_KERNEL(Twice, "twice", "y = 2 x");
"""


class InAFolder(unittest.TestCase):
    """The tests of a class work in one new folder, so that a kernel is compiled once."""

    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (cls.scratch / "client").mkdir()
        cls.enterClassContext(contextlib.chdir(cls.scratch / "client"))
        cls.enterClassContext(mock.patch.dict(os.environ, CUBESIM_CACHE=str(cls.scratch / "cache")))
        Path("twice.cpp").write_text(KERNEL)
        Path("factor.h").write_text("constexpr float kFactor = 2;\n")


def command(*arguments, status=0):
    run = subprocess.run([CUBESIM, *map(str, arguments)], capture_output=True, text=True)
    assert run.returncode == status, run.stderr
    return run


def command_json(*arguments):
    return json.loads(command(*arguments, "--json").stdout)


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.02)
    return result
