"""Have an answer judged: one worked out on paper, or one from another library."""

from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import karush

model = karush.HardMarginSVM([[1, 1], [3, 3], [4, 3]], [-1, 1, 1])

answers = {
    "A line that separates": {"w": [1, 0], "b": -2},
    "The right direction, the wrong intercept": {"w": [0.5, 0.5], "b": -2.5},
    "Multipliers from another convention": {"alpha": [0.5, 0.5, 0]},
    "The solution": {"w": [0.5, 0.5], "b": -2, "alpha": [0.25, 0.25, 0]},
}
for title, answer in answers.items():
    verdict = karush.check(model, **answer)
    print(f"{title}: {'optimal' if verdict.optimal else 'not optimal'}, margin {verdict.margin:.3f}")
    for condition in verdict.failures:
        place = "" if condition.row is None else f" at row {condition.row}"
        print(f"  {condition.formula} fails{place}")
    for note in verdict.notes:
        print(f"  {note}")

# scikit-learn stops at a tolerance. How far from the optimum is that?
X, y = load_breast_cancer(return_X_y=True)
X = scale(X)
theirs = SVC(kernel="linear", C=1).fit(X, y)
verdict = karush.check(karush.SoftMarginSVM(X, y, C=1), w=theirs.coef_[0], b=theirs.intercept_[0])
print(f"\nSVC reaches {verdict.objective:.4f}, and the optimum is {verdict.optimum:.4f}.")
print(f"Its w is {verdict.distance:.0e} from the optimal one.")
