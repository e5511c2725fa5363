"""Runs one stock kernel on files that NumPy saved, and compares its output with NumPy's.

usage: against_numpy.py KERNEL. Shapes and dtypes reach the command only through the files.
"""

import subprocess
import sys

import numpy as np

random = np.random.default_rng(1)


def normal(*shape):
    return random.standard_normal(shape)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def layernorm(x, gamma, beta):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gamma + beta


def gelu(a, b):
    x = a @ b
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def attention(q, k, v, causal=False):
    scores = q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])
    return softmax(np.where(np.tri(*scores.shape[-2:]) + (not causal), scores, -np.inf)) @ v


def masked(rows, cols):
    """Large values, with minus infinity in the first half of each row."""
    return np.where(np.arange(cols) < cols // 2, -np.inf, 3e4 + 20 * normal(rows, cols))


def heads(queries, keys, scale=1):
    return dict(
        q=scale * normal(2, 2, queries, 24),
        k=scale * normal(2, 2, keys, 24),
        v=normal(2, 2, keys, 24),
    )


# For each kernel: its output, and the options, inputs and formula of each case.
KERNELS = {
    "copy": ("y", [("", dict(x=masked(33, 70)), lambda x: x)]),
    "transpose": ("y", [("", dict(x=masked(33, 70)), lambda x: x.T)]),
    "elementwise": (
        "z",
        [
            ("--op add", dict(x=normal(3, 5, 70), y=normal(3, 5, 70)), lambda x, y: x + y),
            ("--op max", dict(x=masked(2, 9), y=normal(2, 9)), lambda x, y: np.maximum(x, y)),
            ("--op exp", dict(x=np.array([-np.inf, -200, 0, 3])), lambda x: np.exp(x)),
        ],
    ),
    "reduce": (
        "y",
        [
            ("", dict(x=normal(33, 300)), lambda x: x.sum(-1)),
            ("--op max", dict(x=-masked(3, 70000)[:, 35000:]), lambda x: x.max(-1)),
            ("--op max", dict(x=masked(3, 70)), lambda x: x.max(-1)),
        ],
    ),
    "softmax": (
        "y",
        [("", dict(x=masked(33, 70)), softmax), ("", dict(x=masked(2, 70000)), softmax)],
    ),
    "layernorm": (
        "y",
        [
            (
                "",
                dict(x=offset + scale * normal(5, cols), gamma=normal(cols), beta=normal(cols)),
                layernorm,
            )
            for offset, scale, cols in [(0, 1, 70), (3e4, 1e3, 70000)]
        ],
    ),
    "fixpipe_insert": (
        "c",
        [
            (
                "--insert_row 2 --insert_col 3",
                dict(a=normal(33, 20), b=normal(20, 150)),
                lambda a, b: np.pad(a @ b, ((2, 0), (3, 0))),
            )
        ],
    ),
    "matmul_gelu": (
        "c",
        [("", dict(a=scale * normal(33, 20), b=normal(20, 150)), gelu) for scale in (1, 1000)],
    ),
    "attention": (
        "o",
        [
            ("", heads(33, 150), attention),
            ("--causal true", heads(150, 33), lambda q, k, v: attention(q, k, v, True)),
            (
                "--causal true --tile_kv 16",
                heads(33, 150, 6),
                lambda q, k, v: attention(q, k, v, True),
            ),
        ],
    ),
}


def check(kernel, chip, dtype, options, inputs, formula):
    output = KERNELS[kernel][0]
    command = [
        "cubesim",
        "run",
        kernel,
        "--chip",
        chip,
        "--out",
        f"{output}=out.npy",
        *options.split(),
    ]
    for name, values in inputs.items():
        np.save(f"{name}.npy", values.astype(dtype))
        command += ["--in", f"{name}={name}.npy"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    expected = formula(**{name: np.load(f"{name}.npy").astype(float) for name in inputs})
    result = np.load("out.npy")
    assert (result.dtype, result.shape) == (dtype, expected.shape), command
    share = 1e-3 if dtype == np.float16 else 5e-5
    largest = np.abs(expected[np.isfinite(expected)]).max()
    np.testing.assert_allclose(result, expected, rtol=0, atol=share * largest, err_msg=str(command))


def main(kernel):
    for chip in ["950"] if kernel == "fixpipe_insert" else ["910b2", "950"]:
        for dtype in (np.float16, np.float32):
            for case in KERNELS[kernel][1]:
                check(kernel, chip, dtype, *case)


main(sys.argv[1])
