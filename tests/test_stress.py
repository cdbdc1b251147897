"""A quick slice of the seeded stress run in benchmarks/."""

import pytest
from generated import generate, objection

import karush


@pytest.mark.parametrize("first", [0, 100])
def test_generated_problems_get_no_wrong_verdict_and_few_get_none(first):
    cases = [generate(seed) for seed in range(first, first + 100)]
    solutions = [karush.solve(case.model(), solver="native") for case in cases]
    objections = {str(case): objection(case, each) for case, each in zip(cases, solutions, strict=True)}
    assert {case: reason for case, reason in objections.items() if reason} == {}
    assert sum(solution.status == "uncertified" for solution in solutions) <= 2
