"""Fit each candidate on one part of the rows, choose on a second, and assess on a third."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _checks
from .._docstrings import inherit_docs
from .._encoding.outcomes import read_weights
from .._encoding.row_errors import renumbering_rows
from .._estimators.options import resolve_kernel
from .._scikit import inputs
from .._scikit.conventions import Conventions
from .metrics import MeanLoss, check_metric, row_losses
from .splitting import ASSESS, FIT, TUNE, Split

Grid = Mapping[str, Iterable[Any]]


class Batch(NamedTuple):
    X: Any
    y: Any
    w: Any = None
    numbers: NDArray[np.int64] | None = None  # that errors call the rows by, if not their places


Batches = Callable[[], Iterable[Batch]]


@dataclasses.dataclass(frozen=True)
class Candidate:
    """One combination of options that `tune` tried.

    Attributes:
        settings: Its options, by name.
        fit_loss: Its mean loss on the rows that it was fitted on. This falls as the class of
            predictors grows, as the approximation error does.
        tune_loss: Its mean loss on the second part of the rows. The excess over `fit_loss` grows
            with the class, as the estimation error does.
    """

    settings: dict[str, Any]
    fit_loss: float
    tune_loss: float


@dataclasses.dataclass(frozen=True)
class Tuning:
    """The result of `tune`. Printed, it is a table of the candidates.

    Attributes:
        model: The chosen model, fitted on the first part of the rows only.
        best: The candidate with the least `tune_loss`; of equals, the first.
        candidates: All the candidates, in the grid's order.
        metric: The name of the loss that was measured.
        loss: The model's mean loss on the third part, which played no part in the choice.
        interval: A confidence interval for its expected loss: Wilson's for an error rate, and
            otherwise Student's. It assumes that the rows are independent.
        level: The confidence of that interval.
        sizes: The number of rows in each of the three parts.
    """

    model: Any = dataclasses.field(repr=False)
    best: Candidate
    candidates: list[Candidate]
    metric: str
    loss: float
    interval: tuple[float, float]
    level: float
    sizes: tuple[int, int, int]

    def __str__(self) -> str:
        names = [", ".join(map(_setting, c.settings.items())) for c in self.candidates]
        width = max(map(len, [*names, self.metric]))
        lines = [f"{self.metric:<{width}}  {'fit':>10}  {'tune':>10}"]
        for name, candidate in zip(names, self.candidates, strict=True):
            losses = f"{candidate.fit_loss:>10.4g}  {candidate.tune_loss:>10.4g}"
            lines.append(f"{name:<{width}}  {losses}{'  chosen' * (candidate is self.best)}")
        low, high = self.interval
        lines.append(
            f"On {self.sizes[ASSESS]:,} further rows: {self.loss:.4g} "
            f"({100 * self.level:g}% interval {low:.4g} to {high:.4g})"
        )
        return "\n".join(lines)


class _Piece(NamedTuple):
    """The rows of one batch that fall in one part, and their `positions` in the whole input."""

    part: int
    positions: NDArray[np.intp]
    X: Any
    y: Any
    w: NDArray[np.float64] | None


@inherit_docs(Conventions.score)
def tune(
    model: Any,
    X: Any,
    y: Any,
    grid: Grid,
    *,
    split: Sequence[float] = (0.6, 0.2, 0.2),
    shuffle: bool = False,
    seed: int = 0,
    metric: str | None = None,
    level: float = 0.95,
) -> Tuning:
    """Choose a model's options by grid search, and measure the choice on held-out rows.

    The rows are split in three parts. Every combination is fitted on the first, the best on the
    second is chosen, and its loss is measured on the third.

    Args:
        model: A streaming or an in-memory estimator of one target. It is not changed.
        grid: A list of values for each option to try, such as `{"radius": [1, 10]}`. The key
            "bandwidth" sets that of the model's kernel.
        split: The shares of the rows in the three parts.
        shuffle: Whether to assign rows to the parts at random. Otherwise the parts follow one
            another, as suits rows in time order. Set it if the rows are sorted by their label.
        seed: The seed of the shuffle.
        metric: "error" (the default) or "log_loss" for a classifier; "squared" (the default) or
            "absolute" for a regressor. A model with the quantile loss defaults to "quantile", its
            pinball loss, unless the grid varies `loss` or `quantile`.
        level: The confidence of the result's `interval`.
    """
    X = inputs.as_rows(X)
    n_rows = inputs.count_rows(X)
    y = inputs.as_outcomes(y, n_rows)
    parts = Split(n_rows, split, shuffle, seed)
    return tune_batches(model, lambda: [Batch(X, y)], parts, grid, metric, level)


def tune_batches(
    model: Any,
    batches: Batches,
    parts: Split,
    grid: Grid,
    metric: str | None,
    level: float,
    prepare: Callable[[Any], None] = lambda _: None,
) -> Tuning:
    """`tune`, holding one batch at a time. A model that cannot stream needs just one batch.

    `batches` starts the stream, and is called to fit and to measure. `prepare` is given each
    candidate before it learns.
    """
    _checks.fraction("level", level)
    settings = _combinations(grid)
    models = [_with_settings(model, setting) for setting in settings]
    metric = check_metric(model, metric, grid)
    for candidate in models:
        prepare(candidate)
    for _, positions, X, y, w in _pieces(batches, parts, (FIT,)):
        with renumbering_rows(positions):
            for candidate in models:
                if hasattr(candidate, "learn_many"):
                    candidate.learn_many(X, y, w)
                else:
                    candidate.fit(X, y)

    means = [(MeanLoss(), MeanLoss(), MeanLoss()) for _ in models]
    for part, positions, X, y, w in _pieces(batches, parts, (FIT, TUNE, ASSESS)):
        with renumbering_rows(positions):
            for by_part, losses in zip(means, row_losses(models, X, y, metric), strict=True):
                by_part[part].add(losses, w)
    candidates = [
        Candidate(setting, by_part[FIT].mean(), by_part[TUNE].mean())
        for setting, by_part in zip(settings, means, strict=True)
    ]
    best = int(np.argmin(np.nan_to_num([c.tune_loss for c in candidates], nan=math.inf)))
    assessed = means[best][ASSESS]
    return Tuning(
        model=models[best],
        best=candidates[best],
        candidates=candidates,
        metric=metric,
        loss=assessed.mean(),
        interval=assessed.interval(level, is_rate=metric == "error"),
        level=level,
        sizes=parts.sizes,
    )


def _pieces(batches: Batches, split: Split, wanted: tuple[int, ...]) -> Iterator[_Piece]:
    rng, start, n_rows = np.random.default_rng(split.seed), 0, sum(split.sizes)
    for X, y, w, numbers in batches():
        size = inputs.count_rows(X)
        y = inputs.as_outcomes(y, size)
        w = None if w is None else read_weights(w, size)
        if start + size > n_rows:
            raise ValueError(f"the input has grown since its {n_rows:,} rows were counted")
        parts = split.parts(start, start + size)
        for part in wanted:
            if len(rows := np.flatnonzero(parts == part)):
                rows = rng.permutation(rows) if split.shuffles else rows
                chosen = inputs.take(X, rows), inputs.take(y, rows), w if w is None else w[rows]
                yield _Piece(part, start + rows if numbers is None else numbers[rows], *chosen)
        start += size
        if wanted == (FIT,) and not split.shuffles and start >= split.sizes[FIT]:
            return
    if start < n_rows:
        raise ValueError(f"the input has shrunk since its {n_rows:,} rows were counted")


def _setting(item: tuple[str, Any]) -> str:
    name, value = item
    return f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"


def _combinations(grid: Grid) -> list[dict[str, Any]]:
    example = "a dict of lists, such as {'radius': [1, 3, 10]}"
    _checks.require(isinstance(grid, Mapping) and bool(grid), "grid", grid, example)
    axes = []
    for name, values in grid.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str)
        axes.append(
            [v.item() if isinstance(v, np.generic) else v for v in values] if is_list else []
        )
        _checks.require(bool(axes[-1]), f"grid[{name!r}]", values, "a list of values")
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*axes)]


def _with_settings(model: Any, settings: dict[str, Any]) -> Any:
    """A model like this one, but with these settings and with nothing learned."""
    if isinstance(model, type) or not hasattr(model, "_options"):
        raise TypeError(f"model must be a streamlearn estimator, not {model!r}")
    known = model._options()
    options = known | settings
    if "bandwidth" in settings and options.get("kernel") is not None:
        kernel = resolve_kernel(options["kernel"])
        if "bandwidth" in vars(kernel):
            options["kernel"] = dataclasses.replace(kernel, bandwidth=options.pop("bandwidth"))
    for name in options.keys() - known.keys():
        raise ValueError(f"this {type(model).__name__} has no {name}; it takes {', '.join(known)}")
    return type(model)(**options)
