"""Refuses, before any work, outputs that cannot be written or would destroy something."""

import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..._sources.broker import is_topic, split_address


def check_outputs(
    outputs: dict[str, str | None], inputs: Iterable[str], streams: Collection[str] = ()
) -> None:
    """`outputs` has each path under the name of its setting, which errors repeat.

    The settings in `streams` may also be a topic, or "-".
    """
    taken = {_identity(path): "an input" for path in inputs}
    for setting, name in outputs.items():
        is_stream = setting in streams
        if name is None or (name == "-" and is_stream):
            continue
        if is_topic(name):
            _check_topic(setting, name, is_stream, _identity(name) in taken)
            continue
        path = Path(name)
        if name == "-" or path.is_dir():
            raise ValueError(f"{setting} needs the name of a file, not {name!r}")
        if path.exists() and not path.is_file():  # a device or a pipe
            continue
        if other := taken.get(_identity(name)):
            raise ValueError(f"{setting} would overwrite {name}, which is {other}")
        taken[_identity(name)] = f"also given to {setting}"
        folder = path.resolve().parent
        if not folder.is_dir():
            raise ValueError(f"cannot write {name}: there is no folder {folder}")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise ValueError(f"cannot write {name}: permission denied")


def separate_save(save: str | None, checkpoint: str | None) -> str | None:
    """The file to save the model to, unless it is the checkpoint, which is a model file already."""
    is_checkpoint = save and checkpoint and Path(save).resolve() == Path(checkpoint).resolve()
    return None if is_checkpoint else save


@contextmanager
def replacing(name: str) -> Iterator[str]:
    """A name to write to, which takes the place of an existing file only if all goes well."""
    target = Path(name).resolve()
    draft = target.with_name(f".{target.name[:100]}.new")
    try:
        yield str(draft)
        shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _check_topic(setting: str, address: str, is_stream: bool, is_input: bool) -> None:
    split_address(address)
    if not is_stream:
        raise ValueError(f"{setting} needs the name of a file, not a topic")
    if is_input:
        raise ValueError(f"{setting} would write to {address}, which is an input")


def _identity(name: str) -> object:
    """A key that all the names of one file share, as do all the addresses of one topic."""
    if is_topic(name):
        return ("topic", split_address(name)[1])
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if name == "-" else Path(name).stat()
        return status.st_dev, status.st_ino
    return Path(name).resolve()
