"""Requests a second and their latencies, beside an empty route and River.

One client predicts each row under an id, and sends its label `DELAY` rows later. The servers take
turns, so that a change in the machine's speed meets them all.
"""

import argparse
import contextlib
import itertools
import tempfile
import time
from collections import deque
from collections.abc import Iterator

import numpy as np

from .client import SERVE, Connection, post, rows, start

DELAY = 1000
TURN_SECONDS = 1.0
PEER = ["-m", "benchmarks.serving.peers"]
SERVERS = {  # each takes its checkpoint's path last
    "an empty route": [*PEER, "empty"],
    "streamlearn, Auto": [*SERVE, "--checkpoint"],
    "streamlearn, linear": [*SERVE, "--model", "linear", "--checkpoint"],
    "River, forest": [*PEER, "forest"],
    "River, logistic": [*PEER, "logistic"],
}


def requests() -> Iterator[tuple[str, bytes]]:
    labels: deque[tuple[int, bool]] = deque()
    for id, (x, y) in enumerate(rows(seed=0)):
        yield "predict", post("/predict", {"id": id, "features": x})
        labels.append((id, y))
        if len(labels) > DELAY:
            yield "learn", post("/learn", dict(zip(("id", "label"), labels.popleft(), strict=True)))


class Load:
    """The requests to one server, and how long they took."""

    def __init__(self, port: int) -> None:
        self._port, self._requests, self._ready = port, requests(), deque[tuple[str, bytes]]()
        self.seconds: dict[str, list[float]] = {"predict": [], "learn": []}

    def take_turn(self) -> None:
        self._ready.extend(itertools.islice(self._requests, 20_000 - len(self._ready)))
        with contextlib.closing(Connection(self._port)) as connection:
            end = time.perf_counter() + TURN_SECONDS
            while self._ready and (began := time.perf_counter()) < end:
                action, request = self._ready.popleft()
                connection.ask(request)
                self.seconds[action].append(time.perf_counter() - began)

    def all_seconds(self) -> np.ndarray:
        return np.concatenate(list(self.seconds.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=40, help="of a second, for each server")
    n_turns, loads = parser.parse_args().turns, {}
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for i, (name, arguments) in enumerate(SERVERS.items()):
            process, port = start(*arguments, f"{folder}/{i}")
            stack.callback(process.wait)
            stack.callback(process.kill)
            loads[name] = Load(port)
        for load in list(loads.values()) * n_turns:
            load.take_turn()
    empty = np.median(loads["an empty route"].all_seconds())
    print("| server | requests/s | median | over empty | /predict | /learn | 99% | longest |")
    print("|---" * 8 + "|")
    for name, load in loads.items():
        seconds = load.all_seconds()
        median, tail, longest = np.percentile(seconds, [50, 99, 100])
        ratios = [median / empty, *(np.median(own) / empty for own in load.seconds.values())]
        cells = [f"{1 / seconds.mean():,.0f}", f"{1e3 * median:.2f} ms"]
        cells += [*(f"{r:.2f}" for r in ratios), f"{1e3 * tail:.2f} ms", f"{1e3 * longest:.0f} ms"]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
