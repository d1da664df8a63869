"""Which source files went into some machine code, and whether they still say the same."""

import ast
import functools
import hashlib
import importlib.util
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

# For each module, a digest of its bytes and one of its code without comments, docstrings or layout.
Manifest = Mapping[str, Sequence[str]]

_STARTED = time.time()


class UnknownSourceError(Exception):
    """A module has no file, or its file may no longer be what this process imported."""


def manifest_of(modules: Iterable[str]) -> Manifest:
    """Covers these modules and all that they import, from this package and from their own."""
    waiting = set(modules)
    packages = {_package_of(module) for module in (*waiting, __name__)}
    manifest = {}
    while waiting:
        module = waiting.pop()
        source = _read(module)
        manifest[module] = _digest(source), _digest_of_code(source)
        names = (name for name in _imports(module, source) if _package_of(name) in packages)
        waiting.update(name for name in names if name not in manifest and _path(name))
    return manifest


def is_current(manifest: Manifest) -> bool:
    """Whether each module has the same code. Only a file whose bytes differ is parsed."""
    try:
        return all(
            _digest(source := _read(module)) == of_bytes or _digest_of_code(source) == of_code
            for module, (of_bytes, of_code) in manifest.items()
        )
    except (UnknownSourceError, SyntaxError):
        return False


def _package_of(module: str) -> str:
    return module.partition(".")[0]


@functools.cache
def _path(module: str) -> Path | None:
    """Found without importing anything."""
    package, *names = module.split(".")
    root = getattr(sys.modules.get(package), "__file__", None)
    if root is None:
        return None
    stem = Path(root).parent.joinpath(*names)
    candidates = (stem.with_suffix(".py"), stem / "__init__.py") if names else (Path(root),)
    return next((path for path in candidates if path.is_file()), None)


def _read(module: str) -> bytes:
    path = _path(module)
    if path is None or _STARTED < (modified := path.stat().st_mtime) <= time.time():
        raise UnknownSourceError(module)
    return _bytes_of(path, modified)


@functools.cache
def _bytes_of(path: Path, modified: float) -> bytes:
    return path.read_bytes()


@functools.cache
def _imports(module: str, source: bytes) -> list[str]:
    """Every imported name that could be a module's."""
    path = _path(module)
    folder = module if path and path.stem == "__init__" else module.rpartition(".")[0]
    names: list[str] = []
    for node in _statements(_code_of(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), folder)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return names


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """`ast.walk` without the expressions, which are most of a tree."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@functools.cache
def _digest_of_code(source: bytes) -> str:
    return _digest(ast.dump(_code_of(source)).encode())


@functools.lru_cache(maxsize=1)  # for a module's digest and then its imports
def _code_of(source: bytes) -> ast.Module:
    """Its syntax tree, without docstrings."""
    tree = ast.parse(source)
    for node in _statements(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return tree
