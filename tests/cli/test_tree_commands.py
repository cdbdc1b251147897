from pathlib import Path

import numpy as np
import pytest

from karush.classic import DecisionTree

TABLES = Path(__file__).resolve().parents[3] / "shared" / "data" / "tables"
PICNIC = "problems/classic/picnic_tree.toml"


@pytest.mark.skipif(not TABLES.exists(), reason="../shared is absent")
def test_the_dating_example_is_reproduced_step_by_step(run, run_json):
    words = ["--id", "id", "--criterion", "error", "--test"]
    line = [TABLES / "dating_train.csv", *words, TABLES / "dating_test.csv"]
    found = run_json("tree", *line)
    assert found["steps"][0]["right"] == {"eyes": 6, "handsome": 5, "height": 5, "sex": 7, "soccer": 6}
    assert [step["feature"] for step in found["steps"]] == ["sex", "soccer", "height"]
    assert found["test"]["wrong_ids"] == ["K", "M"]
    text = " ".join(run("tree", *line).stdout.split())
    assert "sex: 7 of 9 right ← chosen" in text
    assert "soccer: 5 of 6 right ← chosen" in text
    assert "Wrong in the test: K, M." in text


def test_a_saved_tree_predicts_but_has_no_certificate(run, run_json, tmp_path):
    model, rows = tmp_path / "m", tmp_path / "new.csv"
    rows.write_text("Wind,sky\n20,SUN\n30,sun\n5,fog\n")
    run("tree", PICNIC, "--scale", "standard", "--save", model)
    found = run_json("predict", model, rows)
    assert found["predictions"] == ["yes", "no", "no"]
    assert found["probabilities"][2] == [0.5, 0.5]
    assert any("fog" in note for note in found["notes"])
    assert run_json("predict --loss-matrix 0,1,5,0", model, rows)["predictions"] == ["yes", "no", "yes"]
    refused = run("verify", model, rows)
    assert refused.exit_code == 2
    assert "no certificate" in refused.stderr


def test_a_forest_follows_its_seed_and_not_its_threads(run_json):
    first, second = (run_json(f"forest {PICNIC} --trees 5 --max-features all --jobs {k}") for k in (1, 2))
    assert first == second
    assert sum(first["importances"].values()) == pytest.approx(1)


@pytest.mark.parametrize("line", ["tree --criterion best", "tree --max-leaves 0"])
def test_a_bad_option_is_named(run, line):
    result = run(line, PICNIC)
    assert result.exit_code == 2
    assert line.split()[1][2:].replace("-", "_") in result.stderr


@pytest.mark.parametrize("option", ["--max-features 9", "--jobs 0", "--trees 1000000"])
def test_a_forest_refuses_in_the_words_of_the_command(run, option):
    said = run(f"forest {option}", PICNIC).stderr
    assert option.split()[0] in said
    assert "None" not in said


@pytest.mark.parametrize("command", ["tree", "forest --trees 9"])
def test_fractional_classes_are_fitted_and_predicted_with_no_log_loss(run, run_json, tmp_path, command):
    rows, model = tmp_path / "rows.csv", tmp_path / "m"
    rows.write_text("x,y\n" + "1,0.5\n2,1.5\n" * 5)
    assert run_json(command, rows, "--save", model)["classes"] == [0.5, 1.5]
    rows.write_text("x,y\n1,1.5\n2,1.5\n")
    assert run_json("predict", model, rows)["predictions"] == [0.5, 1.5]
    assert "log loss" not in run("predict", model, rows).stderr


def test_weighted_counts_are_called_weights(run, tmp_path):
    (tmp_path / "rows.csv").write_text("x,w,y\n1,3,a\n2,1,b\n")
    assert "sums of weights" in run("tree --weights w", tmp_path / "rows.csv").stdout


def test_the_page_holds_the_steps_and_the_picture(run, tmp_path):
    run("tree", PICNIC, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "7 of 8 right" in page
    assert "Decision tree with 4 leaves</text>" in page


def test_a_long_chain_is_cut_in_the_text():
    tree = DecisionTree().fit(np.arange(120.0)[:, None], np.arange(120) % 2)
    assert "Not shown" in tree.text().splitlines()[-1]
    assert tree.steps()["chosen"].sum() == 119
