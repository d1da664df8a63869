"""The flags for late labels, as rules."""

import argparse

from .._runs.late.waiting import MAX_WAITING, Rules
from .flags import flag_name


def rules(args: argparse.Namespace) -> Rules:
    """The default label is left as text, until the type of the labels is known."""
    _check_flags(args)
    length = args.label_wait and args.label_wait[0]
    return Rules(
        wait_rows=int(length) if length and args.time is None else None,
        wait_seconds=None if args.time is None else length,
        default_label=args.default_label,
        max_waiting=args.max_waiting or MAX_WAITING,
    )


def _check_flags(args: argparse.Namespace) -> None:
    for name in ("label_wait", "max_waiting"):
        if getattr(args, name) and args.id is None:
            raise ValueError(f"{flag_name(name)} needs --id COLUMN")
    for name in ("default_label", "time"):
        if getattr(args, name) is not None and not args.label_wait:
            raise ValueError(f"{flag_name(name)} needs --label-wait")
    if args.label_wait and args.time is None:
        length, has_unit = args.label_wait
        if has_unit or not length.is_integer():
            raise ValueError("--label-wait is a whole number of rows, unless --time names a column")
        if length >= (args.max_waiting or MAX_WAITING):
            raise ValueError(f"a wait of {length:,.0f} rows needs a larger --max-waiting")
