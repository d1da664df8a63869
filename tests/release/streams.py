"""Rows that are the same on every platform. Recorded results depend on them, so never edit one.

They use only arithmetic and `random.Random.random`, whose sequence Python promises to keep.
"""

import random
from datetime import datetime, timedelta

COLOURS = ("red", "green", "blue")
WORDS = ("late", "parcel", "broken", "thanks", "refund", "quick", "lovely", "never")


def stream(n, outcome, shape="messy", seed=0):
    """n rows of a shape in `SHAPES`, and their outcomes of a kind in `OUTCOMES`."""
    uniform = random.Random(seed).random
    rows, outcomes = [], []
    for i in range(n):
        a, b, noise = (round(2 * (uniform() + uniform() + uniform()) - 3, 3) for _ in range(3))
        colour = COLOURS[int(3 * uniform())]
        score = round(2 * a + abs(b) + (colour == "red") - 1 + 0.3 * noise, 4)
        rows.append(SHAPES[shape](a, b, colour, uniform))
        if shape == "timed":
            rows[-1]["at"] = datetime(2024, 6, 1) + timedelta(hours=i + 10 * seed)
        outcomes.append(OUTCOMES[outcome](score, i / n))
    return rows, outcomes


def weights(n):
    return [(1.0, 0.5, 3.0, 0.0, 1.0)[i % 5] for i in range(n)]


def _plain(a, b, colour, uniform):
    return {"a": a, "b": b}


def _periodic(a, b, colour, uniform):
    return {"a": (a + 3) / 6}


def _messy(a, b, colour, uniform):
    """Far from unit scale, with gaps, a category, a rare word and now and then a wild value."""
    row = {"a": 1000 + 50 * a, "b": b / 100, "colour": colour, WORDS[int(8 * uniform())]: 1}
    if uniform() < 0.1:
        del row["b"]
    if uniform() < 0.01:
        row["a"] += 2000
    return row


def _typed(a, b, colour, uniform):
    """With a date, a text and a number that is a code."""
    return {
        "a": a,
        "at": datetime(2024, 6, 1) + timedelta(hours=round(1000 * b)),
        "note": " ".join(WORDS[int(8 * uniform())] for _ in range(5)),
        "zip": 75001 + COLOURS.index(colour),
    }


def _grade(score):
    return "high" if score > 1.5 else "middle" if score > -1 else "low"


SHAPES = {"plain": _plain, "periodic": _periodic, "messy": _messy, "typed": _typed, "timed": _plain}
OUTCOMES = {  # of a row's score, and of the share of the stream that is past
    "value": lambda score, past: score,
    "binary": lambda score, past: "yes" if score > 0 else "no",
    "classes": lambda score, past: _grade(score),
    "late class": lambda score, past: _grade(score if past > 0.5 else min(score, 1)),
    "targets": lambda score, past: {"u": score} | ({"v": abs(score)} if score > -2 else {}),
    "count": lambda score, past: int(abs(score)),
    "rising value": lambda score, past: score + 50 * past,
    "claims": lambda score, past: 200 * score if score > 4 else score,
    "flipping value": lambda score, past: score if past < 0.7 else -score,
    "flipping binary": lambda score, past: "yes" if (score > 0) == (past < 0.7) else "no",
    "flipping classes": lambda score, past: _grade(score if past < 0.7 else -score),
}
