"""The files that paths, globs and folders stand for, and the columns that folder names hold."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from .broker import is_topic, split_address
from .bundled import PREFIX
from .memory import InMemory
from .options import InputError

Sources = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Part(str):
    """The path of a file that was found in a folder, and so is part of that folder's table."""


def expand(sources: Sources) -> list[str]:
    """Each source once, with the files of a glob or a folder in natural order."""
    paths = []
    for given in [sources] if isinstance(sources, str | os.PathLike) else sources:
        source = os.fspath(given)
        path = Path(source).expanduser()
        if is_topic(source):
            split_address(source)  # before any message can repeat it
            paths.append(source)
        elif source == "-" or source.startswith(PREFIX) or isinstance(source, Part | InMemory):
            paths.append(source)
        elif os.path.isdir(path):  # noqa: PTH112 (Path's raises on a name that is too long)
            paths += _in_order(_parts(path))
        elif os.path.exists(path):  # noqa: PTH110
            paths.append(str(path))
        else:
            found = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
            if not (files := [str(file) for file in found if not file.is_dir()]):
                raise InputError(f"{source}: no such file")
            paths += _in_order(files)
    if not paths:
        raise InputError("there is no source to read")
    return list(dict.fromkeys(paths))


def is_plain_file(path: str) -> bool:
    return path != "-" and not is_topic(path) and Path(path).is_file()


def is_parquet(path: str) -> bool:
    if not is_plain_file(path):
        return False
    if Path(path).suffix.lower() == ".parquet":
        return True
    with Path(path).open("rb") as file:
        return file.read(5) == b"PAR1\x15"


def partitions(path: str) -> dict[str, str | None]:
    """The columns that the folders just above a file name, as `country=us` does."""
    columns: dict[str, str | None] = {}
    for folder in () if isinstance(path, InMemory) else Path(path).absolute().parents:
        if not (match := re.fullmatch("([^=]+)=(.*)", folder.name)):
            break
        value = None if match[2] == "__HIVE_DEFAULT_PARTITION__" else unquote(match[2])
        columns = {unquote(match[1]): value} | columns
    return columns


def _parts(folder: Path) -> list[Part]:
    """Its Parquet files. Writers hide their own notes and drafts behind `_` or `.`."""
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta table, whose files hold deleted rows too; export it")
    names = glob.glob("**", root_dir=folder, recursive=True)  # noqa: PTH207 (it follows links)
    shown = [folder / name for name in names if not re.search(r"(^|/)_[^/=]*(/|$)", name)]
    if not (parts := [Part(file) for file in shown if is_parquet(str(file))]):
        raise InputError(
            f"{folder} is a folder with no Parquet files; give a pattern, such as "
            f"'{folder / '*.csv'}'"
        )
    return parts


def _in_order(files: Iterable[str]) -> list[str]:
    """part2 comes before part10."""
    return sorted(files, key=lambda f: (re.sub(r"\d+", lambda m: m[0].zfill(20), f), f))
