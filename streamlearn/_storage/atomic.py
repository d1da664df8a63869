"""Replaces a file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path

from .errors import naming_file


def write(path: str | os.PathLike[str], content: bytes) -> None:
    """After a crash or a full disk, `path` has either its old content or the new."""
    target = Path(path)
    with naming_file(os.fspath(path)):
        if target.exists() and not target.is_file():  # a device or a pipe cannot be replaced
            target.write_bytes(content)
        else:
            _replace(target.resolve(), content)


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # the new name is durable only once its directory is
        directory = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)
