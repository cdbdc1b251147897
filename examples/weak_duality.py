"""Every multiplier gives a lower bound on the optimum, and the best one closes the gap."""

import cvxpy as cp

import karush

x = cp.Variable(name="x")
program = karush.Program(cp.Minimize(x**2 + 1), {"between": (x - 3) ** 2 <= 1})
solution = karush.solve(program)
print(f"The optimum is {solution.objective:g}, at x = {solution.values['x']:g}.")

for multiplier in (0, 1, 2, 3, 5):
    print(f"g({multiplier}) = {program.dual_function(between=multiplier):.4g}")

dual = karush.solve(program.dual())
print(f"The dual reaches {dual.objective:g}, at the multiplier {dual.values['between']:g}.")

looser = karush.Program(program.objective, {"between": (x - 3) ** 2 <= 1.001})
change = karush.solve(looser).objective - solution.objective
price = solution.shadow_prices["between"]
print(f"Shadow price {price:g}: 0.001 more room changes the optimum by {change:.4f}.")
