"""Keeps machine code on disk, where it cannot go stale.

Numba's own cache notices a change only in the entry point's file, and processes that share its
index can swap each other's code. Here each entry point has one file for each version of its
sources: a line of JSON that lists those sources, and then the code. It appears whole, by a rename,
and never changes, so any number of processes and installs can share a folder.

It is written to the first of Numba's folders that allows it, and read from those before that too,
since a container's image is often read-only.
"""

import contextlib
import hashlib
import importlib.machinery
import inspect
import json
import os
import pickle
import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import llvmlite
import numba
from numba import types
from numba.core import caching, serialize
from numba.core.compiler import CompileResult

from . import sources
from .lowering import Context
from .struct_type import classes_in

GRACE_SECONDS = 3600  # a stale file that was used this recently may be another install's
PATIENCE_SECONDS = 120  # with a process that is compiling the same code, and may be suspended

_PREFIX = "streamlearn-"
_UNSAVED: list[Exception] = []  # why code that this process compiled is not in the cache

Definition = Callable[..., object]  # a function or a class


class Cache:
    """Keeps nothing."""

    def load(self) -> CompileResult | None:
        return None

    def save(self, result: CompileResult) -> None:
        pass

    @contextlib.contextmanager
    def turn_to_compile(self) -> Iterator[None]:
        """Waits for any other process that is compiling this entry point."""
        yield


def cache_for(function: Definition, signature: Sequence[types.Type], context: Context) -> Cache:
    """The cache of one entry point. Whatever goes wrong with it costs time, not the run."""
    definitions: set[Definition] = {function, *classes_in(signature)}
    if all(map(_can_be_imported, definitions)):
        with contextlib.suppress(Exception):
            modules = {definition.__module__ for definition in definitions}
            return _DiskCache(function, signature, context, modules)
    return Cache()


def writable_root() -> Path:
    """The folder under which this package's code is saved. It must be the one asked for, if any."""
    if chosen := numba.config.CACHE_DIR:
        if not _is_writable(Path(chosen)):
            raise ValueError(f"cannot write to NUMBA_CACHE_DIR, which is {chosen}")
        return Path(chosen)
    beside, in_home = _folders_for(cache_for)
    if _is_writable(beside):
        return beside.parents[1]
    if _is_writable(in_home):
        return in_home.parent
    raise ValueError(f"cannot write to {beside} or {in_home.parent}; set NUMBA_CACHE_DIR")


def raise_if_unsaved() -> None:
    """For a caller whose purpose is to fill the cache."""
    if _UNSAVED:
        raise ValueError(f"cannot save compiled code: {_UNSAVED[0]}")


class _Serializer(caching.CompileResultCacheImpl):
    def __init__(self) -> None:
        """Numba's would refuse to read where it cannot write."""


class _DiskCache(Cache):
    def __init__(
        self,
        function: Definition,
        signature: Sequence[types.Type],
        context: Context,
        modules: set[str],
    ) -> None:
        self._context, self._modules = context, modules
        self._numba, self._folders = _Serializer(), []
        for folder in _folders_for(function):
            self._folders.append(folder)
            if _is_writable(folder):
                break
        self._folder = folder
        key = _short_digest((function.__module__, signature, _toolchain(context)))
        self._stem = f"{_PREFIX}{function.__qualname__}-{key}"

    def load(self) -> CompileResult | None:
        for path in _files(self._folders, self._stem):
            with contextlib.suppress(Exception):
                if (code := _current_code(path)) is not None:
                    with contextlib.suppress(OSError):
                        os.utime(path)  # marks it as in use
                    return self._numba.rebuild(self._context, pickle.loads(code))
        return None

    def save(self, result: CompileResult) -> None:
        self._remove_stale_files()
        try:
            if self._numba.check_cachable(result):
                manifest = sources.manifest_of(self._modules)
                path = self._folder / f"{self._stem}-{_short_digest(sorted(manifest.items()))}.code"
                code = serialize.dumps(self._numba.reduce(result))
                _write_whole(path, f"{json.dumps(manifest)}\n".encode() + code)
        except Exception as error:
            _UNSAVED.append(error.with_traceback(None))

    @contextlib.contextmanager
    def turn_to_compile(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                stack.enter_context(_locked(self._folder / f"{self._stem}.lock"))
            yield

    def _remove_stale_files(self) -> None:
        """Those of other sources, and the drafts and locks of processes that were killed."""
        for path in _files([self._folder], _PREFIX):
            with contextlib.suppress(OSError):
                is_idle = time.time() - path.stat().st_mtime > GRACE_SECONDS
                if is_idle and _current_code(path) is None:
                    path.unlink()


def _folders_for(function: Definition) -> list[Path]:
    """Under NUMBA_CACHE_DIR if that is set, beside the function's file, and in the user's cache."""
    locators = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
    if numba.config.CACHE_DIR:
        locators.insert(0, caching.UserProvidedCacheLocator)
    return [Path(each(function, inspect.getfile(function)).get_cache_path()) for each in locators]


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _files(folders: Sequence[Path], start: str) -> Iterator[Path]:
    for folder in folders:
        with contextlib.suppress(OSError):
            yield from (path for path in folder.iterdir() if path.name.startswith(start))


def _can_be_imported(definition: Definition) -> bool:
    """What a script, a notebook or a function defines cannot be found again by its name."""
    return not definition.__module__.startswith("__") and "<" not in definition.__qualname__


def _toolchain(context: Context) -> tuple[object, ...]:
    """All that shapes machine code besides its sources."""
    python = sys.version_info[:2], importlib.machinery.EXTENSION_SUFFIXES[0]
    compiler = numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
    return python, compiler, context.codegen().magic_tuple()


def _short_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _current_code(path: Path) -> bytes | None:
    """The code in a file, if it was compiled from the sources that are here now."""
    if path.suffix == ".code":
        with contextlib.suppress(ValueError), path.open("rb") as file:
            if sources.is_current(json.loads(file.readline())):
                return file.read()
    return None


def _write_whole(path: Path, content: bytes) -> None:
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """A lock that ends with its process. If it fails to exclude, two processes both compile."""
    if sys.platform == "win32":
        yield
        return
    with path.open("ab") as file:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not _try_to_lock(file.fileno()) and time.monotonic() < deadline:
            time.sleep(0.05)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                path.unlink()


def _try_to_lock(descriptor: int) -> bool:
    try:
        os.lockf(descriptor, os.F_TLOCK, 0)
    except (BlockingIOError, PermissionError):
        return False
    return True
