"""Flags that several commands share. A flag that is not given is None."""

import argparse
import dataclasses
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .._sources import Options

SOURCE_HELP = "a path, a glob, - for standard input, or river:NAME"
MODELS = ("auto", "linear", "kernel")


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def _number_or_word(text: str) -> float | str:
    """The model checks the value, and says what it allows."""
    try:
        return float(text)
    except ValueError:
        return text


def _column_and_kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not column:
        raise argparse.ArgumentTypeError(f"must be COLUMN=KIND, such as zip=category, not {text!r}")
    return column, kind


def _flag(help: str, metavar: str, type: Any = str) -> dict[str, Any]:
    return {"help": help, "metavar": metavar, "type": type}


def _switch(help: str) -> dict[str, Any]:
    return {"help": help, "action": argparse.BooleanOptionalAction}


MODEL_OPTIONS = {
    "half_life": _flag("forget at this rate, for streams that drift", "ROWS", float),
    "max_features": _flag("hash new features past this many", "N", positive_int),
    "loss": _flag("logistic, hinge or squared; squared, absolute or quantile", "NAME"),
    "quantile": _flag("the level of the quantile loss", "Q", float),
    "radius": _flag("keep the weights in a ball, which guarantees the bound", "D", float),
    "geometry": _flag("the ball: l2, or l1 when few features matter", "NORM"),
    "step": _flag("adaptive, sqrt, strong, smooth or a number", "RULE", _number_or_word),
    "average": _flag("auto, last, uniform, linear or polynomial", "NAME"),
    "l2": _flag("the penalty on the squared norm", "LAMBDA", float),
    "clip": _flag("clip scaled features at this, or none", "Z", _number_or_word),
    "standardize": _switch("scale numbers by their running moments"),
    "intercept": _switch("add a constant feature"),
    "kernel": _flag("abel, gaussian, matern32, matern52 or polynomial", "NAME"),
    "bandwidth": _flag("the kernel's, in scaled units (default: from the data)", "H", float),
    "compression": _flag("random-features[:N], nystrom[:N] or none", "KIND"),
    "seed": _flag("fixes the random features", "N", int),
}


def flag_name(option: str) -> str:
    return "--" + option.replace("_", "-")


def declare_model(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model (auto takes only --half-life and --max-features)")
    group.add_argument("--model", choices=MODELS, help="default: auto, a blend of the others")
    for option, declaration in MODEL_OPTIONS.items():
        group.add_argument(flag_name(option), **declaration)


def declare_columns(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns, by name or by position from 1").add_argument
    add("--target", metavar="COLUMN", help="what to predict (default: the last column)")
    add("--task", metavar="TASK", help="classification or regression (default: by the labels)")
    add("--weight", metavar="COLUMN", help="holds sample weights")
    add(
        "--kind",
        action="append",
        type=_column_and_kind,
        metavar="COLUMN=KIND",
        help="number, category, date, text or ignore; may be repeated",
    )
    add("--ignore", action="append", metavar="COLUMN", help="leave it out; may be repeated")
    add("--keep-case", action="store_true", help="tell a from A in categories and labels")


def declare_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading (default: worked out from the file)").add_argument
    add("--id", metavar="COLUMN", help="names each row in the predictions, and is not learned")
    add("--on-error", metavar="stop|skip", help="what a malformed row does (default: stop)")
    add("--format", metavar="NAME", help="csv, tsv, jsonl, parquet, svmlight or vw")
    add("--delimiter", metavar="CHAR", help="one character, or tab")
    add("--header", **_switch("whether the first row holds names"))
    add("--encoding", metavar="NAME", help="such as cp1250 or shift_jis")
    add("--decimal", metavar="MARK", help="a point or a comma")
    add("--date-order", metavar="ORDER", help="dmy, mdy or ymd")


def reading_options(args: argparse.Namespace) -> "Options":
    from .._sources import Options

    given: dict[str, Any] = {**vars(args), "kinds": dict(getattr(args, "kind", None) or ())}
    names = (field.name for field in dataclasses.fields(Options))
    return Options(**{name: given[name] for name in names if given.get(name) is not None})
