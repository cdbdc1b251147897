"""The exact solver on programs full of ties, and the checks that judge it."""

from dataclasses import replace
from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest

from karush.budget import Budget
from karush.exact import pivoting, quadratic, verification
from karush.program.polynomial import RationalQP
from karush.program.rational import as_fractions
from karush.records import ConePoint, Status


def rational(P, q, A, b, equations):
    return RationalQP(*map(as_fractions, (P, q)), F(0), *map(as_fractions, (A, b)), np.array(equations, bool))


def degenerate(seed):
    """Entries of −1, 0 and 1, a singular P, and most rows through one point."""
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 7), rng.integers(0, 12)
    B, A = rng.integers(-1, 2, (rng.integers(0, n + 1), n)), rng.integers(-1, 2, (m, n))
    b = A @ rng.integers(-1, 2, n) + rng.integers(-int(seed % 3 == 0), 2, m) * (rng.random(m) < 0.4)
    return rational(B.T @ B, rng.integers(-1, 2, n), A, b, rng.random(m) < 0.2)


def verified(qp, guess=None):
    found = quadratic.propose(qp, guess, Budget())
    if found.direction is not None:
        assert verification.proves_unbounded(qp, found.x, found.direction)
        return "unbounded"
    if found.x is None:
        assert verification.proves_infeasible(qp, found.z)
        return "infeasible"
    assert verification.is_optimal(qp, found.x, found.z)
    return verification.objective(qp, found.x)


@pytest.fixture
def no_floats(monkeypatch):
    return lambda: monkeypatch.setattr(quadratic, "_in_floats", lambda *_: (Status.OPTIMAL, None))


def test_the_start_and_the_pivot_rule_do_not_change_the_answer(monkeypatch, no_floats):
    programs, rng = [degenerate(seed) for seed in range(20)], np.random.default_rng(0)
    warm = list(map(verified, programs))
    assert {"infeasible", "unbounded"} < set(warm)
    misled = [verified(qp, ConePoint(rng.normal(size=len(qp.q)), rng.random(len(qp.b)))) for qp in programs]
    no_floats()
    cold = list(map(verified, programs))
    monkeypatch.setattr(pivoting, "_pivot", partial(pivoting._pivot, cycled=True))
    assert warm == misled == cold == list(map(verified, programs))


def test_beales_cycling_example_ends(no_floats):
    no_floats()
    A = np.vstack([[[0.25, -60, -0.04, 9], [0.5, -90, -0.02, 3], [0, 0, 1, 0]], -np.eye(4)])
    assert verified(rational(np.zeros((4, 4)), [-0.75, 150, -0.02, 6], A, np.eye(7)[2], [0] * 7)) == F(-1, 20)


def test_a_wide_optimal_face_is_entered_where_floats_found_it():
    n, pivots = 40, []
    A, b = np.vstack([np.ones(n), np.eye(n), -np.eye(n)]), np.r_[20, np.ones(n), np.zeros(n)]
    qp = rational(np.zeros((n, n)), np.ones(n), A, b, np.arange(2 * n + 1) == 0)
    found = quadratic.optimum(qp, Budget(progress=pivots.append))
    assert verification.is_optimal(qp, found.x, found.z) and not pivots


def test_pivoting_stops_when_time_runs_out():
    class UntilFirstPivot(Budget):
        expired = property(lambda self: bool(pivots))

    pivots, qp = [], rational(np.eye(5), np.ones(5), -np.eye(5), np.zeros(5), [0] * 5)
    with pytest.raises(pivoting.OutOfTime):
        quadratic.optimum(qp, UntilFirstPivot(progress=pivots.append), ConePoint(np.ones(5), np.zeros(5)))
    assert len(pivots) == 1


def test_each_condition_is_checked_without_a_tolerance():
    """min ½x² − 2x with x ≤ 1 and −x ≤ 0 has x = 1 and z = (1, 0)."""
    qp, hair = rational([[1]], [-2], [[1], [-1]], [1, 0], [0, 0]), F(1, 10**40)

    def optimal(x, *z, qp=qp):
        return verification.is_optimal(qp, np.array([F(x)]), np.array([F(each) for each in z]))

    assert optimal(1, 1, 0)
    assert not optimal(1, 1 + hair, 0)  # not stationary
    assert not optimal(2, 0, 0)  # not feasible
    assert not optimal(0, 0, -2)  # a negative multiplier
    assert not optimal(1 - hair, 1 + hair, 0)  # not complementary
    assert optimal(0, 0, -2, qp=replace(qp, equations=np.array([False, True])))


def test_false_rays_are_rejected():
    qp = rational([[0]], [-1], [[1], [-1]], [1, 0], [0, 0])
    for z in ([1, 1], [-1, -1], [0, 1]):
        assert not verification.proves_infeasible(qp, as_fractions(z))
    for d in ([1], [-1], [0]):
        assert not verification.proves_unbounded(qp, as_fractions([0]), as_fractions(d))


def test_semidefiniteness_is_decided_at_the_edge():
    P = as_fractions([[1, 1, 0], [1, 1, 0], [0, 0, 0]])
    assert verification.is_semidefinite(P)
    P[0, 0] -= F(1, 10**40)
    assert not verification.is_semidefinite(P)
    assert not verification.is_semidefinite(as_fractions([[0, 1], [1, 0]]))
