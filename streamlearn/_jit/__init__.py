"""Extends Numba with what the core is written in. No other package imports Numba or llvmlite."""
