"""When the likelihood has no maximum, and how unequal costs move a decision. The data is made up."""

import pandas as pd

import karush

patients = pd.DataFrame(
    {
        "age": [35, 42, 48, 51, 55, 60, 64, 70, 45, 58],
        "scan": ["clear"] * 8 + ["shadow"] * 2,
    }
)
ill = [False, False, True, False, False, True, False, True, True, True]

# Everyone with a shadow is ill, so a larger coefficient for it is always better.
solution = karush.solve(karush.LogisticRegression(patients, ill))
print(f"No penalty: {solution.status}, {solution.separation} separation")
print(f"  Rows {solution.separated_rows} are separated by {', '.join(solution.witness.columns)}.")
print(f"  The loss tends to {solution.objective:.4f}. {solution.witness.remedy}")

solution = karush.solve(karush.LogisticRegression(patients, ill, C=10))
print(f"\nC = 10: {solution.status}")
for feature, weight in zip(solution.features, solution.w, strict=True):
    print(f"  {feature}: {weight:.3f}")

# Rows are the true class and columns the predicted one. Missing an illness costs 4 false alarms,
# so the best threshold on its probability falls from 1/2 to 1/5.
new = pd.DataFrame({"age": [30, 50, 68], "scan": "clear"})
new["probability"] = solution.predict_proba(new)[:, 1].round(2)
new["likely"] = solution.predict(new)
new["treat"] = solution.predict(new, loss_matrix=[[0, 1], [4, 0]])
print(f"\n{new}")
