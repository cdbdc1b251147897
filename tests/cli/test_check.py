import pytest

THREE = "check problems/three_points.toml"


@pytest.mark.parametrize(
    "answer", ["--w 1,1 --b -3", "--alpha 1,1/2,1/2", "--w '(1, 1)' --b=-6/2 --alpha 1,.5,.5"]
)
def test_the_optimal_answer_passes_in_each_way_of_giving_it(run, answer):
    result = run(f"{THREE} {answer}")
    assert result.exit_code == 0
    assert result.stdout.startswith("Optimal")


def test_a_feasible_but_worse_answer_is_measured_against_the_optimum(run_json):
    found = run_json(f"{THREE} --w 2,2 --b -6", status=1)
    assert found["optimal"] is False
    assert (found["objective"], found["optimum"], found["distance"]) == pytest.approx((4, 1, 2**0.5))


def test_a_violated_constraint_is_named_with_its_row(run):
    result = run(f"{THREE} --w 1,1 --b -5/2")
    assert result.exit_code == 1
    (line,) = [line for line in result.stdout.splitlines() if "FAILS  primal feasibility" in line]
    assert "row 0" in line


def test_softmax_weights_are_given_class_by_class(run, run_json):
    found = run_json("solve problems/iris_softmax.toml --solver native")
    w, b = (",".join(map(repr, values)) for values in ([v for row in found["w"] for v in row], found["b"]))
    assert run(f"check problems/iris_softmax.toml --w {w} --b {b}").exit_code == 0


def test_three_classes_are_checked_one_pair_at_a_time(run):
    result = run("check problems/three_classes.toml --w 1,0 --b 0")
    assert result.exit_code == 2
    assert "`classes = " in result.stderr


@pytest.mark.parametrize(
    ("answer", "cause"),
    [("", "Give the answer"), ("--w 1,x --b 0", "'x' is not a finite number"), ("--w 1,2,3 --b 0", "w")],
)
def test_an_unusable_answer_exits_with_two(run, answer, cause):
    result = run(f"{THREE} {answer}")
    assert result.exit_code == 2
    assert cause in result.stderr
