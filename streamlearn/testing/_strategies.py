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
    """Dicts with these features. Numbers are within ±50, and often 0, 1 or −1.

    If `messy`, a feature may also be absent, `None` or NaN, and a number a bool or an outlier.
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
    """Lists of `(x, y)`. By default x is from `rows()`, and y is 0 or 1, which any model takes."""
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
    """Streams that are played against a fresh clone of a model, or of a River pipeline.

    A few rows from `x` repeat, and their floats may grow. Each gets the one of `outcomes` that the
    model finds least likely, or that is furthest from its prediction. Before that, the adversary
    may lull the model with a run of the first outcome. By default they are its classes, or 0 and 1.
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
