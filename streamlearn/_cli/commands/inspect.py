"""Describe a saved model."""

import argparse

from ..._console import show, show_json

EXAMPLES = """examples:
  streamlearn inspect churn.model
  streamlearn inspect logs.checkpoint --json"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model or a checkpoint")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    from ..._runs.inspection import Inspection
    from ..models import announce_compiling

    announce_compiling()
    inspection = Inspection(args.model)
    if args.json:
        show_json(inspection.facts())
    else:
        show(inspection.describe())
    return 0
