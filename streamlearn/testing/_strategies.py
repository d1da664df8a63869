"""Hypothesis strategies for rows and streams."""

from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from river import base

from .._estimators.pipelines import last_step

if TYPE_CHECKING:
    from hypothesis.strategies import DrawFn, SearchStrategy

Row = dict[Any, Any]
Stream = list[tuple[Row, Any]]

LARGEST = 50.0  # of an ordinary number
GROWTHS = (1.0, 1.05)  # of an adversary's numbers, from row to row


def _strategies() -> ModuleType:
    try:
        from hypothesis import strategies
    except ModuleNotFoundError as error:
        message = "these strategies need Hypothesis: pip install hypothesis"
        raise ModuleNotFoundError(message, name=error.name) from None
    return strategies


def rows(
    numbers: Sequence[Any] = ("a", "b"),
    categories: Sequence[Any] = ("colour",),
    *,
    messy: bool = True,
) -> "SearchStrategy[Row]":
    """Return a Hypothesis strategy for rows, as dicts.

    Args:
        numbers: The names of the numeric features. Their values are within ±50, and often 0, 1 or
            −1.
        categories: The names of the categorical features.
        messy: Whether a feature may also be absent, `None` or NaN, a number may be a bool or an
            outlier, and a category may be oddly spelled.
    """
    st = _strategies()
    number = st.sampled_from([0.0, 1.0, -1.0]) | st.floats(-LARGEST, LARGEST, width=32)
    category = st.sampled_from(["red", "green", "blue"])
    if messy:
        number |= st.sampled_from([None, float("nan"), True, 7, 1e9, -1e-9])
        category |= st.sampled_from([None, "", "RED", " red", "é\n"])
    cells = dict.fromkeys(numbers, number) | dict.fromkeys(categories, category)
    return st.fixed_dictionaries({}, optional=cells) if messy else st.fixed_dictionaries(cells)


def streams(
    x: "SearchStrategy[Row] | None" = None,
    y: "SearchStrategy[Any] | None" = None,
    *,
    min_size: int = 1,
    max_size: int = 60,
) -> "SearchStrategy[Stream]":
    """Return a Hypothesis strategy for streams, as lists of `(x, y)`.

    Args:
        x: The strategy for rows. The default is `rows()`.
        y: The strategy for outcomes. The default draws 0 or 1, which any model takes.
        min_size: The fewest rows in a stream.
        max_size: The most rows in a stream.
    """
    st = _strategies()
    samples = st.tuples(rows() if x is None else x, st.integers(0, 1) if y is None else y)
    return st.lists(samples, min_size=min_size, max_size=max_size)


def adversarial_streams(
    model: Any,
    x: "SearchStrategy[Row] | None" = None,
    outcomes: Sequence[Any] | None = None,
    *,
    size: int = 200,
) -> "SearchStrategy[Stream]":
    """Return a Hypothesis strategy for streams in which each row has the least expected outcome.

    Each stream is played against a fresh clone of the model. It repeats a few rows, whose floats
    may grow, and gives each the outcome that the clone finds least likely, or that is furthest from
    its prediction. Some streams first give the same outcome for half of their rows.

    Args:
        model: The model, or the River pipeline, to play against. It is not changed.
        x: The strategy for the rows that repeat. The default is `rows(messy=False)`.
        outcomes: The labels or targets to choose from. The default is the model's classes, or else
            0 and 1.
        size: The number of rows in a stream.
    """
    st, classes = _strategies(), getattr(last_step(model), "classes", ())
    choices = outcomes or (classes if len(classes) > 1 else (0, 1))
    cycles = st.lists(rows(messy=False) if x is None else x, min_size=1, max_size=4)

    @st.composite
    def played(draw: "DrawFn") -> Stream:
        cycle, growth = draw(cycles), draw(st.sampled_from(GROWTHS))
        n_lulling, rival, stream = draw(st.sampled_from([0, size // 2])), model.clone(), []
        for t in range(size):
            scale = min(growth ** min(t, 1000), 1e9)
            row = {
                k: v * scale if type(v) is float else v for k, v in cycle[t % len(cycle)].items()
            }
            y = choices[0] if t < n_lulling else _worst(rival, row, choices)
            rival.learn_one(row, y)
            stream.append((row, y))
        return stream

    return played()


def _worst(model: Any, x: Row, outcomes: Sequence[Any]) -> Any:
    if isinstance(model, base.Classifier):
        chances = model.predict_proba_one(x)
        return min(outcomes, key=lambda label: chances.get(label, -1.0))
    prediction = model.predict_one(x)
    return max(outcomes, key=lambda y: abs(y - prediction))
