"""No line separates two rings. A feature map or a kernel does."""

import numpy as np

import karush

angles = np.linspace(0.1, 2 * np.pi + 0.1, 12, endpoint=False)
circle = np.column_stack([np.cos(angles), np.sin(angles)])
X, y = np.vstack([circle, 2 * circle]), ["inner"] * 12 + ["outer"] * 12

# The verdict comes with its proof: a point that lies in the convex hulls of both classes.
line = karush.solve(karush.HardMarginSVM(X, y))
print(f"A line: {line.status}. Rows {line.witness.rows} put {line.witness.point.round(3)} in both hulls.")

polar = karush.solve(karush.HardMarginSVM(X, y, features=karush.PolarMap()))
print(f"Polar map: the boundary is the circle of radius {-polar.b / polar.w[0]:g}.")

# A kernel is a feature map that is never written out: (x·z)² = φ(x)·φ(z).
phi = np.column_stack([X[:, 0] ** 2, np.sqrt(2) * X[:, 0] * X[:, 1], X[:, 1] ** 2])
models = {
    "explicit φ": karush.HardMarginSVM(phi, y),
    "quadratic kernel": karush.HardMarginSVM(X, y, kernel=karush.Polynomial(degree=2, gamma=1)),
    "its Gram matrix": karush.HardMarginSVM((X @ X.T) ** 2, y, kernel="precomputed"),
}
for name, model in models.items():
    print(f"Margin with {name}: {karush.solve(model).margin:.6f}")

rbf = karush.solve(karush.HardMarginSVM(X, y, kernel=karush.RBF(gamma=1)))
print("RBF kernel at radius 0.9 and 2.1:", rbf.predict([[0.9, 0], [0, 2.1]]))

try:
    karush.SoftMarginSVM(X, y, kernel=karush.Sigmoid(gamma=1))
except karush.InputError as error:
    print(f"\nRefused: {error}")
