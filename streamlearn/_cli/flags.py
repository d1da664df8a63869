"""Flags that several commands share. A flag that is not given is None."""

import argparse
import dataclasses
import math
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._console import STANDARD_OUTPUT

if TYPE_CHECKING:
    from .._runs.outputs import Destination
    from .._sources import Options

SOURCE_HELP = (
    "a path, a glob, a Parquet folder, - for standard input, river:NAME or kafka://HOST:PORT/TOPIC"
)
MODELS = ("auto", "linear", "kernel", "neural")  # the families, named here to keep --help quick
SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def level(text: str) -> float:
    value = _number_or_word(text)
    if isinstance(value, str) or not 0 < value < 1:
        raise argparse.ArgumentTypeError(f"must be between 0 and 1, such as 0.9, not {text!r}")
    return value


def _wait(text: str) -> tuple[float, bool]:
    """A length, and whether it had a unit that made it seconds."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)([smhd]?)", text)
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"must be like 5000, 30s, 15m, 2h or 7d, not {text!r}")
    return float(match[1]) * SECONDS[match[2]], bool(match[2])


def _number_or_word(text: str) -> float | str:
    """A number if the text is one. The model checks the value, and says what it allows."""
    try:
        return float(text)
    except ValueError:
        return text


def _column_and_kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not column:
        raise argparse.ArgumentTypeError(f"must be COLUMN=KIND, such as zip=category, not {text!r}")
    return column, kind


def _label_and_cost(text: str) -> tuple[str, float]:
    label, _, number = text.rpartition("=")
    cost = _number_or_word(number)
    if not label or isinstance(cost, str) or not 0 < cost < math.inf:
        raise argparse.ArgumentTypeError(
            f"must be LABEL=N with N above 0, like fraud=20, not {text!r}"
        )
    return label, cost


def _columns_to_cross(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(","))
    if len(names) < 2 or not all(names):
        raise argparse.ArgumentTypeError(f"must be two or more names, like user,item, not {text!r}")
    return names


def _flag(help: str, metavar: str, type: Any = str) -> dict[str, Any]:
    return {"help": help, "metavar": metavar, "type": type}


def _switch(help: str) -> dict[str, Any]:
    return {"help": help, "action": argparse.BooleanOptionalAction}


MODEL_OPTIONS = {
    "half_life": _flag("forget at this rate, for streams that drift", "ROWS", float),
    "max_features": _flag("hash new features past this many", "N", positive_int),
    "loss": _flag("logistic, hinge or squared; squared, absolute, quantile or poisson", "NAME"),
    "quantile": _flag("the level of the quantile loss", "Q", float),
    "radius": _flag("keep the weights in a ball, which guarantees the bound", "D", float),
    "geometry": _flag("the ball: l2, or l1 when few features matter", "NORM"),
    "crosses": _flag("also learn these columns' product; may be repeated", "A,B", _columns_to_cross)
    | {"action": "append", "dest": "crosses"},
    "step": _flag("adaptive, sqrt, strong, smooth or a number", "RULE", _number_or_word),
    "average": _flag("auto, last, uniform, linear or polynomial", "NAME"),
    "l2": _flag("the penalty on the squared norm", "LAMBDA", float),
    "clip": _flag("clip scaled features at this, or none", "Z", _number_or_word),
    "standardize": _switch("scale numbers by their running moments"),
    "intercept": _switch("add a constant feature"),
    "kernel": _flag("abel, gaussian, matern32, matern52 or polynomial", "NAME"),
    "bandwidth": _flag("the kernel's, in scaled units (default: from the data)", "H", float),
    "compression": _flag("random-features[:N], nystrom[:N] or none", "KIND"),
    "learn_distance": _switch("learn which directions matter to the kernel"),
    "seed": _flag("fixes --shuffle, random features and a network's first weights", "N", int),
    "n_hidden": _flag("the units in a network's hidden layer", "N", positive_int),
}


def flag_name(option: str) -> str:
    return "--cross" if option == "crosses" else "--" + option.replace("_", "-")


def declare_model(parser: argparse.ArgumentParser, default: str = "auto, a blend") -> None:
    group = parser.add_argument_group("model (auto takes only --half-life and --max-features)")
    group.add_argument("--model", choices=MODELS, help=f"default: {default}")
    for option, declaration in MODEL_OPTIONS.items():
        group.add_argument(flag_name(option), **declaration)


def declare_costs(add: Callable[..., object]) -> None:
    help = "missing this class is N times as bad as missing another; may be repeated"
    add("--cost", action="append", **_flag(help, "LABEL=N", _label_and_cost))


def declare_interval(add: Callable[..., object]) -> None:
    help = "also predict intervals that hold this share of the targets, such as 0.9"
    add("--interval", **_flag(help, "LEVEL", level))


def declare_kinds(add: Callable[..., object]) -> None:
    help = "number, category, date, text or ignore; may be repeated"
    add("--kind", action="append", **_flag(help, "COLUMN=KIND", _column_and_kind))


def declare_columns(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns, by name or by position from 1").add_argument
    add("--target", metavar="COLUMN", help="what to predict (default: the last column)")
    add("--task", metavar="TASK", help="classification or regression (default: by the labels)")
    add("--weight", metavar="COLUMN", help="holds sample weights")
    declare_kinds(add)
    add("--ignore", action="append", metavar="COLUMN", help="leave it out; may be repeated")
    add("--keep-case", action="store_true", help="tell a from A in categories and labels")
    add("--missing", metavar="WORDS", help="such as ?,-999; NA and the like can then be classes")


def declare_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading (default: worked out from the file)").add_argument
    add("--id", metavar="COLUMN", help="names a row in predictions and for late labels")
    add("--on-error", metavar="stop|skip", help="what a malformed row does (default: stop)")
    add("--format", metavar="NAME", help="csv, tsv, aligned, arff, jsonl, parquet, svmlight or vw")
    add("--delimiter", metavar="CHAR", help="one character, or tab")
    add("--header", **_switch("whether the first row holds names"))
    add("--encoding", metavar="NAME", help="such as cp1250 or shift_jis")
    add("--decimal", metavar="MARK", help="a point or a comma")
    add("--date-order", metavar="ORDER", help="dmy, mdy or ymd")


def declare_late_labels(parser: argparse.ArgumentParser) -> None:
    title = "late labels (with --id, a row without a label waits for a later row to bring it)"
    add = parser.add_argument_group(title).add_argument
    declare_waiting(add)
    add("--time", metavar="COLUMN", help="measures the wait: dates, or seconds")


def declare_waiting(add: Callable[..., object]) -> None:
    add("--label-wait", **_flag("hold every row this long: rows, or such as 2h", "LENGTH", _wait))
    add("--default-label", metavar="LABEL", help="for a row that got none in its wait")
    add("--max-waiting", **_flag("the most rows held (default: 100000)", "ROWS", positive_int))


def declare_kafka(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Kafka").add_argument
    add("--until-caught-up", action="store_true", help="stop after what the topic holds now")
    add("--kafka-config", metavar="FILE", help="client settings, as lines of name=value")
    add("--kafka-timeout", **_flag("the longest outage (default: 30)", "SECONDS", float))


def reading_options(args: argparse.Namespace) -> "Options":
    from .._runs.families import implies_quantity
    from .._sources import Options

    given: dict[str, Any] = {**vars(args), "kinds": dict(getattr(args, "kind", None) or ())}
    given["prefers_quantity"] = implies_quantity(given.get("loss"), given.get("interval"))
    names = (field.name for field in dataclasses.fields(Options))
    return Options(**{name: given[name] for name in names if given.get(name) is not None})


def destination(name: str) -> "Destination":
    """Where predictions go. "-" is standard output."""
    from .._runs.outputs.file import OpenStream

    return OpenStream(STANDARD_OUTPUT, sys.stdout.buffer) if name == "-" else name
