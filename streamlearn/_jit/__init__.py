"""Extends Numba with what the core is written in. No other package imports Numba or llvmlite.

The core uses `struct`, `arrays`, `compiler`, `simd`, `elementary`, `atomic` and `cpython`. The rest
serves those: `*_llvm`, `struct_type` and `lean` generate code, and `uncompiled` stands in for it.
"""
