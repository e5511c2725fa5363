import concurrent.futures
import csv
import os
import pickle
import signal
import threading
import unittest
from pathlib import Path

import cubesim
import numpy as np
from support import InAFolder, command, command_json


def whole_numbers(shape, dtype=np.float16, seed=0):
    """Their products are exact."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def resident_pages():
    return int(Path("/proc/self/statm").read_text().split()[1])


class Runs(InAFolder):
    def test_report_and_bytes_are_the_commands(self):
        a, b = whole_numbers((70, 50)), whole_numbers((50, 90), seed=1)
        np.save("a.npy", a)
        np.save("b.npy", b)
        result = cubesim.run(
            "matmul", chip="950", inputs={"a": a, "b": Path("b.npy")}, l1_m=32, C="fp32:zN"
        )
        flags = "--chip 950 --in a=a.npy --in b=b.npy --l1-m 32 --C fp32:zN --out c=c.npy"
        self.assertEqual(result.report, command_json("run", "matmul", *flags.split()))
        np.testing.assert_array_equal(result.outputs["c"], np.load("c.npy"), strict=True)
        np.testing.assert_array_equal(result.outputs["c"], a @ b)
        result.outputs["c"][0, 0] = 1  # It is the caller's own.

    def test_any_strides(self):
        for dtype in (np.int8, np.float16, np.float32):
            base = whole_numbers((80, 120), dtype)
            raw = np.frombuffer(b"x" + base.tobytes(), dtype, offset=1).reshape(base.shape)
            views = {
                "fortran": np.asfortranarray(base),
                "reversed": base[::-1, ::-1],
                "flipped columns": base.T[:, ::-1],
                "stepped": base[3::2, 1::3],
                "repeated rows": np.broadcast_to(base[0], (40, 120)),
                "repeated columns": np.broadcast_to(base[:, :1], (80, 64)),
                "big-endian": base.astype(base.dtype.newbyteorder(">")),
                "unaligned": raw,
            }
            for name, a in views.items():
                for layout in ("row", "column", "zN"):
                    with self.subTest(dtype=dtype, view=name, layout=layout):
                        b = np.eye(a.shape[1], dtype=dtype)
                        stored = {np.int8: "int8", np.float16: "fp16", np.float32: "fp32"}[dtype]
                        c = cubesim.run("matmul", inputs={"a": a, "b": b}, A=f"{stored}:{layout}")
                        np.testing.assert_array_equal(c.outputs["c"], a)

    def test_bf16_as_bits(self):
        x = whole_numbers((5, 40), np.float32)
        bits = (x.view(np.uint32) >> 16).astype(np.uint16)
        for given in (bits, bits.view("V2")):
            result = cubesim.run("transpose", inputs={"x": given})
            self.assertEqual(result.report["params"]["dtype"], "bf16")
            np.testing.assert_array_equal(result.outputs["y"].view(np.uint16), bits.T)

    def test_bad_requests_name_the_cause(self):
        good = whole_numbers((8, 8))
        for inputs, settings, words in [
            ({"a": good, "b": whole_numbers((9, 8))}, {}, r"input '[ab]'.*\[\d, 8\]"),
            ({"a": np.ones((8, 8))}, {}, "input 'a'.*float64"),
            ({"a": good}, {"A": "fp32:row", "timing_only": True}, "input 'a'.*fp16"),
            ({"a": np.array([[None]])}, {}, "input 'a'"),
            ({"a": [[1], [1, 2]]}, {}, "input 'a'"),
            ({"a": np.ones((0, 8), np.float16)}, {}, "input 'a'"),
            ({"aa": good}, {}, "input 'aa'"),
            ({"a": "missing.npy"}, {}, "input 'a'.*missing.npy"),
            ({}, {"l1_mm": 3}, "did you mean 'l1_m'"),
            ({}, {"m": 1.5}, "m.*1.5"),
            ({}, {"chip": "910z"}, "910z"),
            ({}, {"chip.l2.byte": 1}, "l2.bytes"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(cubesim.RequestError, words) as caught:
                cubesim.run("matmul", inputs=inputs, **settings)
            self.assertEqual(caught.exception.diagnostics[0]["kind"], "invalid")

    def test_an_edited_profile_is_read_again(self):
        for cores in (2, 3):
            Path("mine.yaml").write_text(f"extends: 910b2\ncube_cores: {cores}\n")
            report = cubesim.run("matmul", chip="mine.yaml", timing_only=True).report
            self.assertEqual(report["params"]["cores"], cores)

    def test_threads_get_the_results_of_one(self):
        def work(seed):
            kernel = "twice.cpp" if seed % 8 == 0 else "softmax"
            result = cubesim.run(kernel, seed=seed, **({} if seed % 8 == 0 else {"rows": 8 + seed}))
            return result.report, result.outputs["y"].tobytes()

        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            together = list(pool.map(work, range(32)))
        self.assertEqual(together, [work(seed) for seed in range(32)])

    def test_memory_is_flat(self):
        def run_many():
            for i in range(300):
                cubesim.run(
                    "matmul", m=16 + i % 3, n=16, k=16, cores=1, chip=("910b2", "950")[i // 290]
                )
            return resident_pages()

        warm = run_many()
        self.assertLess(run_many() - warm, 150)

    def test_ctrl_c_stops_long_work(self):
        large = {"m": 65536, "n": 65536, "k": 32768, "timing_only": True}
        cubesim.run("twice.cpp")
        for work in (
            lambda: cubesim.run("matmul", **large),
            lambda: cubesim.run("twice.cpp", mishap=4),
            lambda: cubesim.tune("matmul", **large),
        ):
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            self.assertRaises(KeyboardInterrupt, work)
            self.assertTrue(cubesim.run("matmul", m=32, n=32, k=32).report["verified"])

    def test_a_users_kernel(self):
        x = whole_numbers((1, 50_000 // 8), np.float32)
        result = cubesim.run("twice.cpp", inputs={"x": x}, n=x.size)
        np.testing.assert_array_equal(result.outputs["y"], 2 * x, strict=True)
        self.assertIn(("n", 64, "elements"), cubesim.parameters("twice.cpp"))
        self.assertNotIn("twice", cubesim.kernels())
        self.assertRaisesRegex(cubesim.RequestError, "mishap", cubesim.run, "twice.cpp", mishap=9)

    def test_faults_carry_their_diagnostics_and_the_interpreter_lives(self):
        for mishap, kind, words in [
            (1, "race", "twice.cpp:"),
            (2, "crash", "abort"),
            (3, "crash", "status 7"),
        ]:
            with self.assertRaisesRegex(cubesim.KernelFault, words) as caught:
                cubesim.run("twice.cpp", mishap=mishap)
            fault = pickle.loads(pickle.dumps(caught.exception))
            self.assertIn(kind, [each["kind"] for each in fault.diagnostics])
            self.assertEqual(fault.report["status"], "fault")
            self.assertNotIsInstance(fault, cubesim.RequestError)

    def test_the_compilers_errors_are_in_the_exception(self):
        Path("broken.cpp").write_text("int x = undeclared;")
        self.assertRaisesRegex(
            cubesim.RequestError, "broken.cpp:1.*undeclared", cubesim.run, "broken.cpp"
        )

    def test_traces(self):
        for stages in (1, 2):
            cubesim.run(
                "matmul", cores=2, l1_stages=stages, timing_only=True, trace=f"{stages}.json"
            )
        for name in ("summary", "stalls", "critical-path"):
            analyse = getattr(cubesim.trace, name.replace("-", "_"))
            self.assertEqual(analyse("1.json"), command_json("trace", name, "1.json"))
        both = "1.json", "2.json"
        self.assertEqual(cubesim.trace.diff(*both), command_json("trace", "diff", *both))
        cubesim.trace.view("1.json", "page.html")
        command("trace", "view", "1.json")
        self.assertEqual(Path("page.html").read_text(), Path("1.html").read_text())
        self.assertRaisesRegex(
            cubesim.RequestError, "page.html", cubesim.trace.summary, "page.html"
        )

    def test_sweep_rows_are_the_csvs(self):
        Path("s.yaml").write_text("kernel: matmul\nchip: 950\nsweep: {l1_m: [64, 128, 40000]}\n")
        rows = cubesim.sweep("s.yaml")
        self.assertFalse(Path("s.csv").exists())
        command("sweep", "s.yaml")
        with open("s.csv") as file:
            lines = list(csv.DictReader(file))
        self.assertEqual([list(row) for row in rows], [list(line) for line in lines])
        self.assertEqual([row["status"] for row in rows], ["ok", "ok", "invalid"])
        self.assertEqual(rows[0]["cycles"], int(lines[0]["cycles"]))
        self.assertEqual(
            (rows[0]["chip"], rows[0]["relu"], rows[2]["cycles"]), ("950", False, None)
        )

    def test_tune_finds_what_the_command_does(self):
        a, b = whole_numbers((64, 256)), whole_numbers((256, 128))
        fixed = {"l1_stages": 2, "l0_stages": 2, "l0c_stages": 1, "order": "linear", "cores": 2}
        fixed |= {"preload": False, "shuffle_k": False, "l0_k": 32}
        tuned = cubesim.tune("matmul", inputs={"a": a, "b": b}, jobs=2, **fixed)
        flags = [f"--{key}={value}" for key, value in fixed.items()]
        self.assertEqual(tuned.report, command_json("tune", "--m=64", "--n=128", "--k=256", *flags))
        self.assertEqual(tuned.rows[0]["cycles"], tuned.report["cycles"])
        self.assertEqual(cubesim.run("matmul", **tuned.params).report, tuned.report)

    def test_lists(self):
        listed = command("list").stdout
        for name in [*cubesim.kernels(), *cubesim.chips()]:
            self.assertIn(f"  {name} ", listed)
        self.assertIn("attention", cubesim.kernels())
        self.assertEqual(command("--version").stdout, f"cubesim {cubesim.__version__}\n")


if __name__ == "__main__":
    unittest.main()
