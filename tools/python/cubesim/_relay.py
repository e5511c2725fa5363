"""Passes a sweep's batches to Dask, and their answers back. tools/sweep/cluster.h has the protocol.

The command runs this file as a script, so it imports nothing of cubesim. What runs on a worker is
in nested functions, which Dask sends whole: a worker with another cubesim can still say so.
"""

import contextlib
import hashlib
import json
import queue
import socket
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_SECONDS = 4
COUNT_SLOTS_EVERY_SECONDS = 2


class Relay:
    def __init__(self, client: "Client", job: dict[str, Any], link: socket.socket) -> None:
        import dask

        def check(version: str) -> None:
            import importlib.util

            installed = importlib.util.find_spec("cubesim") and importlib.import_module("cubesim")
            found = getattr(installed, "__version__", None)
            if found != version:
                raise RuntimeError(
                    f"a worker on {socket.gethostname()} has cubesim {found or 'missing'}, but the "
                    f"client has {version}; install the same build on every worker"
                )

        def run(shipped: dict[str, Any], batch: str) -> str:
            import importlib

            check(shipped["version"])
            return str(importlib.import_module("cubesim._worker").run_batch(shipped, batch))

        client.run(check, job["version"])
        for name, path in job["files"].items():
            contents = Path(path).read_bytes()
            job["files"][name] = hashlib.sha256(contents).hexdigest(), contents
        # As a part of the graph, and not scattered, it outlives the workers that hold it.
        self.job = client.compute(dask.delayed(job, traverse=False))
        self.run_batch = run
        self.client = client
        self.link = link
        self.running: set[Future] = set()
        self.slots = -1
        self.counted_at = 0.0

    def submit(self, batch: str, on_done: Callable[["Future"], None]) -> None:
        future = self.client.submit(self.run_batch, self.job, batch, pure=False, retries=1)
        self.running.add(future)
        future.add_done_callback(on_done)

    def answer(self, future: "Future") -> None:
        self.running.remove(future)
        if future.cancelled():
            raise RuntimeError("the Dask scheduler has gone, or has cancelled a batch")
        send(self.link, "answer", future.result())

    def count_slots(self) -> None:
        if time.monotonic() - self.counted_at < COUNT_SLOTS_EVERY_SECONDS:
            return
        self.counted_at = time.monotonic()
        try:
            slots = sum(self.client.nthreads().values())
        except Exception as error:
            raise RuntimeError(f"the Dask scheduler has gone: {error}") from error
        if slots == 0 and self.slots != 0:
            print("the cluster has no workers; waiting for one", file=sys.stderr)
        self.slots = slots
        send(self.link, "slots", slots)


def send(link: socket.socket, kind: str, value: str | int) -> None:
    link.sendall(json.dumps([kind, value]).encode() + b"\n")


def relay(connect: Callable[[], "Client"], link: socket.socket) -> None:
    """Serves one sweep, until the other end of `link` closes."""
    events: queue.SimpleQueue[str | Future | None] = queue.SimpleQueue()

    # A thread of its own reads, so that neither end can wait for the other with its buffer full.
    def read() -> None:
        with contextlib.suppress(OSError), link.makefile(encoding="utf-8") as lines:
            for line in lines:
                events.put(line)
        events.put(None)

    threading.Thread(target=read, daemon=True).start()
    with link, contextlib.suppress(BrokenPipeError):
        try:
            if isinstance(job := events.get(), str):
                serve(Relay(connect(), json.loads(job), link), events)
        except Exception as error:
            send(link, "error", str(error) or repr(error))


def serve(cluster: Relay, events: "queue.SimpleQueue[str | Future | None]") -> None:
    try:
        while True:
            cluster.count_slots()
            with contextlib.suppress(queue.Empty):
                event = events.get(timeout=COUNT_SLOTS_EVERY_SECONDS)
                if event is None:
                    return
                if isinstance(event, str):
                    cluster.submit(event, events.put)
                else:
                    cluster.answer(event)
    finally:
        for future in cluster.running:
            future.release()


def connect_to(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as error:
        raise RuntimeError(
            f"--scheduler needs Dask distributed, which {sys.executable} lacks; install "
            "python3-distributed, or set CUBESIM_PYTHON to a Python that has it"
        ) from error
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except Exception as error:
        raise RuntimeError(f"cannot reach a Dask scheduler at {address}: {error}") from error


if __name__ == "__main__":
    relay(lambda: connect_to(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
