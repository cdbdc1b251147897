import numpy as np
import pytest

from karush.data import vector_maths

RANDOM = np.random.default_rng(0)
TWO_UNITS = 2 * np.finfo(float).eps


def test_exp_agrees_with_numpy_to_the_last_digits():
    x = np.r_[RANDOM.uniform(-708, 709, 10_000), RANDOM.normal(size=10_000), 0.0]
    found = x.copy()
    vector_maths.exp_in_place(found)
    np.testing.assert_allclose(found, np.exp(x), rtol=TWO_UNITS)


def test_exp_of_a_very_negative_number_is_zero():
    x = np.array([-709.0, -1e4, -1e300, -np.inf] * 8)
    vector_maths.exp_in_place(x)
    assert not x.any()


def test_single_precision_exp_is_good_to_its_precision_of_one():
    x = RANDOM.uniform(-100, 0, 10_000).astype(np.float32)
    found = x.copy()
    vector_maths.exp_in_place(found)
    np.testing.assert_allclose(found, np.exp(x.astype(float)), rtol=0, atol=2 * np.finfo(np.float32).eps)


@pytest.mark.parametrize(
    ("ours", "numpys"), [(vector_maths.log_sum, np.log), (vector_maths.log1p_sum, np.log1p)]
)
def test_logarithms_agree_with_numpy_to_the_last_digits(ours, numpys):
    x = np.r_[np.exp(RANDOM.uniform(-700, 700, 1000)), RANDOM.uniform(0.5, 2, 1000)]
    found = [ours(np.ones(1), x[k : k + 1]) for k in range(len(x))]
    np.testing.assert_allclose(found, numpys(x), rtol=TWO_UNITS)


def test_log1p_keeps_its_digits_just_below_zero():
    x = -np.exp(RANDOM.uniform(-40, -0.01, 1000))
    found = [vector_maths.log1p_sum(np.ones(1), x[k : k + 1]) for k in range(len(x))]
    np.testing.assert_allclose(found, np.log1p(x), rtol=TWO_UNITS)
