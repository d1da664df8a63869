"""Loads a server, and kills it again and again. Fails on a leak, or a label not learned once.

Clients predict rows under ids, label most of them later, and retry whatever got no answer.
The first half of the time has no kill, so that a leak can show.
"""

import argparse
import contextlib
import json
import random
import re
import tempfile
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .client import SERVE, Connection, get, post, rows, start

N_CLIENTS = 4
DELAY = 500  # rows of one client, between a prediction and its label
UNLABELLED = 3  # one row in so many never gets a label, which fills the room for waiting rows
LIFE_SECONDS = 1, 12
MAX_WAITING = 10_000  # low, so that the rows and ids held soon reach their limit
MOST_GROWTH = 1.05  # of memory, from then on


class Target:
    """The server, whose port changes at each start."""

    def __init__(self, checkpoint: str) -> None:
        self._arguments = [*SERVE, "--max-waiting", str(MAX_WAITING), "--checkpoint", checkpoint]
        self.process, self.port = start(*self._arguments)

    def kill_and_restart(self) -> None:
        self.kill()
        self.process, self.port = start(*self._arguments)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def read(self, path: str) -> str:
        with contextlib.closing(Connection(self.port)) as connection:
            return connection.ask(get(path)).decode()

    def megabytes(self) -> float:
        found = re.search(r"(?m)^process_resident_memory_bytes (.*)", self.read("/metrics"))
        assert found
        return float(found[1]) / 1e6


class Client:
    def __init__(self, target: Target, number: int) -> None:
        self._target, self._number, self._connection = target, number, Connection(target.port)

    def run(self, stop: threading.Event) -> Counter[str]:
        """The statuses that its labels got. A label that finds no row is an error."""
        statuses, labels = Counter[str](), deque[dict[str, Any]]()
        for i, (x, y) in enumerate(rows(self._number)):
            if stop.is_set():
                break
            id = f"{self._number}-{i}"
            self._ask("/predict", {"id": id, "features": x})
            if i % UNLABELLED:
                labels.append({"id": id, "label": y})
            if len(labels) > DELAY:
                statuses[self._ask("/learn", labels.popleft())["status"]] += 1
        self._connection.close()
        return statuses

    def _ask(self, path: str, item: dict[str, Any]) -> Any:
        while True:
            try:
                return json.loads(self._connection.ask(post(path, item)))
            except OSError:
                self._connection.close()
                time.sleep(0.1)
                with contextlib.suppress(OSError):
                    self._connection = Connection(self._target.port)


def watch_memory(target: Target, seconds: float) -> list[float]:
    """The sizes that it had while the room for waiting rows was full."""
    sizes = []
    for tenth in range(1, 11):
        time.sleep(seconds / 10)
        status, size = json.loads(target.read("/status")), target.megabytes()
        late = status["late_labels"]
        print(
            f"{tenth * seconds / 10:4.0f} s: {size:.0f} MB, {status['rows']:,} rows learned,",
            f"{late['waiting']:,} waiting",
            flush=True,
        )
        sizes += [size] if late["dropped"] else []
    return sizes


def keep_killing(target: Target, seconds: float) -> None:
    end, rng, sizes, pauses = time.monotonic() + seconds, random.Random(0), [], []
    while time.monotonic() < end:
        time.sleep(rng.uniform(*LIFE_SECONDS))
        sizes.append(target.megabytes())
        began = time.monotonic()
        target.kill_and_restart()
        pauses.append(time.monotonic() - began)
    print(
        f"{len(sizes)} kills, at {min(sizes):.0f} to {max(sizes):.0f} MB; "
        f"restarts took {min(pauses):.1f} to {max(pauses):.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    half, stop = parser.parse_args().minutes * 30, threading.Event()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(N_CLIENTS) as pool:
        target = Target(f"{folder}/checkpoint")
        try:
            clients = [pool.submit(Client(target, i).run, stop) for i in range(N_CLIENTS)]
            sizes = watch_memory(target, half)
            keep_killing(target, half)
            stop.set()
            statuses = sum((client.result() for client in clients), Counter[str]())
            target.kill_and_restart()
            n_learned = json.loads(target.read("/status"))["n_learned"]
        finally:
            stop.set()
            target.kill()
    print(f"{statuses.total():,} labels acknowledged, as {dict(statuses)}; {n_learned:,} learned")
    if n_learned != statuses.total():
        raise SystemExit("labels were lost, or learned twice")
    if sizes and sizes[-1] > MOST_GROWTH * sizes[0]:
        raise SystemExit("memory grew")


if __name__ == "__main__":
    main()
