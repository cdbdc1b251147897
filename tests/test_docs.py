"""The Python blocks of the README and the manual run, and print what their text says."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            "README.md",
            [
                "optimal [1. 1.] -3",
                "[0 1 2]",
                "on margin",
                "maximize",
                "True",
                "At row 0",
                "1/2 1",
                "Lagrangian",
            ],
        ),
        (
            "docs/programs.md",
            [
                "36.0 [2. 6.]",
                "labour 0.0 True 0.25 0.25",
                "minimize 14 wood + 18 labour subject to x[0]: wood + 3 labour ≥ 3",
                "2.25",
                "42.0",
                "False",
            ],
        ),
        ("docs/extending.md", ["[1. 0.] [False True]", "['yes']", "no-finite-optimum", "True [0 1]"]),
        ("docs/classroom.md", ["optimal 5", "70.7%"]),
        ("docs/compare.md", ["native ('clarabel',)"]),
        ("docs/path.md", ["0.01 2.0 ['yes']"]),
        ("docs/meanings.md", ["6 label margin alpha weight_sensitivity flip_distance"]),
        ("docs/columns.md", ["Read 24 rows of 6 columns.", "The positive class is 'ill'."]),
        ("docs/saved.md", ["['yes'] optimal uncertified"]),
        ("docs/estimators.md", ["optimal True", "'u^2' 'u*v'"]),
        ("docs/audit.md", ["False 14.0"]),
        ("docs/statistics.md", ["Residual deviance"]),
        ("docs/trees.md", ["Step 1"]),
        ("docs/lda.md", ["(150, 2)"]),
        ("docs/clusters.md", ["78.85"]),
        ("docs/cluster-bounds.md", ["at most 4.4% from optimal"]),
        ("docs/bumps.md", ["≤"]),
        ("docs/rules.md", ["→"]),
        ("docs/certificates.md", ["False 1.0", "yᵢf(xᵢ) ≥ 1 0 0.5"]),
    ],
)
def test_a_page_prints_what_it_says(page, expected, capsys, tmp_path, monkeypatch):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL))
    (tmp_path / "page.py").write_text(code, encoding="utf-8")
    shutil.copytree(ROOT / "problems", tmp_path / "problems")
    monkeypatch.chdir(tmp_path)
    with np.printoptions():  # restores them afterwards
        runpy.run_path("page.py", run_name="__main__")
    printed = " ".join(capsys.readouterr().out.split())
    assert [text for text in expected if text not in printed] == []
