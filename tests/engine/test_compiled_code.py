"""Inline functions and vector instructions."""

import re

import numba
import numpy as np
import pytest

from streamlearn._core.losses import Loss
from streamlearn._core.maps.points import Points
from streamlearn._jit import compiler


def test_the_logistic_loss_is_accurate_over_its_whole_range():
    loss, slope = Loss.named("logistic", classifies=True), np.zeros(1)
    for margin in np.r_[np.linspace(-700, 700, 2001), np.linspace(-3, 3, 1001), 1e-300]:
        value = loss.evaluate(1, np.zeros(0), np.array([margin]), slope)
        assert value == pytest.approx(np.logaddexp(0, -margin), rel=2e-12, abs=0)
        assert slope[0] == pytest.approx(-1 / (1 + np.exp(margin)), rel=2e-12, abs=0)
    assert loss.evaluate(1, np.zeros(0), np.array([-1e60]), slope) == 1e60


def test_distances_are_measured_with_vector_instructions():
    routine = numba.njit(Points.measure_tiles.py_func, **compiler._FLAGS)
    routine.compile((Points(1.0).numba_type, numba.int64, numba.int64, numba.int64))
    packed_subtraction = r"subps|fsub\s+v\d+\.4s|fsub\.4s"  # x86 and Arm
    assert re.search(packed_subtraction, routine.inspect_asm(routine.signatures[0]))
