"""Reading programs in fractions."""

from fractions import Fraction as F

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from karush import InputError, Program
from karush.program.polynomial import rational_form
from karush.program.rational import RationalConstant, as_fraction, as_fractions

X, x, t = cp.Variable((2, 3), name="X"), cp.Variable(3, name="x"), cp.Variable(name="t")
M = np.array([[0.1, 2, -3], [4, 0, 0.5]])
S = M.T @ M + np.eye(3)

AFFINE = {
    "slices": X[1, ::-1] + x[[2, 0, 0]] - X[:, 1:][0, 1],
    "mask": X[M > 0],
    "sums": cp.sum(X, axis=0) + cp.sum(X) + cp.mean(x),
    "kept axis": cp.sum(X, axis=1, keepdims=True) + X,
    "matmul": M.T @ X @ S + t,
    "from the right": x @ M.T,
    "sparse": sp.csr_array(M) @ x + cp.sum(cp.multiply(sp.csr_array(M), X), axis=1),
    "division": X / (M + 7) + x / 3,
    "reshapes": cp.reshape(X, (3, 2), order="C") + 2 * cp.reshape(X, (3, 2), order="F") + 5 * X.T,
    "stacks": cp.vstack([X, x, cp.hstack([t, 1, x[0]])]),
    "concatenate": cp.concatenate([X, M], axis=1),
    "diagonals": cp.diag(x) + cp.diag(cp.diag(M.T @ X, 1), -1) + cp.trace(cp.diag(x)),
    "triangle": cp.upper_tri(M.T @ X),
    "running": cp.cumsum(X, axis=1)[:, 1:] + cp.diff(X, axis=1),
    "kron": cp.kron(M, X),
    "convolve": cp.convolve(M[0], x),
    "outer": cp.outer(x, M[0]) + cp.vdot(M, X),
    "constants": cp.Constant(M) @ S @ x * cp.abs(-2) + cp.power(2, 3) * cp.Parameter(value=0.3),
}
QUADRATIC = {
    "least squares": cp.sum_squares(M @ x - 1) / 3 + t,
    "by axis": cp.sum_squares(X - M, axis=0) @ np.arange(3),
    "squares": cp.sum(cp.square(X + t)) + cp.sum(x**2) + t**1,
    "over a constant": cp.quad_over_lin(x - 1, 7),
    "quad_form": cp.quad_form(x + 1, cp.psd_wrap(S)) + x @ S @ x,
    "squared norm": cp.norm(x - t) ** 2,
}


def at_random(program):
    rng = np.random.default_rng(0)
    for variable in program.variables.values():
        variable.value = rng.normal(size=variable.shape)
    return np.concatenate([np.ravel(v.value, order="F") for v in program.variables.values()])


@pytest.mark.parametrize(
    ("value", "meant"),
    [
        (0.1, F(1, 10)),
        (1 / 3, F(1, 3)),
        (-22 / 7, F(-22, 7)),
        (1e-30, F(1, 10**30)),
        (0.333333333333333, F(333333333333333, 10**15)),
        (0.1 + 0.2, F(30000000000000004, 10**17)),
        (1234567.8901234567, F(12345678901234567, 10**10)),
    ],
    ids=str,
)
def test_a_float_means_what_was_typed(value, meant):
    assert as_fraction(value) == meant


def test_every_fraction_rounds_to_its_float():
    values = np.random.default_rng(0).normal(size=200) * np.logspace(-320, 300, 200)
    assert (as_fractions(values).astype(float) == values).all()


@pytest.mark.parametrize("name", AFFINE)
def test_rows_are_the_constraint_as_cvxpy_evaluates_it(name):
    program = Program(cp.Minimize(0), {"c": AFFINE[name] <= 1})
    form, point = rational_form(program), at_random(program)
    expected = np.ravel(AFFINE[name].value, order="F") - 1
    np.testing.assert_allclose((form.A @ point - form.b).astype(float), expected, atol=1e-12)


@pytest.mark.parametrize("name", QUADRATIC)
def test_a_maximised_quadratic_is_negated(name):
    program = Program(cp.Maximize(-QUADRATIC[name]))
    form, point = rational_form(program), at_random(program)
    assert point @ form.P @ point / 2 + form.q @ point + form.r == pytest.approx(QUADRATIC[name].value)


def test_nothing_is_rounded_on_the_way():
    tiny = RationalConstant(F(1, 3**50))
    form = rational_form(Program(cp.Minimize(cp.square(0.1 * t + 0.2 * t)), {"c": t / 7 + tiny == 1}))
    assert (form.P[0, 0], form.A[0, 0], form.b[0]) == (F(18, 100), F(1, 7), 1 - F(1, 3**50))
    assert form.equations.all()


def test_an_infinite_bound_never_binds():
    form = rational_form(Program(cp.Minimize(cp.sum(x)), {"c": x <= [1, np.inf, 2]}))
    assert form.infinite.tolist() == [False, True, False]
    assert not form.A[1].any() and form.b[1] > 0


@pytest.mark.parametrize(
    ("objective", "constraint", "words"),
    [
        (cp.exp(t), t >= 0, r"exp\(t\)"),
        (t * cp.log(2), t >= 0, r"log\(2.*rational"),
        (cp.norm(x), t >= 0, "is neither"),
        (t**4, t >= 0, "is neither"),
        (t, cp.square(t) <= 1, "'c'.*not linear"),
        (cp.maximum(t**2, 1), t >= 0, "piecewise quadratic"),
        (t, cp.SOC(t, x), "'c'.*SOC"),
        (t, cp.Variable(501) >= t, "502 variables"),
    ],
    ids=["exp", "log 2", "norm", "quartic", "ball", "max of square", "cone", "size"],
)
def test_anything_else_is_refused_by_name(objective, constraint, words):
    with pytest.raises(InputError, match=words):
        rational_form(Program(cp.Minimize(objective), {"c": constraint}))
