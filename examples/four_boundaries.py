"""Four linear classifiers on the same rows. It writes four_boundaries.png into the current folder."""

import numpy as np
from matplotlib.figure import Figure

import karush
from karush.classic import LDA

y = np.repeat([-1, 1], 20)
X = np.random.default_rng(4).normal(size=(40, 2)) @ [[1, 0.5], [0, 0.7]] + np.outer(y, [1.4, -0.7])

lda = LDA().fit(X, y)
solutions = {
    "perceptron": karush.solve(karush.HardMarginSVM(X, y), solver="perceptron"),
    "logistic, C = 1": karush.solve(karush.LogisticRegression(X, y, C=1)),  # separable rows need a penalty
    "SVM": karush.solve(karush.HardMarginSVM(X, y)),
}
lines = {"LDA": (lda.coef_[0], lda.intercept_[0])} | {name: (s.w, s.b) for name, s in solutions.items()}

figure = Figure(figsize=(7.5, 5), layout="constrained")
ax = figure.subplots()
ax.scatter(*X[y < 0].T, marker="o", color="grey")
ax.scatter(*X[y > 0].T, marker="s", facecolor="white", edgecolor="black")
ax.set(aspect="equal", xlabel="x₁", ylabel="x₂", xlim=ax.get_xlim(), ylim=ax.get_ylim())

print(f"{'':16}{'unit normal':>16}{'offset':>8}{'margin':>8}")
margins = {}
for k, (name, (w, b)) in enumerate(lines.items()):
    w, b = w / np.linalg.norm(w), b / np.linalg.norm(w)
    margins[name] = margin = (y * (X @ w + b)).min()  # the distance to the nearest row
    print(f"{name:16}{w[0]:8.3f}{w[1]:8.3f}{b:8.3f}{margin:8.3f}")
    dashes, label = ["--", ":", "-.", "-"][k], f"{name}: margin {margin:.3f}"
    ax.axline(-b * w, -b * w + [-w[1], w[0]], color=f"C{k}", linestyle=dashes, label=label)
print(f"The widest margin: {max(margins, key=margins.get)}. A negative one has a row on the wrong side.")
figure.legend(loc="outside lower center", ncols=2)
figure.savefig("four_boundaries.png", dpi=110)
