"""Which rows hold up the boundary of an SVM, and what their multipliers mean."""

import numpy as np

import karush

X = np.array([[1, 1], [0, 1], [1, -1], [3, 3], [4, 3], [3, 5]])
y = np.array([-1, -1, -1, 1, 1, 1])

model = karush.HardMarginSVM(X, y)
solution = karush.solve(model)
print(f"{solution.status}: w = {solution.w}, b = {solution.b:g}, margin = {solution.margin:.4f}")
print(solution.table(), end="\n\n")

# No threshold picks the support: every other α is exactly zero.
print("Support vectors:", solution.support)
print("Σ αᵢyᵢxᵢ =", (solution.alpha * y) @ X)
alone = karush.solve(karush.HardMarginSVM(X[solution.support], y[solution.support]))
print("w from those rows alone:", alone.w)

# Some courses minimise ‖w‖² in place of ½‖w‖². That doubles the multipliers.
print("λ of min ‖w‖²:", karush.solve(model, form="canonical").multipliers["margin"])

# w is always unique, but α need not be: the corners of a rectangle can share it in many ways.
rectangle = karush.solve(karush.HardMarginSVM([[-1, 0], [-1, 1], [1, 0], [1, 1]], [-1, -1, 1, 1]))
low, high = rectangle.alpha_ranges()[0]
print(f"\nRectangle: α = {rectangle.alpha}, but α₀ can be anything from {low:g} to {high:g}.")
