import dask
import pytest

WORKING_ROWS = 800


@pytest.fixture
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def working_rows(monkeypatch):
    """How many narrow rows the client may now hold. That makes some thousands of rows large data."""
    monkeypatch.setattr("karush.data.shards.rows.WORKING_ENTRIES", 16 * WORKING_ROWS)
    return WORKING_ROWS
