"""`karush explain`."""

import pytest


def test_it_works_in_fractions_unless_told_not_to(run):
    assert "α = (1, 1/2, 1/2)" in run("explain problems/three_points.toml").stdout
    assert "α ≈ (1, 0.5, 0.5)" in run("explain problems/three_points.toml --no-exact").stdout


def test_it_works_in_decimals_where_there_are_no_fractions(run):
    assert "α ≈ (4, 4, 4, 4)" in run("explain problems/xor_kernel.toml").stdout
    refused = run("explain problems/xor_kernel.toml --exact")
    assert (refused.exit_code, refused.stdout) == (2, "")


@pytest.mark.parametrize(("name", "start"), [("markdown", "# Three points"), ("latex", r"\documentclass")])
def test_it_prints_the_format_that_was_asked_for(run, name, start):
    assert run("explain problems/three_points.toml --no-exact --format", name).stdout.startswith(start)


def test_options_change_the_problem_and_drop_a_description_that_no_longer_applies(run):
    result = run("explain problems/xor_kernel.toml --kernel linear")
    assert result.exit_code == 0
    assert "The classes cannot be separated" in result.stdout
    assert "RBF" not in result.stdout


def test_an_uncertified_answer_exits_with_1(run, tmp_path):
    path = tmp_path / "approached.toml"
    path.write_text('version = 1\nvariables = ["x"]\n[objective]\nminimize = "exp(x)"\n')
    result = run("explain --solver clarabel", path)
    assert result.exit_code == 1
    assert "No certified answer" in result.stdout


def test_an_unknown_format_is_bad_input(run):
    result = run("explain problems/diet.toml --format html")
    assert result.exit_code == 2
    assert "text, markdown or latex" in result.stderr
