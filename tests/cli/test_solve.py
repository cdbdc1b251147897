import dataclasses
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

import karush

THREE = "solve problems/three_points.toml"
NATIVE = "--solver native"


def test_without_a_solver_every_route_is_compared(run_json):
    found = run_json(THREE)
    assert (found["status"], found["agree"], found["expected"]["matches"]) == ("optimal", True, True)
    assert {route["form"] for route in found["routes"]} == {"primal", "canonical", "max-min", "dual", None}
    assert "values" not in found


def test_a_chosen_form_shows_its_own_multipliers_in_any_letter_case(run_json):
    found = run_json(f"{THREE} --solver Clarabel --form CANONICAL --model Hard-Margin")
    assert found["alpha"] == pytest.approx([1, 0.5, 0.5])
    assert found["multipliers"]["margin"] == pytest.approx([2, 1, 1])
    assert "routes" not in found


def test_table_options_reach_the_reader_and_rows_keep_their_numbers(run_json, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("y,a,b,n\nno,?,0,1\nno,0,0,1\nyes,0,2,1\nyes,0,1,0\n")
    found = run_json(f"solve {NATIVE} --target Y --features b,a --weights n --missing DROP --C 10", path)
    assert (found["classes"], found["features"], found["support"]) == (["no", "yes"], ["b", "a"], [1, 2])
    assert found["w"] == pytest.approx([1, 0])
    assert found["alpha"] == pytest.approx([0, 0.5, 0.5, 0])


def test_gamma_and_degree_reach_the_feature_maps(run_json):
    # With γ = ln 4 the closeness is 1/4 at x = 1 and 1/256 at x = −2.
    found = run_json(f"solve problems/distance_map.toml {NATIVE} --gamma {math.log(4)}")
    assert found["w"] == pytest.approx([2 / (1 / 4 - 1 / 256)])
    assert len(run_json(f"solve problems/distance_map.toml {NATIVE} --map poly --degree 3")["w"]) == 3


def test_a_reference_class_is_found_among_numeric_labels(run_json, tmp_path):
    path = tmp_path / "rows"
    path.write_text("1 1:1\n2 1:2\n3 1:4\n")
    found = run_json(f"solve {NATIVE} --model logistic --C 1 --reference 2", path)
    assert (found["w"][1], found["b"][1]) == ([0], 0)


def test_a_loss_matrix_moves_the_threshold(run_json):
    decisions = run_json(f"solve problems/unequal_costs.toml {NATIVE} --loss-matrix 0,1,3,0")["decisions"]
    assert decisions["threshold"] == pytest.approx(1 / 4)
    assert decisions["score_threshold"] == pytest.approx(-math.log(3))
    assert decisions["counts"] == [[4, 3], [1, 2]]
    assert (decisions["average_loss"], decisions["plain_loss"]) == pytest.approx((0.6, 0.9))


def test_alpha_ranges_are_given_on_request(run, run_json):
    line = f"solve problems/many_alphas.toml {NATIVE} --alpha-ranges"
    assert run_json(line)["alpha_ranges"] == [pytest.approx([0, 0.5], abs=1e-8)] * 4
    assert "least  greatest" in run(line).stdout


@pytest.mark.parametrize("name", ["overlapping_hulls", "complete_separation"])
def test_a_proof_that_there_is_no_optimum_exits_with_zero(run_json, name):
    found = run_json(f"solve problems/{name}.toml {NATIVE} --alpha-ranges")
    assert found["witness"]["remedy"]


def test_a_wrong_expected_answer_is_said_but_is_no_failure(run, tmp_path):
    path = tmp_path / "wrong.toml"
    path.write_text("version = 1\n[data]\nrows = [[0, 0], [2, 1]]\n[expected]\nobjective = 7")
    result = run(f"solve {NATIVE}", path)
    assert result.exit_code == 0
    assert "objective is 0.5, not 7" in result.stdout


def test_running_out_of_time_exits_with_one(run_json):
    found = run_json(f"solve problems/breast_cancer.toml {NATIVE} --time-limit 1e-9", status=1)
    assert found["status"] == "uncertified"
    assert found["advice"]


def test_routes_that_contradict_each_other_exit_with_one(run, monkeypatch):
    def contradicted(model, **options):
        return dataclasses.replace(real(model, **options), agree=False, conflicts=("w differs.",))

    real = karush.cross_check
    monkeypatch.setattr(karush, "cross_check", contradicted, raising=False)
    result = run("solve problems/intercept_interval.toml")
    assert result.exit_code == 1
    assert "contradict" in result.stdout.splitlines()[0]
    assert "w differs." in result.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--C 1", "--C does not apply to the hard-margin model"),
        ("--gamma 1", "--gamma has no effect"),
        ("--kernel rbf --degree 2", "--degree has no effect"),
        ("--model logistic --kernel rbf", "--kernel does not apply"),
        ("--loss-matrix 0,1,1,0", "needs --model logistic"),
        ("--reference 1", "needs --model logistic"),
        ("--weights x1", "Weights do not apply"),
        ("--model logistic --loss-matrix 0,1,1", "takes 4 numbers"),
        ("--model svm", "one of hard-margin, soft-margin, logistic"),
        ("--model soft-margin --C 0", "C"),
        ("--model soft-margin --C 0,5", "not a finite number"),
        ("--missing skip", "'error' or 'drop'"),
        ("--target z", "no column 'z'"),
        ("--solver nonesuch", "nonesuch"),
        ("--form nonesuch", "nonesuch"),
        ("--tol -1", "tol"),
        ("--model soft-margin --kernel sigmoid --gamma 1", "positive semidefinite"),
    ],
)
def test_bad_input_gets_one_unbroken_line_and_exits_with_two(run, options, cause):
    result = run(f"{THREE} {options}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr.splitlines()[-1]
    assert result.stderr.splitlines()[-1].startswith("Error: ")


@pytest.mark.parametrize(
    ("error", "status", "message"), [(KeyboardInterrupt, 130, "Interrupted"), (MemoryError, 2, "memory")]
)
def test_a_stopped_solve_leaves_no_traceback(run, monkeypatch, error, status, message):
    def stop(*arguments, **options):
        raise error

    monkeypatch.setattr(karush, "cross_check", stop, raising=False)
    result = run(THREE)
    assert result.exit_code == status
    assert message in result.stderr


def test_the_version_is_printed(run):
    assert run("--version").stdout == f"karush {karush.__version__}\n"


def test_help_loads_no_numerical_package():
    command = [sys.executable, "-X", "importtime", "-m", "karush", "solve", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--loss-matrix" in result.stdout
    assert "numpy" not in result.stderr


def test_a_terminal_without_greek_letters_still_gets_the_answer():
    path = Path(__file__).resolve().parents[2] / "problems" / "three_points.toml"
    command = [sys.executable, "-m", "karush", "solve", str(path), "--solver", "native"]
    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.stdout.startswith(b"Certified optimal: objective 1.")
