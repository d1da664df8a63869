"""Keeps Arrow from importing pandas, which takes a fifth of a second, until it has a use for it.

Arrow looks for pandas as it makes its first array, and remembers the answer. After a "no" it looks
again only for a call that cannot do without.
"""

import sys
from contextlib import suppress
from importlib.abc import MetaPathFinder

import pyarrow as pa


class _WithoutPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def hide() -> None:
    """Only for a process that will give Arrow none of pandas's objects."""
    sys.meta_path.insert(0, finder := _WithoutPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)


def reveal() -> None:
    """For a source that may have nanoseconds, which Arrow gives to Python as pandas's types."""
    with suppress(ImportError):
        pa.array([0]).to_pandas()
