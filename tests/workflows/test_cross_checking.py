"""`cross_check` agrees on right forms, and can fail: a wrongly declared one makes it disagree."""

import cvxpy as cp
import numpy as np
import pytest
from peers import exactly, roughly
from samples import FIVE_ON_A_LINE, HAS_ECOS, THREE_POINTS, XOR, overlapping, rings, separable, three_classes

import karush
from karush.solvers import cvxpy_adapter
from karush.solvers.cvxpy_adapter import Outcome
from karush.workflows import cross_checking


@pytest.fixture
def two_solvers(monkeypatch):
    """Which solvers run is not the point of the test, and fewer are quicker."""
    monkeypatch.setattr(cross_checking, "installed_solvers", lambda: ("clarabel", "scs"))


@pytest.mark.isolated
def test_every_form_goes_to_every_solver_and_all_reach_one_objective():
    result = karush.cross_check(karush.HardMarginSVM(*THREE_POINTS), form="canonical")
    assert (result.agree, result.conflicts) == (True, ())
    solvers = ["clarabel", "osqp", "scs"] + ["ecos"] * HAS_ECOS
    expected = {(form, solver) for form in result.solution.model.forms for solver in solvers}
    routes = {(route.form, route.solver): route for route in result.routes}
    for key in expected - {("max-min", "osqp")} | {(None, "native")}:
        assert (routes[key].status, routes[key].objective) == ("optimal", roughly(0.25))
        assert routes[key].gap < 1e-4 and routes[key].seconds > 0
    assert "osqp (max-min)" in " ".join(result.skipped)
    assert result.solution.multipliers["margin"] == exactly([0.5, 0.5, 0])
    assert len(result.table()) == len(result.routes)


RIGHT = {
    "weights": lambda: karush.SoftMarginSVM(*overlapping(), C=5, weights=np.resize([1, 0, 3], 40)),
    "origin": lambda: karush.SoftMarginSVM(*overlapping(), intercept=False),
    "kernel": lambda: karush.HardMarginSVM(*rings(16), kernel="rbf"),
    "interval of b": lambda: karush.SoftMarginSVM([[1], [3]], [0, 1], C=0.1),
    "many alphas": lambda: karush.HardMarginSVM([[-1, 0], [-1, 1], [1, 0], [1, 1]], [0, 0, 1, 1]),
    "w is zero": lambda: karush.SoftMarginSVM(*XOR),
    "one-vs-one": lambda: karush.SoftMarginSVM(*three_classes(15)),
    "logistic": lambda: karush.LogisticRegression(*overlapping(), C=2),
    "collinear": lambda: karush.LogisticRegression(overlapping()[0][:, [0, 1, 1]], overlapping()[1]),
    "softmax": lambda: karush.LogisticRegression(*three_classes(24)),
    "not-separable": lambda: karush.HardMarginSVM(*XOR),
    "no-finite-optimum": lambda: karush.LogisticRegression(*separable(10)),
}


@pytest.mark.usefixtures("two_solvers")
@pytest.mark.parametrize("name", RIGHT)
def test_right_forms_agree_also_where_the_optimum_is_not_unique_or_absent(name):
    result = karush.cross_check(RIGHT[name]())
    assert (result.agree, result.conflicts) == (True, ())
    assert result.solution.status == (name if name.startswith("no") else "optimal")


def declared(*, factor=0.5, upper=1.0, sign=1, balance=True):
    class Declared(karush.SoftMarginSVM):
        def dual(self):
            alpha = cp.Variable(len(self.y), name="alpha")
            constraints = {"lower": alpha >= 0}
            if balance:
                constraints["balance"] = sign * self.y @ alpha == 0
            if upper:
                constraints["upper"] = alpha <= upper * self.C
            objective = cp.sum(alpha) - factor * cp.sum_squares(self.X.T @ cp.multiply(self.y, alpha))
            return karush.Program(cp.Maximize(objective), constraints)

    return Declared


@pytest.mark.usefixtures("two_solvers")
def test_a_dual_declared_afresh_and_rightly_agrees():
    assert karush.cross_check(declared()(*FIVE_ON_A_LINE, C=0.5)).agree is True


@pytest.mark.usefixtures("two_solvers")
@pytest.mark.parametrize(
    "mistake",
    [
        {"upper": None},
        {"upper": 0.5},
        {"upper": 0.999},
        {"upper": 1.001},
        {"factor": 1},
        {"factor": 0.5005},
        {"sign": -1},
        {"balance": False},
    ],
    ids=str,
)
def test_a_wrongly_declared_dual_makes_it_disagree(mistake):
    result = karush.cross_check(declared(**mistake)(*FIVE_ON_A_LINE, C=0.5))
    assert result.agree is False
    assert all("dual form" in conflict for conflict in result.conflicts)
    assert (result.solution.status, result.solution.objective) == ("optimal", exactly(1.375))


@pytest.mark.usefixtures("two_solvers")
def test_a_wrong_dual_shows_in_one_vs_one_with_its_pair():
    result = karush.cross_check(declared(factor=1)(*three_classes(15)))
    assert result.agree is False
    assert result.conflicts[0].startswith("0 against 1")


@pytest.mark.usefixtures("two_solvers")
def test_a_logistic_dual_that_lacks_its_equality_makes_it_disagree():
    class Unbalanced(karush.LogisticRegression):
        def dual(self):
            return karush.Program(super().dual().objective)

    assert karush.cross_check(Unbalanced(*overlapping(), C=1)).agree is False


@pytest.mark.usefixtures("two_solvers")
def test_a_wrong_form_shows_on_data_that_is_not_separable():
    class AlwaysFeasible(karush.HardMarginSVM):
        def primal(self):
            w, b = self.variables()
            margin = cp.multiply(self.y, self.X @ w + b) >= -1
            return karush.Program(cp.Minimize(cp.sum_squares(w) / 2), {"margin": margin})

    result = karush.cross_check(AlwaysFeasible(*XOR))
    confirming = [
        route for route in result.routes if route.form == "primal" and route.status == "not-separable"
    ]
    assert result.agree is False or not confirming


def test_a_failed_route_is_no_contradiction_and_one_route_is_no_agreement(monkeypatch):
    model, honest = karush.SoftMarginSVM(*FIVE_ON_A_LINE), cvxpy_adapter.run
    working = ["clarabel"]

    def run(program, solver, *rest):
        return honest(program, solver, *rest) if solver in working else Outcome("infeasible")

    monkeypatch.setattr(cvxpy_adapter, "run", run)
    result = karush.cross_check(model)
    assert result.agree is True
    assert {route.status for route in result.routes if route.solver == "scs"} == {"uncertified"}
    working.clear()
    result = karush.cross_check(model)
    assert (result.agree, result.solution.status) == (None, "optimal")


def test_routes_that_are_impractical_at_this_size_are_left_out_and_named():
    result = karush.cross_check(karush.LogisticRegression(*overlapping(60_000)))
    assert ([route.solver for route in result.routes], result.agree) == (["native"], None)
    assert "60,000 rows" in result.skipped[0]
