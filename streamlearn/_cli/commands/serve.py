"""Serve predictions over HTTP, and learn from the labels as they come."""

import argparse

from .. import flags, network

EXAMPLES = """examples:
  streamlearn serve churn.model --checkpoint churn.checkpoint
  streamlearn serve --task regression --interval 0.9 --checkpoint rides.checkpoint
  streamlearn serve --task classification --label-wait 7d --default-label false --checkpoint run
  streamlearn serve churn.model --read-only --host 0.0.0.0 --token-file token.txt

routes:
  POST /predict  {"features": {...}, "id": optional, "explain": optional}, or a list of those
  POST /learn    {"features": {...} or "id": ..., "label": ...}, or a list of those
  GET  /status, /metrics, /health, and / for the report"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [MODEL] [flags]"
    add = parser.add_argument
    add("start", nargs="?", metavar="MODEL", help="a saved model to start from; it is not changed")
    add("--task", choices=("classification", "regression"), help="or start a new model for this")
    add("--checkpoint", metavar="FILE", help="keep all it learns here; the same command resumes")
    add("--read-only", action="store_true", help="only predict, and refuse /learn")
    flags.declare_interval(add)
    flags.declare_costs(add)
    flags.declare_kinds(add)
    add = parser.add_argument_group("listening").add_argument
    add("--host", default=network.LOOPBACK, help="any but loopback needs a token (%(default)s)")
    add("--port", type=network.port, default=8000, help="0 picks a free one (%(default)s)")
    network.declare_token(add)
    group = parser.add_argument_group("late labels (a prediction with an id waits for its label)")
    flags.declare_waiting(group.add_argument)
    flags.declare_model(parser)


def run(args: argparse.Namespace) -> int:
    network.require_extra()
    from ..serving import serve

    return serve(args)
