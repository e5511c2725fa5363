"""The `cubesim` command of a wheel. It is outside the package, which takes long to import."""

import os
import sys


def main() -> None:
    os.environ.setdefault("CUBESIM_PYTHON", sys.executable)
    command = os.path.join(os.path.dirname(__file__), "cubesim", "bin", "cubesim")
    os.execv(command, [command, *sys.argv[1:]])
