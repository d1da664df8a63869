"""Bounds an expansion: its least important points hand their coefficients to their neighbours."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..._jit.arrays import F64, I64, F32x3
from ..defaults import ALWAYS_KEPT, KEPT_SHARE
from ..spaces.expansion import Expansion
from .expansions import Expansions
from .jobs import Job, catching_up
from .projection import NeighbourProjection

Machine = TypeVar("Machine", bound=Expansions)


def thinning(machine: Machine, n_ranked: int, first_protected: int, end: int) -> Job[Machine]:
    """The machine once it has `end` points, less half of the first `n_ranked`.

    Those from `first_protected` on are kept. Handing over is linear, so it is worked out on the
    spaces' arrays, where a point's column stays as it is while the lazy scalars move on. Should
    those be folded into the arrays meanwhile, it starts again.
    """
    points, spaces = machine.points, [own.space for own in machine.learners]
    read = [_columns(spaces, slice(n_ranked))]
    ranks = importance(read[0])
    ranks[::ALWAYS_KEPT] = ranks[first_protected:] = np.inf
    yield
    kept, dropped = split_by(ranks, int(KEPT_SHARE * n_ranked))
    yield
    survivors = points.span(0, n_ranked)
    survivors.choose_columns()
    yield
    survivors.reserve_as_empty(end, len(points.values))
    projection = NeighbourProjection(machine, survivors, kept, dropped)
    yield
    yield from projection.projecting(read[0])
    for lot in catching_up(points, n_ranked, end):
        read.append(_columns(spaces, lot))
        projection.append(lot, read[-1])
        if points.size < end:
            yield
    if not _still_have(spaces, read):
        return (yield from thinning(machine, n_ranked, first_protected, end))
    learners = [
        own.replaced(space=projection.applied_to(own.space, m))
        for m, own in enumerate(machine.learners)
    ]
    return machine.replaced(points=survivors, learners=learners)


def importance(coefficients: Iterable[NDArray[Any]]) -> F64:
    """Each point's share of an expansion's squared coefficients, summed over the expansions."""
    energies = [np.square(rows, dtype=float).sum(axis=0) for rows in coefficients]
    return np.sum([energy / max(energy.sum(), 1e-300) for energy in energies], axis=0)


def split_by(importance: F64, n_kept: int) -> tuple[I64, I64]:
    """The most important points in their own order, and the others."""
    kept, dropped = np.split(np.argsort(-importance, kind="stable"), [n_kept])
    return np.sort(kept), dropped


def _columns(spaces: list[Expansion], points: slice) -> F32x3:
    """For each space, the rows of `iterate` and then those of `mean_offset`."""
    rows = [own[:, points] for space in spaces for own in (space.iterate, space.mean_offset)]
    return np.concatenate(rows).reshape(len(spaces), 2 * spaces[0].n_scores, -1)


def _still_have(spaces: list[Expansion], read: list[F32x3]) -> bool:
    """Whether these are their `_columns`, in order, to the bit."""
    before = np.concatenate(read, axis=2)
    return before.tobytes() == _columns(spaces, slice(before.shape[2])).tobytes()
