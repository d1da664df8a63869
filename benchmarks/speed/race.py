"""Times contenders in turns, so that a busy moment costs them all alike."""

import dataclasses
import time
from collections.abc import Callable, Iterable
from typing import Any

# Does the work, and returns a function that then gives its error, off the clock.
Contender = Callable[[], Callable[[], float]]


@dataclasses.dataclass(frozen=True)
class Lap:
    seconds: float
    error: float


@dataclasses.dataclass(frozen=True)
class Result:
    work: str
    peer: str
    ours: Lap
    theirs: Lap
    n_rows: int = 1
    limit: str = ""

    def __str__(self) -> str:
        unit, name = (1e6 / self.n_rows, "µs") if self.n_rows > 1 else (1, "s")
        times = [f"{lap.seconds * unit:.3g} {name}" for lap in (self.ours, self.theirs)]
        errors = " / ".join(
            "–" if lap.error != lap.error else f"{lap.error:.4g}"
            for lap in (self.ours, self.theirs)
        )
        ratio = f"**{self.theirs.seconds / self.ours.seconds:.1f}×**"
        return f"| {' | '.join([self.work, self.peer, *times, ratio, errors, self.limit])} |"


HEADER = (
    "| work | peer | ours | theirs | ratio | error, ours / theirs | machine's limit |\n"
    "|---|---|---|---|---|---|---|"
)


def race(*contenders: Contender, rounds: int = 5) -> list[Lap]:
    """Each contender's best time. The first round also absorbs compilation."""
    laps = [[_lap(contender) for contender in contenders] for _ in range(rounds)]
    return [min(own, key=lambda lap: lap.seconds) for own in zip(*laps, strict=True)]


def close_race(first: Contender, second: Contender, rounds: int) -> tuple[Lap, Lap]:
    """The round with the median ratio, for differences smaller than the luck in a best time."""
    laps = [(_lap(first), _lap(second)) for _ in range(rounds)]
    return sorted(laps, key=lambda pair: pair[0].seconds / pair[1].seconds)[rounds // 2]


def _lap(contender: Contender) -> Lap:
    start = time.perf_counter()
    find_error = contender()
    return Lap(time.perf_counter() - start, find_error())


def dict_loop(make: Callable[[], Any], samples: Iterable[tuple[Any, Any]]) -> Contender:
    from ..protocol import error_of

    def run() -> Callable[[], float]:
        model, served = make(), []
        for x, y in samples:
            served.append(model.predict_one(x))
            model.learn_one(x, y)
        return lambda: error_of(served, [y for _, y in samples])

    return run
