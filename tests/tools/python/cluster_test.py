"""Sweeps on a real scheduler and workers, which it starts on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import unittest
from pathlib import Path

import cubesim
import numpy as np
from distributed import Client
from support import CUBESIM, InAFolder, command, wait_for

# 5000 points. Some do not fit, and the chip is a file that extends another.
LARGE = """
kernel: matmul
chip: chips/small.yaml
params: {n: 128, k: 256}
sweep:
  m: [96, 200]
  l1_m: {from: 16, to: 400, step: 16}
  l1_n: {from: 16, to: 160, step: 16}
  l1_k: [32, 64, 128, 256, 2048]
  chip.hbm.gb_per_s: [400, 1600]
"""
OWN_KERNEL = """
kernel: twice.cpp
inputs: {x: x.npy}
sweep: {n: [64, 32], mishap: [0, 1, 2, 3]}
"""


def end(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Cluster(InAFolder):
    @classmethod
    def start(cls, program, *arguments, **environment):
        """Away from the client's folder and its kernel cache, and with no compiler."""
        process = subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.dask_{program}", "--host", "127.0.0.1"]
            + ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *arguments],
            cwd=cls.scratch,
            env=os.environ | {"CUBESIM_CACHE": "/dev/null", "CXX": "false"} | environment,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        cls.addClassCleanup(end, process)
        return process

    @classmethod
    def start_worker(cls, **environment):
        before = set(cls.client.nthreads())
        flags = ["--nthreads=1", "--no-nanny", f"--local-directory={cls.scratch}"]
        worker = cls.start("worker", cls.address, *flags, **environment)
        wait_for(lambda: set(cls.client.nthreads()) - before, "a worker")
        return worker

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        announced = cls.scratch / "scheduler.json"
        cls.start("scheduler", "--port=0", f"--scheduler-file={announced}")
        wait_for(
            lambda: announced.exists() and announced.read_text().endswith("}"), "the scheduler"
        )
        cls.address = json.loads(announced.read_text())["address"]
        cls.client = cls.enterClassContext(Client(cls.address))
        cls.workers = [cls.start_worker() for _ in range(2)]

        Path("chips").mkdir()
        Path("chips/base.yaml").write_text("extends: 910b4\nclock_mhz: 1000\n")
        Path("chips/small.yaml").write_text("extends: base.yaml\ncube_cores: 4\n")
        Path("large.yaml").write_text(LARGE)
        command("sweep", "large.yaml", "--output", "local.csv")
        cls.expected = Path("local.csv").read_text()

    def start_sweep(self, output):
        """Returns once some of its points are done."""
        sweep = subprocess.Popen(
            [CUBESIM, "sweep", "large.yaml", "--scheduler", self.address, "--output", output],
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.addCleanup(end, sweep)
        journal = Path(f".{output}.journal")
        wait_for(lambda: journal.exists() and journal.read_text().count("\n") > 10, "rows")
        self.assertIsNone(sweep.poll())
        return sweep

    def test_python_writes_the_local_csv(self):
        rows = cubesim.sweep("large.yaml", client=self.client, output="python.csv")
        self.assertEqual(len(rows), 5000)
        self.assertEqual({row["status"] for row in rows}, {"ok", "invalid"})
        self.assertEqual(Path("python.csv").read_text(), self.expected)

    def test_a_worker_is_killed(self):
        sweep = self.start_sweep("lost.csv")
        end(self.workers.pop())
        self.assertEqual(sweep.wait(120), 0)
        self.assertEqual(Path("lost.csv").read_text(), self.expected)
        self.workers.append(self.start_worker())

    def test_the_client_is_killed_and_started_again(self):
        sweep = self.start_sweep("again.csv")
        sweep.kill()
        sweep.wait()
        self.assertFalse(Path("again.csv").exists())
        run = command("sweep", "large.yaml", "--scheduler", self.address, "--output", "again.csv")
        self.assertIn("kept from an earlier run", run.stderr)
        self.assertEqual(Path("again.csv").read_text(), self.expected)

    def test_a_users_kernel_and_its_inputs_travel(self):
        np.save("x.npy", np.ones((1, 64), np.float32))
        Path("own.yaml").write_text(OWN_KERNEL)
        rows = cubesim.sweep("own.yaml", self.client)
        self.assertEqual({row["status"] for row in rows}, {"ok", "invalid", "fault", "crashed"})
        self.assertEqual(rows, cubesim.sweep("own.yaml"))

    def test_a_worker_with_another_version_is_refused(self):
        other = self.scratch / "other"
        other.mkdir()
        (other / "cubesim.py").write_text("__version__ = '0.0.9'")
        worker = self.start_worker(PYTHONPATH=str(other))
        try:
            run = command("sweep", "large.yaml", "--scheduler", self.address, status=2)
            self.assertIn(f"cubesim 0.0.9, but the client has {cubesim.__version__}", run.stderr)
            with self.assertRaisesRegex(cubesim.RequestError, "0.0.9"):
                cubesim.sweep("large.yaml", self.client)
        finally:
            end(worker)
            wait_for(lambda: len(self.client.nthreads()) == 2, "the worker to go")

    def test_an_unreachable_scheduler_is_named(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
            run = command("sweep", "large.yaml", "--scheduler", address, status=2)
        self.assertIn(f"cannot reach a Dask scheduler at {address}", run.stderr)


if __name__ == "__main__":
    unittest.main()
