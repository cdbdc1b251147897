import pytest

DIET = "problems/diet.toml"


def test_a_program_has_its_numbers_by_name(run_json):
    found = run_json(f"solve {DIET} --solver native")
    assert (found["status"], found["values"]["x"]) == ("optimal", pytest.approx([2, 3, 0]))
    assert found["multipliers"]["protein"] == found["shadow_prices"]["protein"] == pytest.approx(1.25)
    assert found["binding"]["nonnegative"] == [False, False, True]


def test_a_ray_is_a_certified_verdict(run_json):
    found = run_json("solve problems/infeasible_order.toml --solver native")
    assert (found["status"], found["witness"]["type"]) == ("infeasible", "conflict")
    assert run_json("solve problems/unbounded_profit.toml --solver native")["witness"]["slope"] > 0


def test_check_takes_values_and_multipliers(run, run_json):
    assert run(f"check {DIET} --value x=2,3,0 --multiplier energy=1/4").exit_code == 0
    found = run_json(f"check {DIET} --value x=4,0,0", status=1)
    assert found["certificate"]["worst"]["primal_feasibility"]["constraint"] == "protein"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--value 2,3,0", "such as x=1,2"),
        ("--value y=1", "no variable 'y'"),
        ("--value x=1,2", "needs 3"),
        ("--value x=4,0,0 --value x=2,3,0", "more than once"),
    ],
    ids=["no_name", "other_name", "short", "twice"],
)
def test_a_malformed_answer_is_refused(run, options, message):
    result = run(f"check {DIET} {options}")
    assert (result.exit_code, message in result.stderr) == (2, True)
