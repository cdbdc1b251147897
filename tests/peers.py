"""Independent answers: plain arithmetic, plain CVXPY and SciPy. Nothing here imports karush."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import entr, expit, logsumexp, softmax


def exactly(expected):
    """Equal to the digits that polishing promises."""
    return pytest.approx(np.asarray(expected, dtype=float)[()], rel=1e-9, abs=1e-10)


def roughly(expected):
    """Equal to the digits that an unpolished peer gives."""
    return pytest.approx(np.asarray(expected, dtype=float)[()], rel=1e-4, abs=1e-4)


def svm_by_cvxpy(X, y, costs=None, intercept=True):
    """The objective, w, b and α. No `costs` is a hard margin."""
    import cvxpy as cp

    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    margin = cp.multiply(y, X @ w + b * intercept) >= 1 - (0 if costs is None else xi)
    loss = 0 if costs is None else cp.sum(cp.multiply(costs, xi))
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss), [margin])
    problem.solve(solver="CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)
    return problem.value, w.value, b.value * intercept, margin.dual_value


def is_separable(X, y, intercept=True):
    A = y[:, None] * np.column_stack([X, np.full(len(y), float(intercept))])
    return linprog(np.zeros(A.shape[1]), A_ub=-A, b_ub=-np.ones(len(y)), bounds=(None, None)).status == 0


def alpha_ranges_by_linprog(X, y, C, w, objective, intercept=True):
    """The optimal α are the feasible ones that give this w and Σα = objective + ½‖w‖²."""
    A = np.vstack([X.T * y, y * intercept, np.ones(len(y))])
    b = np.r_[w, 0, objective + w @ w / 2]
    ends = [[linprog(s * e, A_eq=A, b_eq=b, bounds=(0, C)).fun * s for s in (1, -1)] for e in np.eye(len(y))]
    return np.array(ends)


def intercept_range_by_scan(X, y, C, w):
    """The hinge loss is piecewise linear in b, so its minimisers lie between two kinks."""
    kinks = y - X @ w
    losses = np.array([np.sum(C * np.maximum(1 - y * (X @ w + b), 0)) for b in kinks])
    best = kinks[losses <= losses.min() + 1e-10]
    return best.min(), best.max()


def assert_svm_optimum(solution, X, y, costs=np.inf, *, intercept=True, gram=None):
    """Proves optimality by weak duality, and checks that α is exactly on its bounds off the margin."""
    assert solution.status == "optimal", solution.attempts
    alpha, beta = solution.alpha, solution.alpha * y
    if gram is None:
        v, scores, norm = X.T @ beta, X @ solution.w, solution.w @ solution.w
        dual = alpha.sum() - v @ v / 2
    else:
        scores = gram @ beta
        norm = beta @ scores
        dual = alpha.sum() - norm / 2
    margins = y * (scores + solution.b)
    assert (alpha >= 0).all() and (alpha <= costs).all()
    assert abs(beta.sum()) <= 1e-11 * alpha.sum() if intercept else solution.b == 0
    if np.isinf(costs).any():
        assert margins.min() >= 1 - 1e-9
        primal = norm / 2
    else:
        primal = norm / 2 + np.sum(costs * np.maximum(1 - margins, 0))
    assert dual == pytest.approx(primal, rel=1e-9)
    assert solution.objective == pytest.approx(primal, rel=1e-9)
    assert not alpha[margins > 1 + 1e-8].any()
    assert (alpha == costs)[margins < 1 - 1e-8].all()
    assert list(solution.support) == list(np.flatnonzero(alpha))


def assert_logistic_optimum(solution, X, y, C=None, *, weights=1.0, intercept=True):
    """The loss is smooth and convex, so a zero gradient proves optimality."""
    assert solution.status == "optimal", solution.attempts
    costs, w = (C or 1.0) * weights, solution.w
    margins = y * (X @ w + solution.b)
    alpha = costs * expit(-margins)
    assert abs(X.T @ (alpha * y) - w * bool(C)).max() <= 1e-9 * alpha.sum() * abs(X).max()
    assert abs(alpha @ y) <= 1e-9 * alpha.sum() if intercept else solution.b == 0
    assert solution.alpha == exactly(alpha)
    assert solution.objective == exactly(np.sum(costs * np.logaddexp(0, -margins)) + bool(C) * w @ w / 2)


def assert_softmax_optimum(solution, X, y, C=None, *, reference=None, intercept=True):
    """`y` holds the class positions 0, 1, …"""
    assert solution.status == "optimal", solution.attempts
    W, cost = solution.w, C or 1.0
    scores = X @ W.T + solution.b
    pull = cost * (np.eye(len(W))[y] - softmax(scores, axis=1))
    free = np.arange(len(W)) != reference
    assert abs((X.T @ pull).T - W * bool(C))[free].max() <= 1e-9 * abs(pull).sum() * abs(X).max()
    assert abs(pull.sum(axis=0)).max() <= 1e-9 * abs(pull).sum() if intercept else not solution.b.any()
    assert not W[~free].any() and not solution.b[~free].any()
    loss = np.sum(logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])
    assert solution.objective == exactly(cost * loss + bool(C) * np.sum(W**2) / 2)


def entropy(p):
    return entr(p) + entr(1 - p)


def output_of(script):
    """What a script prints in a fresh interpreter."""
    command = [sys.executable, "-X", "utf8", "-c", textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout
