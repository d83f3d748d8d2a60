import pytest

from support.field import Field, arithmetics


@pytest.fixture(scope="session", params=arithmetics(), ids="-".join)
def arithmetic(request):
    """(target, field), for every field arithmetic in the catalogue."""
    return request.param


@pytest.fixture(scope="session")
def field(arithmetic):
    return Field(*arithmetic)
