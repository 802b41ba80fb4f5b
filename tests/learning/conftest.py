import pytest


@pytest.fixture(autouse=True)
def limit_threads():
    """Use one BLAS thread, since the matrices are too small to benefit from more."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield
