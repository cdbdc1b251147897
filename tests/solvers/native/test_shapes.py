"""The hand-written solver picks its method by the data's shape. Each answer is proved here afresh."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from peers import assert_logistic_optimum, assert_softmax_optimum, assert_svm_optimum, output_of
from samples import overlapping, rings, separable, sparse, three_classes
from sklearn.datasets import load_breast_cancer
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

import karush

either_way = pytest.mark.parametrize("intercept", [True, False], ids=["intercept", "origin"])


def native(model, **options):
    return karush.solve(model, solver="native", **options)


def repeated_rows():
    X, y = overlapping(4000, 4)
    return np.round(X), y


def unscaled():
    X, y = load_breast_cancer(return_X_y=True)
    return X, 2 * y - 1


SHAPES = {
    "small": lambda: overlapping(200, 5),
    "unscaled": unscaled,
    "tall dense": lambda: overlapping(20_000, 8),
    "tall with repeated rows": repeated_rows,
    "tall sparse": lambda: sparse(6000, 80, 5),
    "wide dense": lambda: overlapping(40, 3000),
    "wide dense with many rows": lambda: overlapping(450, 1100),
    "wide sparse": lambda: sparse(600, 5000, 20),
    "wide sparse with few rows": lambda: sparse(100, 5000, 20),
    "sparse, tall and wide": lambda: sparse(2000, 1200, 8),
}


@either_way
@pytest.mark.parametrize("shape", SHAPES)
def test_soft_margin(shape, intercept):
    X, y = SHAPES[shape]()
    solution = native(karush.SoftMarginSVM(X, y, intercept=intercept))
    assert_svm_optimum(solution, X, y, 1.0, intercept=intercept)


@pytest.mark.parametrize("C", [1e-4, 1e3])
@pytest.mark.parametrize("shape", ["tall with repeated rows", "tall sparse", "wide sparse"])
def test_soft_margin_with_weights_and_an_extreme_c(shape, C):
    X, y = SHAPES[shape]()
    weights = np.resize([1, 0, 0.3, 4], len(y))
    assert_svm_optimum(native(karush.SoftMarginSVM(X, y, C=C, weights=weights)), X, y, C * weights)


@either_way
@pytest.mark.parametrize("shape", ["tall", "wide dense", "wide sparse"])
def test_hard_margin(shape, intercept):
    X, y = separable(8000, 6, gap=0.01) if shape == "tall" else SHAPES[shape]()
    assert_svm_optimum(native(karush.HardMarginSVM(X, y, intercept=intercept)), X, y, intercept=intercept)


@either_way
@pytest.mark.parametrize("n", [100, 900, 2700])
@pytest.mark.parametrize("hard", [False, True], ids=["soft", "hard"])
def test_rbf_kernel(hard, n, intercept):
    X, y = rings(n, noise=0.1 if hard else 0.3)
    options = {"kernel": karush.RBF(2), "intercept": intercept}
    model = karush.HardMarginSVM(X, y, **options) if hard else karush.SoftMarginSVM(X, y, C=3, **options)
    gram = rbf_kernel(X, gamma=2)
    assert_svm_optimum(native(model), X, y, np.inf if hard else 3, intercept=intercept, gram=gram)


def test_polynomial_kernel_on_sparse_rows():
    X, y = sparse(700, 600, 10)
    solution = native(karush.SoftMarginSVM(X, y, kernel=karush.Polynomial(3, 0.5, 1)))
    assert_svm_optimum(solution, X, y, 1, gram=polynomial_kernel(X, degree=3, gamma=0.5, coef0=1))


@either_way
def test_a_memory_limit_keeps_the_gram_matrix_from_being_held(intercept):
    X, y = rings(2400, noise=0.3)
    model = karush.SoftMarginSVM(X, y, kernel=karush.RBF(2), intercept=intercept)
    native(model, memory_limit=2**24)  # so that imports and compilation are not counted
    tracemalloc.start()
    try:
        solution = native(model, memory_limit=2**24)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    gram = rbf_kernel(X, gamma=2)
    assert peak < gram.nbytes / 2
    assert_svm_optimum(solution, X, y, 1, intercept=intercept, gram=gram)


@either_way
@pytest.mark.parametrize("shape", SHAPES)
def test_penalised_logistic_regression(shape, intercept):
    X, y = SHAPES[shape]()
    solution = native(karush.LogisticRegression(X, y, C=10, intercept=intercept))
    assert_logistic_optimum(solution, X, y, 10, intercept=intercept)


@either_way
@pytest.mark.parametrize("shape", ["tall dense", "tall sparse"])
def test_unpenalised_logistic_regression(shape, intercept):
    X, y = SHAPES[shape]()
    solution = native(karush.LogisticRegression(X, y, intercept=intercept))
    assert_logistic_optimum(solution, X, y, intercept=intercept)


@pytest.mark.parametrize("shape", ["wide dense", "wide sparse"])
def test_with_more_columns_than_rows_the_likelihood_has_no_maximum(shape):
    X, y = SHAPES[shape]()
    witness = native(karush.LogisticRegression(X, y)).witness
    assert (y * (X @ witness.direction + witness.intercept)).min() > 0


@either_way
@pytest.mark.parametrize(
    ("shape", "C", "reference"),
    [("tall", None, None), ("tall", None, 0), ("tall", 1, None), ("wide", 1, 1), ("sparse", 1, None)],
)
def test_softmax(shape, C, reference, intercept):
    X, y = three_classes(*{"tall": (6000, 5), "wide": (30, 1500), "sparse": (600, 2)}[shape])
    X = sparse(600, 3000, 10)[0] if shape == "sparse" else X
    solution = native(karush.LogisticRegression(X, y, C=C, reference=reference, intercept=intercept))
    assert_softmax_optimum(solution, X, y, C, reference=reference, intercept=intercept)


def test_textbook_problems_load_no_other_optimiser_and_no_compiler():
    script = """
        import sys
        import numpy as np
        import scipy.sparse as sp
        import karush

        X = np.random.default_rng(0).normal(size=(60, 2)).round(1)
        noisy, clean = np.arange(60) % 2, X[:, 0] > 0
        for model in [
            karush.HardMarginSVM(X, clean),
            karush.HardMarginSVM(X, noisy),
            karush.SoftMarginSVM(sp.csr_array(X), noisy),
            karush.SoftMarginSVM(X, np.arange(60) % 3, kernel="rbf"),
            karush.LogisticRegression(X, clean),
            karush.LogisticRegression(X, np.arange(60) % 3, features=karush.PolarMap()),
        ]:
            solution = karush.solve(model, solver="native")
            solution.unique  # this solves linear programs too
            print(solution.status)
        foreign = {"cvxpy", "scipy.optimize", "sklearn", "clarabel", "ecos", "osqp", "scs", "numba"}
        print(sorted(foreign & set(sys.modules)))
        print(karush.cross_check(karush.SoftMarginSVM(X[:9], noisy[:9])).agree, "numba" in sys.modules)
    """
    *statuses, loaded, after_cross_check = output_of(script).splitlines()
    assert statuses == ["optimal", "not-separable", "optimal", "optimal", "no-finite-optimum", "optimal"]
    assert (loaded, after_cross_check) == ("[]", "True False")


def test_large_problems_load_no_other_optimiser():
    script = """
        import sys
        import numpy as np
        import karush

        random = np.random.default_rng(0)
        X = random.normal(size=(2600, 3))
        y = X[:, 0] + 0.3 * random.normal(size=2600) > 0
        for model in (karush.SoftMarginSVM(X, y), karush.SoftMarginSVM(X, y, kernel="rbf")):
            print(karush.solve(model).status)
        print(sorted({"cvxpy", "scipy.optimize", "sklearn"} & set(sys.modules)))
    """
    assert output_of(script).split() == ["optimal", "optimal", "[]"]


@pytest.mark.parametrize(("n", "d"), [(300, 650), (450, 2100)])
def test_wide_data_with_one_huge_column_is_certified(n, d):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(n, d)), random.choice([-1.0, 1.0], n)
    X[:, 0] *= 1e8
    solution = native(karush.SoftMarginSVM(X, y))
    assert solution.status == "optimal"
    assert (y * (X @ solution.w + solution.b))[solution.support] == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(
    ("kind", "classes"),
    [(karush.SoftMarginSVM, 2), (karush.LogisticRegression, 2), (karush.LogisticRegression, 3)],
)
def test_empty_columns_get_zero_weights_and_change_nothing_else(kind, classes):
    random = np.random.default_rng(0)
    X, y, used = random.normal(size=(12, 3)), np.arange(12) % classes, [7, 5_000, 399_999]
    wide = sp.csr_array((X.ravel(), np.tile(used, 12), np.arange(13) * 3), shape=(12, 400_000))
    narrow, found = (karush.solve(kind(rows, y, C=1)) for rows in (X, wide))
    assert (found.status, found.solver) == ("optimal", "native")
    assert found.w[..., used] == pytest.approx(narrow.w, abs=1e-9)
    assert np.count_nonzero(found.w) == np.count_nonzero(narrow.w)
