"""Describe a saved model."""

import argparse

from ..console import show, show_json

EXAMPLES = """examples:
  streamlearn inspect churn.model
  streamlearn inspect logs.checkpoint --json"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model or a checkpoint")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    from .. import models, portrait

    facts = portrait.facts(*models.load(args.model))
    if args.json:
        show_json(facts)
    else:
        show(portrait.describe(facts))
    return 0
