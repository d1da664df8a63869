"""Weighs what a file's cells prove about a convention, such as the decimal mark."""

from collections import Counter

AMBIGUOUS = "ambiguous"
_ENOUGH = 5  # cells, to overrule what was expected

Evidence = Counter[str]  # one column's cells, by the convention that they prove, or AMBIGUOUS


def best_proven(columns: list[Evidence], expected: str | None) -> str | None:
    """The convention that most cells prove, or None if a few odd cells could be behind that."""
    proofs = sum(columns, Evidence())
    n_ambiguous = proofs.pop(AMBIGUOUS, 0)
    (leader, most), (_, fewer) = [*proofs.most_common(), ("", 0), ("", 0)][:2]
    lead = most - fewer
    if not lead or leader == expected:
        return expected
    if expected and lead < max(_ENOUGH, n_ambiguous / 20):
        return None
    if any(not column[leader] and column[AMBIGUOUS] > 2 * lead for column in columns):
        return None
    return leader
