"""The flags for late labels, as rules."""

import argparse

from .._runs.late.waiting import MAX_WAITING, Rules
from .flags import flag_name


def rules(args: argparse.Namespace) -> Rules:
    """For `train`. The default label is left as text, until the type of the labels is known."""
    for name in ("label_wait", "max_waiting"):
        if getattr(args, name) and args.id is None:
            raise ValueError(f"{flag_name(name)} needs --id COLUMN")
    if args.time is not None and not args.label_wait:
        raise ValueError("--time needs --label-wait")
    return _rules(args, in_seconds=args.time is not None, unless="--time names a column")


def rules_by_the_clock(args: argparse.Namespace) -> Rules:
    """For `serve`, where a wait that has a unit goes by the wall clock."""
    has_unit = bool(args.label_wait and args.label_wait[1])
    return _rules(args, in_seconds=has_unit, unless="it has a unit, as 2h has")


def _rules(args: argparse.Namespace, in_seconds: bool, unless: str) -> Rules:
    most = args.max_waiting or MAX_WAITING
    if not args.label_wait:
        if args.default_label is not None:
            raise ValueError("--default-label needs --label-wait")
        return Rules(max_waiting=most)
    length, has_unit = args.label_wait
    if in_seconds:
        return Rules(wait_seconds=length, default_label=args.default_label, max_waiting=most)
    if has_unit or not length.is_integer():
        raise ValueError(f"--label-wait is a whole number of rows, unless {unless}")
    if length >= most:
        raise ValueError(f"a wait of {length:,.0f} rows needs a larger --max-waiting")
    return Rules(wait_rows=int(length), default_label=args.default_label, max_waiting=most)
