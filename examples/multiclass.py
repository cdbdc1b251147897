"""Three species of iris (Anderson's measurements), by one-vs-one SVMs and by softmax regression."""

import numpy as np
from sklearn.datasets import load_iris

import karush

iris = load_iris(as_frame=True)
X, species = iris.data, iris.target_names[iris.target]

print("Hard margin")
for pair in karush.solve(karush.HardMarginSVM(X, species)).pairs:
    detail = f"margin {pair.margin:.3f}" if pair.witness is None else f"rows {pair.witness.rows} conflict"
    print(f"  {' against '.join(pair.classes)}: {pair.status}, {detail}")

svm = karush.solve(karush.SoftMarginSVM(X, species, C=1))
errors = np.sum(svm.predict(X) != species)
print(f"Soft margin: {len(svm.support)} support vectors, and the vote gets {errors} of {len(X)} rows wrong")

# Setosa can be split off, so with no penalty its coefficients grow for ever.
unpenalised = karush.solve(karush.LogisticRegression(X, species))
print(f"\nSoftmax with no penalty: {unpenalised.status}, {len(unpenalised.separated_rows)} rows separated")

# With a penalty, fixing one class's scores at zero is a different problem.
print("Probabilities of", ", ".join(svm.classes), "for row 70, with C = 1:")
for reference in (None, "virginica"):
    softmax = karush.solve(karush.LogisticRegression(X, species, C=1, reference=reference))
    print(f"  reference {reference}: {softmax.predict_proba(X[70:71])[0].round(3)}")
