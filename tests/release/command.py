"""The `streamlearn` command, run in this process."""

import contextlib
import io
import pkgutil
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
main = pkgutil.resolve_name(PROJECT["project"]["scripts"]["streamlearn"])


def run(command, status=0):
    """What it prints on standard output."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(command.split()) == status
    return output.getvalue()
