"""The primal and the dual meet at one number, and each one's multipliers solve the other."""

import numpy as np

import karush

np.set_printoptions(precision=4, suppress=True)

# The last row lies among the other class.
model = karush.SoftMarginSVM([[-1], [0], [2], [4], [3]], [-1, -1, 1, 1, -1], C=0.5)

# Each form is a plain cvxpy.Problem, which you can solve yourself.
for name, form in model.forms.items():
    print(f"{name:6} objective {form.problem.solve(solver='CLARABEL'):.5f}")

primal, dual = karush.solve(model, form="primal"), karush.solve(model, form="dual")
print("\nα, the dual's variable:       ", dual.values["alpha"])
print("multipliers of the margins:   ", primal.multipliers["margin"])
print("ξ, the primal's slack:        ", primal.values["xi"])
print("multipliers of α ≤ C:         ", dual.multipliers["upper"])
print(f"b = {primal.b:g}, and the multiplier of Σαᵢyᵢ = 0 is {dual.multipliers['balance']:g}\n")

# Every form by every solver, and the hand-written solver beside them.
result = karush.cross_check(model)
print(result.table()[["form", "solver", "status", "objective", "gap"]].to_string(index=False))
print("\nThe routes agree:", result.agree)
