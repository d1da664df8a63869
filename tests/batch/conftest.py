import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="package")
def _one_blas_thread():
    """On matrices this small, threads only wait for each other."""
    with threadpool_limits(1):
        yield
