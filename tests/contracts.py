"""River's and scikit-learn's own checks, less their costly repeats."""

import contextlib
from unittest import SkipTest

from river.checks import yield_checks
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

# Each fits on every one of SciPy's formats, which all estimators convert with the same code.
FORMAT_SWEEPS = {"check_estimator_sparse_array", "check_estimator_sparse_matrix"}


# They compare a fit on repeated rows with a weighted one in another order. scikit-learn excuses its
# own SGD estimators from them too.
ORDER_MATTERS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "an online learner depends on the order"
    for kind in ("dense", "sparse")
}


def check_with_river(model):
    """The memory check learns thousands of rows, so it runs on the last data set alone."""
    checks = list(yield_checks(model))
    growth = [check for check in checks if check.__name__ == "check_bounded_memory_growth"]
    for check in [check for check in checks if check not in growth] + growth[-1:]:
        if check.__name__ not in model._unit_test_skips():
            check(model.clone())


def check_with_scikit_learn(model, *, every_sparse_format):
    if every_sparse_format:
        check_estimator(model, expected_failed_checks=ORDER_MATTERS)
        return
    for estimator, check in estimator_checks_generator(model):
        if check.func.__name__ not in {*FORMAT_SWEEPS, *ORDER_MATTERS}:
            with contextlib.suppress(SkipTest):  # as check_estimator does, for optional libraries
                check(estimator)
