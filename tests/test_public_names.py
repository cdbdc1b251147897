"""`karush` lists its names three times: for type checkers, in `__all__`, and for loading on first use."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import karush

RELEASED = """
    Audit Certificate Check Comparison CrossCheck DistanceMap HardMarginSVM InputError Interpretation
    KarushError L1SVM LogisticRegression NoAnswerError PolarMap Polynomial PolynomialMap Program RBF
    SavedModel Sigmoid SoftMarginSVM Solution SolutionPath SquaredSlackSVM Statistics Status
    SupportVectorRegression Verification audit check compare cross_check load load_problem path solve
"""


def test_no_released_name_goes_away():
    assert set(RELEASED.split()) <= set(karush.__all__)


def test_type_checkers_see_the_objects_that_load():
    nodes = ast.walk(ast.parse(Path(karush.__file__).read_text(encoding="utf-8")))
    imports = [
        node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("karush.")
    ]
    homes = {alias.name: node.module for node in imports for alias in node.names}
    assert sorted(homes) == sorted(karush.__all__) == sorted(karush._HOMES)
    for name, module in homes.items():
        assert getattr(karush, name) is getattr(import_module(module), name)


def test_completion_offers_the_packages_too():
    assert {"solve", "classic", "estimators"} <= set(dir(karush))


def test_another_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'slove'"):
        _ = karush.slove


def test_importing_loads_no_module_of_the_package():
    code = (
        "import sys, karush; print([name for name in sys.modules if name.startswith(('karush.', 'numpy'))])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
