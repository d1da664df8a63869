"""Bounds an expansion: its least important points hand their coefficients to their neighbours."""

import copy
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..._jit.arrays import F64, I64, F32x3
from ..defaults import ALWAYS_KEPT, KEPT_SHARE
from ..maps.points import Points
from ..spaces.expansion import Expansion
from ..spaces.space import Space
from .expansions import Expansions
from .jobs import Job
from .projection import NeighbourProjection

Machine = TypeVar("Machine", bound=Expansions)


def thinning(machine: Machine, n_ranked: int, first_protected: int, end: int) -> Job[Machine]:
    """The machine once it has `end` points, less half of the first `n_ranked`.

    Those from `first_protected` on are kept. Handing over is linear, so it is worked out on the
    spaces' arrays, where a point's column stays as it is while the lazy scalars move on. Should
    those be folded into the arrays meanwhile, it starts again.
    """
    points, spaces = machine.points, [own.space for own in machine.learners]
    ranked = _columns(spaces, slice(n_ranked))
    yield
    ranks = importance(ranked)
    ranks[::ALWAYS_KEPT] = ranks[first_protected:] = np.inf
    yield
    kept, dropped = split_by(ranks, int(KEPT_SHARE * n_ranked))
    yield
    survivors = points.span(0, n_ranked)
    survivors.choose_columns()
    yield
    survivors.reserve_as_empty(end, len(points.values))
    yield
    projection = NeighbourProjection(machine, survivors, kept, dropped)
    yield
    yield from projection.projecting(ranked)
    thinned = _with_coefficients(machine, survivors, projection.coefficients)
    read, last = [(slice(n_ranked), ranked)], max(n_ranked, end - 1)
    for later in slice(n_ranked, last), slice(last, end):  # the row at `end` has enough to do
        while points.size < later.stop:
            yield
        read.append((later, _columns(spaces, later)))
        projection.append(*read[-1])
    if not all(_still_have(spaces, *own) for own in read[:-1]):
        return (yield from thinning(machine, n_ranked, first_protected, end))
    for space, own, terms in zip(spaces, thinned.learners, projection.norm_terms, strict=True):
        _carry_scalars(space, own.space, arrays_norm2=max(terms.sum(), 0.0))
    return thinned


def importance(coefficients: Iterable[NDArray[Any]]) -> F64:
    """Each point's share of an expansion's squared coefficients, summed over the expansions."""
    energies = [np.einsum("kj,kj->j", rows, rows).astype(float) for rows in coefficients]
    return np.sum([energy / max(energy.sum(), 1e-300) for energy in energies], axis=0)


def split_by(importance: F64, n_kept: int) -> tuple[I64, I64]:
    """The most important points in their own order, and the others."""
    kept, dropped = np.split(np.argsort(-importance, kind="stable"), [n_kept])
    return np.sort(kept), dropped


def _with_coefficients(machine: Machine, points: Points, coefficients: F32x3) -> Machine:
    """A twin whose spaces' arrays are views of these. It shares the rest of its learners' state."""
    learners = []
    for own, rows in zip(machine.learners, coefficients, strict=True):
        learners.append(
            own.replaced(feature_map=copy.copy(own.feature_map), space=copy.copy(own.space))
        )
        iterate, mean_offset = np.split(rows, 2)
        learners[-1].space.set_coefficients(iterate, mean_offset, norm2=0.0, retired=0.0)
    twin = machine.replaced(learners=learners)
    twin.take_points(points)
    return twin


def _carry_scalars(old: Expansion, new: Expansion, arrays_norm2: float) -> None:
    for name in Space.saved_fields:
        setattr(new, name, getattr(old, name))
    new.is_exact, new.retired_norm = False, old.retired_norm + old.gradient_norm()
    new.norm2 = arrays_norm2 * new.scale**2
    new.project()


def _columns(spaces: list[Expansion], points: slice) -> F32x3:
    """For each space, the rows of `iterate` and then those of `mean_offset`."""
    rows = [own[:, points] for space in spaces for own in (space.iterate, space.mean_offset)]
    return np.concatenate(rows).reshape(len(spaces), 2 * len(rows[0]), rows[0].shape[1])


def _still_have(spaces: list[Expansion], points: slice, columns: F32x3) -> bool:
    """Whether these are their `_columns`, to the bit."""
    arrays = [own for space in spaces for own in (space.iterate, space.mean_offset)]
    before = columns.reshape(len(arrays), spaces[0].n_scores, columns.shape[2])
    return all(
        np.array_equal(own[:, points].view("u4"), read.view("u4"))
        for own, read in zip(arrays, before, strict=True)
    )
