import pytest

from streamlearn._runs.cluster.clients import local_client


@pytest.fixture(scope="package")
def client():
    """Two real worker processes."""
    with local_client(2) as client:
        yield client
