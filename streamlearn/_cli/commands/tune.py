"""Fit candidates on one part of a file, choose on a second, and assess on a third."""

import argparse

from .. import flags

EXAMPLES = """examples:
  streamlearn tune river:Phishing --plot radius.png
  streamlearn tune river:Bananas --model kernel --shuffle --save bananas.model
  streamlearn tune sales.csv --grid radius=1,3,10 --grid loss=squared,absolute --json"""


def _axis(text: str) -> tuple[str, list[object]]:
    name, _, values = text.partition("=")
    option = flags.MODEL_OPTIONS.get(name := name.replace("-", "_"), {})
    if "type" not in option or "action" in option or not values:
        raise argparse.ArgumentTypeError(f"must be like radius=1,3,10, not {text!r}")
    try:
        return name, [option["type"](value) for value in values.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{name} takes numbers, not {values!r}") from None


def _shares(text: str) -> list[float]:
    try:
        return [float(share) for share in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like 0.6,0.2,0.2, not {text!r}") from None


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE... [flags]"
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a path, a glob or river:NAME")
    add = parser.add_argument_group("tuning").add_argument
    add(
        "--grid",
        action="append",
        type=_axis,
        metavar="OPTION=A,B",
        help="values of a model flag; may be repeated (default: radii, or a kernel's bandwidths)",
    )
    add("--split", type=_shares, default=[0.6, 0.2, 0.2], metavar="A,B,C", help="the three shares")
    add("--shuffle", action="store_true", help="deal rows at random, by --seed, not in time order")
    add("--metric", metavar="NAME", help="error or log_loss; squared, absolute or quantile")
    add("--level", type=float, default=0.95, metavar="P", help="the interval's (default: 0.95)")
    add = parser.add_argument_group("results").add_argument
    add("--plot", metavar="FILE", help="draw the trade-off, as .png, .svg or .pdf")
    add("--save", metavar="FILE", help="write the chosen model, fitted on the first part")
    add("--json", action="store_true", help="print the result as one JSON object")
    flags.declare_columns(parser)
    flags.declare_reading(parser)
    flags.declare_model(parser, default="linear")


def run(args: argparse.Namespace) -> int:
    from ..tuning import tune

    return tune(args)
