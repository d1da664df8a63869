"""A tree of JSON values and arrays, in a versioned and checksummed safetensors file."""

import hashlib
import json
import numbers
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from . import atomic, trees
from .migrations import FORMAT, upgraded

METADATA_KEY = "streamlearn"
DOCUMENT = "document"
ARRAY_TAG = "__array__"
LONGEST_HEADER = 100_000_000  # the limit of safetensors

Arrays = dict[str, NDArray[Any]]


def write(path: str | os.PathLike[str], tree: dict[str, Any]) -> None:
    atomic.write(path, to_bytes(tree))


def to_bytes(tree: dict[str, Any]) -> bytes:
    arrays: Arrays = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, numbers.Real):
            return float(value)
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a {type(value).__name__} cannot be saved")
        arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
        return {ARRAY_TAG: name}

    document = json.dumps(tree, default=set_aside, separators=(",", ":"))
    arrays[DOCUMENT] = np.frombuffer(document.encode(), np.uint8)
    stamp = json.dumps({"format": FORMAT, "sha256": _checksum(arrays)})
    return safetensors.numpy.save(arrays, {METADATA_KEY: stamp})


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The tree, in the present format. Raises ValueError for a foreign, newer or damaged file."""
    with Path(path).open("rb") as file:
        start = file.read(8)
        length = int.from_bytes(start, "little")
        header = file.read(length) if length <= LONGEST_HEADER else b""
        stamp = _stamp(header, path)
        content = start + header + file.read()
    try:
        arrays = safetensors.numpy.load(content)
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is damaged: it is cut short or garbled ({error})") from None
    if _checksum(arrays) != stamp.get("sha256"):
        raise ValueError(f"{path} is damaged: its checksum does not match")

    def put_back(node: dict[str, Any]) -> Any:
        return arrays[node[ARRAY_TAG]] if node.keys() == {ARRAY_TAG} else node

    with trees.reading(os.fspath(path)):
        tree = json.loads(arrays[DOCUMENT].tobytes(), object_hook=put_back)
        return upgraded(tree, int(stamp["format"]))


def _stamp(header: bytes, path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        stamp = json.loads(json.loads(header)["__metadata__"][METADATA_KEY])
        version = int(stamp["format"])
    except (ValueError, KeyError, TypeError):
        if METADATA_KEY.encode() in header[:100]:
            raise ValueError(f"{path} is damaged: its header is cut short or garbled") from None
        raise ValueError(f"{path} is not a streamlearn model file") from None
    if version > FORMAT:
        raise ValueError(
            f"{path} has format {version}, from a newer streamlearn; "
            f"this one reads up to format {FORMAT}, so upgrade it"
        )
    if version < 1:
        raise ValueError(f"{path} is damaged: there is no format {version}")
    return stamp


def _checksum(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}\n".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
