"""The limit on BLAS's threads, which all of a process's threads share."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.linalg  # noqa: F401 (so that its BLAS is counted from the start)
from threadpoolctl import threadpool_info, threadpool_limits

from streamlearn._blas import single_threaded


def counts():
    return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def _two_threads():
    """Set by a thread that ends: until then, threadpoolctl ignores the limits of any other."""
    with ThreadPoolExecutor(1) as pool:
        limits = pool.submit(threadpool_limits, 2, "blas").result()
    yield
    with limits:  # puts the old numbers back, and lets other threads set theirs
        pass


def test_callers_in_several_threads_all_have_the_limit_and_leave_none():
    @single_threaded
    def linger(seconds):
        time.sleep(seconds)
        return counts()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(linger, [0.01, 0.03, 0.02] * 3)) == [{1}] * 9
    assert counts() == {2}


def test_an_exception_lifts_it():
    with pytest.raises(ZeroDivisionError):
        single_threaded(divmod)(1, 0)
    assert counts() == {2}


def test_another_librarys_limit_that_ends_meanwhile_is_not_brought_back():
    theirs = threadpool_limits(1, user_api="blas")
    single_threaded(theirs.restore_original_limits)()
    assert counts() == {2}
