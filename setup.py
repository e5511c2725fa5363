"""Builds the wheel's compiled parts with CMake, and installs them inside the package.

CUBESIM_BUILD_DIR names a build folder to use again, such as build/.
"""

import os
import re
import shutil
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
SCRATCH = "build/wheel"  # build/ itself is CMake's


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        build = os.environ.get("CUBESIM_BUILD_DIR", self.build_temp)
        package = Path(self.get_ext_fullpath(extension.name)).resolve().parent
        if "CUBESIM_BUILD_DIR" not in os.environ:
            options = ["CUBESIM_PYTHON_PACKAGE=ON", f"CUBESIM_PYTHON={sys.executable}"]
            options.append("CMAKE_INSTALL_LIBDIR=lib")
            self.spawn(["cmake", "-S", str(ROOT), "-B", build, *(f"-D{each}" for each in options)])
        jobs = str(len(os.sched_getaffinity(0)))
        self.spawn(["cmake", "--build", build, "-j", jobs, "-t", "cubesim_cli", "cubesim_python"])
        install = ["cmake", "--install", build, "--strip", "--prefix", str(package)]
        self.spawn(install)
        self.spawn([*install, "--component", "wheel"])
        # These are for linking, and a wheel would turn the link into a second copy.
        (package / "lib" / "libcubesim.so").unlink()
        shutil.rmtree(package / "lib" / "cmake")


os.makedirs(SCRATCH, exist_ok=True)
setup(
    version=re.findall(r"cubesim VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0],
    ext_modules=[Extension("cubesim._core", sources=[])],
    cmdclass={"build_ext": BuildWithCMake},
    options={"build": {"build_base": SCRATCH}, "egg_info": {"egg_base": SCRATCH}},
)
