"""Ctrl-C at each Python line of a `LateLabels` call."""

import functools
import inspect
import itertools
from pathlib import Path

import pytest
from river import base

import streamlearn as sl
from tests.interrupting import interrupt


class Recorder(base.Classifier):
    """Like streamlearn's models, it learns a row and counts it, or changes nothing."""

    def __init__(self):
        self.rows = []

    @property
    def n_learned(self):
        return len(self.rows)

    def learn_one(self, x, y):
        if y == "refused":
            raise ValueError("not this label")
        self.rows.append((x["a"], y))
        return None  # noqa: RET501 (a line to interrupt after the row was learned)

    def predict_one(self, x):
        return self.rows[-1][1] if self.rows else None


def row(id, time):
    return lambda late: late.predict_one(id, {"a": time}, time=time)


def label(id, y, time):
    return lambda late: late.label_one(id, y, time=time)


CALLS = [
    *(row("a", 0), row("b", 1), label("a", "x", 2), row("c", 3), row("c", 4), row("d", 5)),
    *(label("d", "y", 6), label("z", "y", 6), row("e", 7), row("f", 8), label("e", "x", 9)),
    *(label("f", "y", 9), row("g", 30), label("g", "x", 50), row("h", 51)),
]
RULES = [
    {"max_waiting": 2},
    {"wait_rows": 2},
    {"wait_rows": 2, "default_label": "y"},
    {"wait_seconds": 6, "default_label": "y", "max_waiting": 4},
]
LATE = str(Path(inspect.getfile(sl.LateLabels)).parent)
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:4 rows are waiting")]


def after(calls, late):
    for call in calls:
        call(late)
    return late


def each_interruption(new, places, within=(LATE, __file__)):
    """An object whose call at one of these places was interrupted, with that place."""
    for place in places:
        for n_lines in itertools.count():
            late = after(CALLS[:place], new())
            if not interrupt(functools.partial(CALLS[place], late), n_lines, within):
                break
            yield late, place


@pytest.mark.parametrize("rules", RULES)
def test_an_interrupted_call_has_happened_or_can_be_made_again(rules):
    def new():
        return sl.LateLabels(Recorder(), **rules)

    def outcome(late):
        return late.model.rows, late.counts, late.error

    expected, n_tried = outcome(after(CALLS, new())), 0
    assert len(expected[0]) >= 2
    assert expected[1]["dropped"] + expected[1]["defaulted"] > 0
    twins = zip(*(each_interruption(new, range(len(CALLS))) for _ in range(2)), strict=True)
    for (repeated, place), (skipped, _) in twins:
        ends = after(CALLS[place:], repeated), after(CALLS[place + 1 :], skipped)
        assert expected in map(outcome, ends)
        assert len(set(skipped.model.rows)) == len(skipped.model.rows)
        n_tried += 1
    assert n_tried > 500


@pytest.mark.parametrize(("rules", "place"), [(RULES[0], 2), (RULES[2], 5), (RULES[3], 12)])
def test_after_an_interrupt_it_saves_and_loads(rules, place, tmp_path):
    def new():
        return sl.LateLabels(sl.LinearClassifier(), **rules)

    def outcome(late):
        after(CALLS[place + 1 :], late)
        return late.counts, late.error, late.model.n_learned, late.model.weights

    n_learned = set()
    for late, _ in each_interruption(new, [place], within=LATE):
        n_learned.add(late.model.n_learned)
        late.save(tmp_path / "late")
        assert outcome(sl.load(tmp_path / "late")) == outcome(late)
    assert len(n_learned) > 1  # some came before a row was learned, and some after


def test_a_row_that_the_model_refuses_does_not_hold_up_the_rest():
    late = sl.LateLabels(Recorder(), wait_seconds=5)
    after([row("a", 0), row("b", 1), label("a", "refused", 2), label("b", "x", 3)], late)
    with pytest.raises(ValueError, match="not this label"):
        row("c", 9)(late)
    row("c", 9)(late)
    assert (late.model.rows, late.counts["waiting"]) == ([(1, "x")], 1)
