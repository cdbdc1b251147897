"""Swapping SVC or LogisticRegression for an estimator gives the same attributes and predictions."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import karush
from karush.data.rows import dense
from karush.estimators import LogisticClassifier, SVMClassifier

WORDS = np.array(["ant", "bee", "cat", "dog"])
random = np.random.default_rng(0)
X, NEW = (random.normal(size=(n, 4)) * (random.random((n, 4)) < 0.9) for n in (48, 200))
COUNTS = random.integers(1, 4, 48)
NOISE = random.normal(size=(48, 4))
SINGLE_PRECISION = 3e-5  # LIBSVM keeps its kernel values in float32


def labels(classes):
    return WORDS[np.argmax((X + 1.5 * NOISE)[:, :classes], axis=1)]


def assert_same_svm(ours, theirs, new):
    for name in ("classes_", "support_", "n_support_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    for name in ("dual_coef_", "intercept_", "support_vectors_", "class_weight_", "coef_"):
        found, wanted = getattr(ours, name, 0.0), getattr(theirs, name, 0.0)
        assert sp.issparse(found) == sp.issparse(wanted)
        assert_allclose(dense(found), dense(wanted), atol=SINGLE_PRECISION, strict=True)
    for settings in (
        {"decision_function_shape": "ovo"},
        {"decision_function_shape": "ovr"},
        {"break_ties": True},
    ):
        ours.set_params(**settings), theirs.set_params(**settings)
        assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=SINGLE_PRECISION)
        assert_array_equal(ours.predict(new), theirs.predict(new))


SVMS = {
    "defaults": ({}, None),
    "linear": ({"kernel": "linear"}, None),
    "poly": ({"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto"}, None),
    "balanced": ({"class_weight": "balanced", "C": 3}, None),
    "weighted": ({"gamma": 0.3, "class_weight": {"bee": 2.5}}, COUNTS / 2),
}


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("case", SVMS)
def test_the_svm_is_svc(case, classes, kind):
    (settings, weights), y = SVMS[case], labels(classes)
    ours, theirs = (
        svm.fit(kind(X), y, weights) for svm in (SVMClassifier(**settings), SVC(tol=1e-12, **settings))
    )
    assert ours.solution_.status == "optimal"
    assert_same_svm(ours, theirs, kind(NEW))


@pytest.mark.parametrize(
    ("kernel", "rows", "new"),
    [("precomputed", X @ X.T, NEW @ X.T), (lambda A, B: A @ B.T, X, NEW)],
    ids=["precomputed", "function"],
)
def test_so_it_is_with_a_kernel_of_ones_own(kernel, rows, new):
    ours, theirs = (
        svm.fit(rows, labels(3)) for svm in (SVMClassifier(kernel=kernel), SVC(kernel=kernel, tol=1e-12))
    )
    assert_same_svm(ours, theirs, new)


def test_an_infinite_c_is_the_hard_margin_however_thin():
    fitted = SVMClassifier(kernel="linear", C=np.inf).fit([[0], [1e-6], [1], [2]], [0, 1, 1, 0], [1, 5, 1, 0])
    assert isinstance(fitted.solution_.model, karush.HardMarginSVM)
    assert_allclose([fitted.coef_[0, 0], fitted.intercept_[0]], [2e6, -1])
    assert_allclose(fitted.dual_coef_, [[-2e12, 2e12]])


@pytest.mark.parametrize("solver", ["native", "clarabel"])
def test_without_an_intercept_it_is_the_model_through_the_origin(solver):
    fitted = SVMClassifier(kernel="linear", fit_intercept=False, solver=solver).fit(X, labels(2))
    solution = karush.solve(karush.SoftMarginSVM(X, labels(2), intercept=False), solver="native")
    assert fitted.solution_.solver == solver
    assert_allclose(fitted.coef_, [solution.w])
    assert_array_equal(fitted.intercept_, [0.0])


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("settings", "weights"),
    [({}, None), ({"C": np.inf}, None), ({"fit_intercept": False, "class_weight": {"ant": 3}}, COUNTS)],
    ids=["defaults", "unpenalised", "weighted"],
)
@pytest.mark.filterwarnings("ignore:Setting penalty=None")
def test_the_logistic_classifier_is_logistic_regression(settings, weights, classes, kind):
    both = LogisticClassifier(**settings), LogisticRegression(solver="newton-cg", tol=1e-12, **settings)
    ours, theirs = (each.fit(kind(X), labels(classes), weights) for each in both)
    for name in ("coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, strict=True)
    for name in ("decision_function", "predict_proba", "predict_log_proba"):
        assert_allclose(getattr(ours, name)(kind(NEW)), getattr(theirs, name)(kind(NEW)), atol=1e-6)
    assert_array_equal(ours.predict(NEW), theirs.predict(NEW))


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("estimator", [SVMClassifier, LogisticClassifier])
def test_a_weight_is_a_count_of_rows_even_for_a_whole_class(estimator, kind):
    y, unfitted = labels(4), estimator(class_weight="balanced")
    counts = (COUNTS - 1) * (y != "bee")
    weighted = clone(unfitted).fit(kind(X), y, counts)
    repeated = clone(unfitted).fit(kind(X.repeat(counts, axis=0)), y.repeat(counts))
    assert list(weighted.classes_) == ["ant", "cat", "dog"]
    assert_allclose(weighted.class_weight_, repeated.class_weight_)
    assert_allclose(weighted.decision_function(NEW), repeated.decision_function(NEW), atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_rows_keep_their_numbers_beside_those_of_weight_zero(classes):
    y, kept = labels(classes), np.flatnonzero(COUNTS - 1)
    fitted = SVMClassifier(kernel="precomputed").fit(X @ X.T, y, COUNTS > 1)
    alone = SVMClassifier(kernel="linear").fit(X[kept], y[kept])
    assert_array_equal(fitted.support_, kept[alone.support_])
    assert_array_equal(fitted.solution_.support, np.sort(fitted.support_))
    assert_allclose(fitted.decision_function(NEW @ X.T), alone.decision_function(NEW), atol=1e-9)
