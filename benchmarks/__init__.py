"""Comparisons with other learners. Run them from the checkout, as modules."""
