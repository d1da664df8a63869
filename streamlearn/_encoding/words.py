"""Words: when two spellings are one category, and how free text is counted."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .numbers import MISSING_WORD

MAX_SPELLINGS = 1000  # later categories of a column are taken as they are spelled

_WHOLE_FLOAT = re.compile(r"-?[0-9]+\.0")


class _Translation(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, translate: Callable[[str], str]) -> None:
        self._translate = translate

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._translate(chr(code)))


def _lower(character: str) -> str:
    """One character for one, whatever stands beside it. Saved models depend on that."""
    return character.lower()[0]


def _lower_or_space(character: str) -> str:
    is_in_word = character == "_" or unicodedata.category(character)[0] in "LMN"
    return _lower(character) if is_in_word else " "


_LOWER, _LOWER_OR_SPACE = _Translation(_lower), _Translation(_lower_or_space)


def cell_text(value: object) -> str:
    """A value as a file of text would hold it. Bytes that are not UTF-8 are in hexadecimal."""
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    return str(value)


def tidied(text: str) -> str:
    word = unicodedata.normalize("NFC", text).strip()
    is_float_code = word.endswith(".0") and _WHOLE_FLOAT.fullmatch(word)
    return word[:-2] if is_float_code else word


def category(text: str, missing: Collection[str] | None) -> tuple[str, str] | None:
    """The tidied text, and a key in which letter case, width and a final full stop do not count.

    It is None for a missing value. If the user has named `missing` words, NA is not one.
    """
    word = tidied(text)
    key = word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).translate(_LOWER)
    if not key or (missing is None and key in MISSING_WORD):
        return None
    return word, key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def spelling_key(value: object) -> str:
    """The key of a category that is already learned, and so cannot be missing."""
    found = category(str(value), missing=())
    return found[1] if found else ""


def _spaced(text: str) -> str:
    """Lower-case words with only spaces between them."""
    return unicodedata.normalize("NFC", text).translate(_LOWER_OR_SPACE)


def word_counts(name: object, text: str) -> dict[str, float]:
    """The features that free text stands for: a count of each word, named `name:word`."""
    counts: dict[str, float] = {}
    for word in _spaced(text).split():
        key = f"{name}:{word}"
        counts[key] = counts.get(key, 0.0) + 1
    return counts


def word_count_column(name: object, texts: Sequence[str | None]) -> Any:
    """`word_counts` for many rows, as an Arrow column of maps."""
    import pyarrow as pa
    import pyarrow.compute as pc

    split = pc.ascii_split_whitespace(pa.array([_spaced(text or "") for text in texts], "string"))
    is_word = pc.not_equal(split.flatten(), "")
    rows = pc.list_parent_indices(split).filter(is_word).to_numpy()
    words = split.flatten().filter(is_word).dictionary_encode()
    pairs = rows * len(words.dictionary) + words.indices.to_numpy()
    _, first, counts = np.unique(pairs, return_index=True, return_counts=True)
    in_order = np.argsort(first)
    first, counts = first[in_order], counts[in_order]
    names = pc.binary_join_element_wise(str(name), words.dictionary, ":")
    keys = names.take(words.indices.take(first))
    return map_column(rows[first], keys, pa.array(counts, pa.float64()), len(texts))


def map_column(rows: NDArray[np.int64], keys: Any, values: Any, n_rows: int) -> Any:
    """Entries, sorted by row, as an Arrow column of maps."""
    import pyarrow as pa

    offsets = np.searchsorted(rows, np.arange(n_rows + 1)).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, keys, values)
