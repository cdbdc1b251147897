"""A quick slice of the seeded stress run in benchmarks/."""

from generated import generate, objection

import karush


def test_generated_problems_get_no_wrong_verdict_and_few_get_none():
    cases = [generate(seed) for seed in range(200)]
    solutions = [karush.solve(case.model(), solver="native") for case in cases]
    objections = {str(case): objection(case, each) for case, each in zip(cases, solutions, strict=True)}
    assert {case: reason for case, reason in objections.items() if reason} == {}
    assert sum(solution.status == "uncertified" for solution in solutions) <= 4


def test_the_reported_w_reaches_a_tiny_objective_where_a_margin_only_rounds_to_one():
    case = generate(21791)
    assert objection(case, karush.solve(case.model(), solver="native")) is None
