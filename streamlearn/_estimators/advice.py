"""The warnings that a model gives about itself, each once."""

import warnings
from collections.abc import Callable

from .._core.learners.kernel_machine import KernelMachine
from .._core.rows.example import LARGEST
from .assembly import Assembly

SLOW_EXPANSION = 25_000  # points


def give(assembly: Assembly, given: list[str]) -> None:
    """Warn on the topics that are due and not yet in `given`, and add them to it."""
    for topic, advise in _TOPICS.items():
        if topic not in given and (message := advise(assembly)):
            given.append(topic)
            warnings.warn(message, RuntimeWarning, stacklevel=5)


def _overflow(assembly: Assembly) -> str | None:
    if assembly.learner.leader().space.has_overflowed:
        return "kernel values have overflowed; standardize, or widen the bandwidth"
    return None


def _divergence(assembly: Assembly) -> str | None:
    space = assembly.learner.leader().space
    if space.largest_norm2 >= LARGEST**2 and not space.has_overflowed:
        return "the weights have diverged; use a smaller step, or set a radius"
    return None


def _slowness(assembly: Assembly) -> str | None:
    machine = assembly.learner
    if not isinstance(machine, KernelMachine) or assembly.spec.fold_after:
        return None
    if machine.points.size >= SLOW_EXPANSION:
        return (
            f"this kernel model holds {machine.points.size:,} points, and each new one slows every "
            "row; to bound the cost, pass compression=RandomFeatures(...) or Nystrom(...), "
            "or use an Auto model"
        )
    return None


def _hashing(assembly: Assembly) -> str | None:
    vocabulary = assembly.vocabulary
    if not vocabulary.is_hashing:
        return None
    excess = f"there are over max_features={vocabulary.max_features:,} features"
    if vocabulary.limit() < vocabulary.max_features:
        excess = (
            f"{vocabulary.limit():,} features are all that the memory budget allows with "
            f"{assembly.n_scores:,} classes or targets (a larger max_features raises it)"
        )
    return f"{excess}, so new ones now share a fixed set of hashed weights"


def _sorting(assembly: Assembly) -> str | None:
    if assembly.loop.label_order.sorted_at:
        return (
            "the rows seem sorted by class, so the model will favour the last class, and its "
            "test-then-train scores will flatter it; unless their order is that of time, shuffle "
            "them (the command has --shuffle)"
        )
    return None


# Model files hold these topics' names.
_TOPICS: dict[str, Callable[[Assembly], str | None]] = {
    "overflow": _overflow,
    "divergence": _divergence,
    "slowness": _slowness,
    "hashing": _hashing,
    "sorting": _sorting,
}
