"""Running uncompiled, on a Numba that has not been tested, and on another layout of objects."""

import re
import sysconfig
from pathlib import Path

import numba
import numpy as np
import pytest

from streamlearn._jit import compiler, cpython, simd

from .support import output_of

LANGUAGE = str(Path(__file__).with_name("test_language.py"))
RUN_TESTS = f"""
import sys, pytest
options = ["--noconftest", "-p", "no:cacheprovider", "--basetemp=temp", "-o", "addopts="]
assert pytest.main([*options, {LANGUAGE!r}]) == 0
"""
ALONE = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}


def test_the_same_source_runs_uncompiled(start_python, tmp_path):
    output_of(start_python("-c", RUN_TESTS, NUMBA_DISABLE_JIT="1", **ALONE))
    assert not (tmp_path / "cache").exists()


@pytest.mark.slow
def test_an_untested_numba_uses_its_own_compiler_and_still_caches(start_python, tmp_path):
    script = f"""
import numba
numba.__version__ = "0.999.0"
{RUN_TESTS}
assert "streamlearn._jit.lean" not in sys.modules
"""
    output_of(start_python("-c", script, **ALONE))
    assert list((tmp_path / "cache").rglob("*Chain.apply*.code"))


@pytest.mark.slow
def test_bounds_are_checked_on_request(start_python):
    script = """
import numpy as np, pytest
from streamlearn._jit.compiler import exact
item = exact(lambda table, i: table[0, i])
assert item(np.ones((2, 2)), 1) == 1
with pytest.raises(IndexError):
    item(np.ones((2, 2)), 2)
"""
    output_of(start_python("-c", script, NUMBA_BOUNDSCHECK="1"))


@pytest.mark.slow
@pytest.mark.skipif(not compiler.has_avx512(), reason="the other tests already run without it")
def test_kernels_give_the_same_results_without_avx512(start_python):
    script = """
import numpy as np, streamlearn as sl
from streamlearn._jit import pairs
X = np.random.default_rng(0).normal(size=(2500, 12))
print(pairs.STEP)
for compression in None, sl.RandomFeatures(200):
    model = sl.KernelRegressor(compression=compression)
    print(*model.test_then_train(X, np.sin(X[:, 0]))[::50])
"""
    builds = [
        start_python("-c", script, NUMBA_CPU_NAME=f"x86-64-v{level}", NUMBA_CPU_FEATURES="")
        for level in (3, 4)
    ]
    narrow, wide = (np.array(output_of(build), float) for build in builds)
    assert 2 * narrow[0] == wide[0]
    assert narrow[1:] == pytest.approx(wide[1:], abs=1e-5)


@pytest.mark.skipif(sysconfig.get_config_var("Py_GIL_DISABLED"), reason="never readable")
@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (cpython, "TYPE_OFFSET", 0),
        (cpython, "FLOAT_OFFSET", cpython.TYPE_OFFSET),
        (cpython, "FLOAT_OFFSET", 2**60),
        (cpython.sys.implementation, "name", "pypy"),
        (sysconfig, "get_config_var", {"Py_GIL_DISABLED": 1}.get),
    ],
)
def test_objects_are_readable_only_as_cpython_lays_them_out(monkeypatch, owner, name, value):
    assert cpython.IS_READABLE
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, value)
        is_readable = cpython._is_readable()
    assert not is_readable


@pytest.mark.parametrize("start", [-1, 1])
def test_an_uncompiled_pack_must_lie_within_its_array(start):
    with pytest.raises(IndexError):
        simd.load(np.zeros(simd.WIDE_LANES), start)


@pytest.mark.skipif(not compiler.IS_COMPILED, reason="there is no machine code")
def test_packs_become_vector_instructions():
    @numba.njit(**compiler._FLAGS)
    def subtract(x):
        simd.store(x, 0, simd.load(x, 0) - simd.load(x, simd.LANES))

    subtract.compile((numba.float32[::1],))
    packed_subtraction = r"subps|fsub\s+v\d+\.4s|fsub\.4s"  # x86 and Arm
    assert re.search(packed_subtraction, subtract.inspect_asm(subtract.signatures[0]))
