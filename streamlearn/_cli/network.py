"""The flags of commands that listen on a port."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._server.listening import Port

LOOPBACK = "127.0.0.1"
TOKEN_VARIABLE = "STREAMLEARN_TOKEN"


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise argparse.ArgumentTypeError(f"must be from 0 to 65535, not {text!r}")
    return int(text)


def declare_token(add: Callable[..., object]) -> None:
    help = f"holds the bearer token that requests need (default: ${TOKEN_VARIABLE}, or none)"
    add("--token-file", metavar="FILE", help=help)


def require_extra() -> None:
    from .._server import check_extra

    try:
        check_extra()
    except ImportError as error:
        raise ValueError(error) from None


def claim(host: str, number: int, token_file: str | None) -> tuple["Port", str | None]:
    """The port, and the token that guards it, which only loopback may lack."""
    from .._server.guard import checked_token, is_loopback
    from .._server.listening import Port

    token = None
    if token_file is not None:  # it is not named, lest the token itself was given by mistake
        try:
            text = Path(token_file).read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise ValueError(f"cannot read the --token-file: {error.strerror}") from None
        token = checked_token(text.strip(), "the --token-file")
    elif TOKEN_VARIABLE in os.environ:
        token = checked_token(os.environ[TOKEN_VARIABLE].strip(), TOKEN_VARIABLE)
    elif not is_loopback(host):
        raise ValueError(
            f"to listen on {host!r}, give a bearer token by --token-file or {TOKEN_VARIABLE}"
        )
    return Port(host, number), token
