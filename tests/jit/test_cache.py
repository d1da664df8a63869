"""Machine code on disk: when it is reused, shared and removed."""

import os
import sys
import time

import pytest

from .support import output_of

pytestmark = pytest.mark.slow

FILES = {
    "__init__.py": "",
    "unrelated.py": "",
    "deep/__init__.py": "",
    "deep/constants.py": "FACTOR = 2\n",
    "callee.py": """
from streamlearn._jit.compiler import inlined
from streamlearn._jit.struct import Struct
from .deep import constants

class Callee(Struct):
    @inlined
    def apply(self, x):
        return constants.FACTOR * x
""",
    "caller.py": """
from streamlearn._jit.compiler import compiled
from streamlearn._jit.struct import Struct

class Caller(Struct):
    parts: list[Struct]

    @compiled
    def apply(self, x):
        return self.parts[0].apply(x)
""",
}
IMPORTS = """
from numba.core import event
from streamlearn._jit.compiler import on_compile
from package.callee import Callee
from package.caller import Caller
"""
CALL = """
on_compile(lambda: print("waited"))
with event.install_recorder("numba:compile") as compilations:
    result = Caller(parts=[Callee()]).apply(10)
print("compiled" if compilations.buffer else "loaded", result)
"""


@pytest.fixture(autouse=True)
def package(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "package" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "package" / name).write_text(text)
    return tmp_path / "package"


@pytest.fixture
def run(start_python):
    return lambda between="": output_of(start_python("-c", IMPORTS + between + CALL))


@pytest.fixture
def cached(tmp_path):
    return lambda: {path for path in (tmp_path / "cache").rglob("*") if path.is_file()}


def test_code_is_compiled_again_only_when_it_is_stale_or_damaged(run, package, cached):
    assert run() == ["waited", "compiled", "20"]
    (first,) = cached()
    (package / "unrelated.py").write_text("FACTOR = 5\n")
    (package / "deep/constants.py").write_text('"""A docstring."""\nFACTOR = 2  # a comment\n')
    assert run() == ["loaded", "20"]

    # A stale file that was used lately may be another install's.
    unused = [first.with_name(name) for name in (f"{first.stem}0.code", "streamlearn-a.lock")]
    foreign = first.with_name("other.nbi")
    for path in *unused, foreign:
        path.write_bytes(first.read_bytes())
        os.utime(path, (time.time() - 86_400,) * 2)
    (package / "deep/constants.py").write_text("FACTOR = 3\n")
    assert run() == ["waited", "compiled", "30"]
    assert cached() & {first, foreign, *unused} == {first, foreign}

    (damaged,) = cached() - {first, foreign}
    os.truncate(damaged, damaged.stat().st_size - 100)
    assert run() == ["waited", "compiled", "30"]


def test_a_read_only_cache_is_read(run):
    assert run() == ["waited", "compiled", "20"]
    # Permissions do not stop root.
    read_only = "import tempfile\ndef refuse(**_): raise OSError\ntempfile.TemporaryFile = refuse\n"
    assert run(read_only) == ["loaded", "20"]


def test_code_is_not_saved_under_sources_that_changed_after_their_import(run, cached):
    edit = "open('package/deep/constants.py', 'w').write('FACTOR = 3')"
    assert run(edit) == ["waited", "compiled", "20"]
    assert not cached()


def test_a_struct_of_the_main_script_is_not_cached(run, cached):
    assert run("class Callee(Callee): pass") == ["waited", "compiled", "20"]
    assert not cached()


@pytest.mark.skipif(sys.platform == "win32", reason="there is no lock")
def test_of_two_processes_that_want_the_same_code_one_compiles(start_python):
    processes = [start_python("-c", IMPORTS + CALL) for _ in range(2)]
    outcomes = sorted(output_of(process)[-2:] for process in processes)
    assert outcomes == [["compiled", "20"], ["loaded", "20"]]
