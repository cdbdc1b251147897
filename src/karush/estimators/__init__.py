"""scikit-learn estimators. Each `fit` is a `karush.solve`, and keeps its certificate in `solution_`."""

from karush.estimators.base import NoOptimumError
from karush.estimators.logistic import LogisticClassifier
from karush.estimators.svm import SVMClassifier

__all__ = ["LogisticClassifier", "NoOptimumError", "SVMClassifier"]
