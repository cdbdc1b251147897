"""Small programs of every kind, by name. Each has an optimum and a strictly feasible point."""

import cvxpy as cp
import numpy as np

from karush import Program

_random = np.random.default_rng(0)
A, b, c = _random.normal(size=(8, 4)), _random.normal(size=8), _random.uniform(1, 2, 4)
S = A.T @ A
x, t = cp.Variable(4, name="x"), cp.Variable(name="t")
X = cp.Variable((4, 4), name="X", PSD=True)
W = cp.Variable((2, 3), name="W", nonneg=True)
Min, Max = cp.Minimize, cp.Maximize

QUADRATIC = {
    "linear": Program(Max(c @ x), {"stock": abs(A) @ x <= 1 + abs(b), "positive": x >= 0}),
    "least_squares": Program(Min(cp.sum_squares(A @ x - b)), {"positive": x >= 0}),
    "exact_fit": Program(Min(cp.sum_squares(A @ x - A @ c))),
    "quad_form": Program(
        Min(cp.quad_form(x, S) + c @ x + 3),
        {"sum": cp.sum(x) == 1, "cap": x <= np.array([0.3, np.inf, 1e20, 0.4])},
    ),
    "singular": Program(Min(cp.quad_form(x, A[:2].T @ A[:2]) + c @ x), {"low": x >= -1, "high": x <= 1}),
    "transport": Program(
        Min(cp.sum(cp.multiply(abs(A[:2, :3]), W))),
        {"supply": cp.sum(W, axis=1) <= 4, "demand": cp.sum(W, axis=0) == 2},
    ),
}
SMOOTH = {
    "ellipsoid": Program(Min(c @ x), {"inside": cp.quad_form(x, S) <= 2}),
    "water": Program(Max(cp.sum(cp.log(c * c + x))), {"positive": x >= 0, "power": cp.sum(x) == 1}),
    "entropy": Program(Max(cp.sum(cp.entr(x))), {"sum": cp.sum(x) == 1, "mean": np.arange(4) @ x == 0.4}),
    "power_cone": Program(Max(cp.geo_mean(x, approx=False)), {"budget": c @ x <= 1}),
}
KINKED = {
    "lasso": Program(Min(cp.sum_squares(A @ x - b) / 2 + cp.norm1(x))),
    "norm_at_apex": Program(Min(cp.norm(A @ x - A @ c))),
    "ball": Program(Max(c @ x), {"ball": cp.norm(x) <= 2}),
    "edge_of_domain": Program(Min(cp.sum(cp.power(x, 3)) + np.array([1, -1, 1, -2]) @ x)),
}
CONES = {
    "second_order": Program(Min(t + c @ x / 10), {"cone": cp.SOC(t, A @ x - b)}),
    "exponential": Program(Min(cp.sum(x)), {"cone": cp.ExpCone(c, np.ones(4), x)}),
    "max_cut": Program(Max(cp.trace(S @ X)), {"unit": cp.diag(X) == 1}),
    "matrix_inequality": Program(Min(t), {"above": t * np.eye(4) >> S}),
}
ALL = QUADRATIC | SMOOTH | KINKED | CONES
