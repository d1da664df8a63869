"""Combines models that learned different rows.

`assemble` makes one model from weighted `Part`s. It matches their names (`parts`), pools their
running scales (`scales`), adds up their θs (`vectors`, `waves`, `expansions`) and then their
scalars (`books`). `combine` chooses the weights, for independent models and for rounds.
"""

from .combine import merge

__all__ = ["merge"]
