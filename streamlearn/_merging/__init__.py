"""Combines models that learned different rows.

`assemble` makes one model from weighted `Part`s. It matches their names (`parts`), merges each
saved field by the rule that it declares (`scalars`), relates their scales to the pooled ones
(`scales`), and adds up their θs (`weights`, `fourier`, `expansions`, `forests`, `factors`) and
their learned distances (`distances`). `combine` chooses the parts' weights, for independent models
and for rounds.
"""

from .combine import merge

__all__ = ["merge"]
