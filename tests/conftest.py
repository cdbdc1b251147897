import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("peers")

# The same few examples on every run and every machine, however slow.
settings.register_profile(
    "karush",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=20,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("karush")
