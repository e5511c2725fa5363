"""Times a sweep on two local workers, and on two of Dask's on loopback.

PYTHONPATH=build/python /usr/bin/python3 tools/bench/cluster.py
"""

import time
from pathlib import Path

import cubesim
from distributed import Client

SWEEP = Path(__file__).parent / "files" / "points_of_20_ms.yaml"
WORKERS = 2
REPETITIONS = 3


def seconds_of(client: Client | None) -> tuple[float, float]:
    """On the clock, and of this process, which holds the scheduler and the client."""
    wall, own = time.perf_counter(), time.process_time()
    cubesim.sweep(SWEEP, client, jobs=None if client else WORKERS, no_verify=True)
    return time.perf_counter() - wall, time.process_time() - own


def main() -> None:
    with Client(
        n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        turns = [(seconds_of(None), seconds_of(client)) for _ in range(REPETITIONS)]
        batches = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    local = min(here[0] for here, _ in turns)
    dask = min(there[0] for _, there in turns)
    per_batch = sum(there[1] for _, there in turns) / batches
    print(f"local {local:.2f} s, Dask {dask:.2f} s: {dask / local - 1:+.1%}")
    print(f"{batches} batches, each {per_batch * 1e3:.1f} ms of the scheduler and the client")


if __name__ == "__main__":
    main()
