"""Numba's compiler, without the work that this package's code does not need.

It overrides private methods, so it is used only on a tested Numba. The language is Numba's own,
less closures, generators, `with`, `try`, dicts and arithmetic on whole arrays.
"""
