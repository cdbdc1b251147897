import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from karush.cli import app

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def run(monkeypatch):
    """Run a command line in this process, from the root of the repository."""
    monkeypatch.chdir(ROOT)

    def run(line, *more):
        return CliRunner().invoke(app, [*shlex.split(line), *map(str, more)], catch_exceptions=False)

    return run


@pytest.fixture
def run_json(run):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    def run_json(line, *more, status=0):
        result = run(line, *more, "--json")
        assert result.exit_code == status, result.stderr
        return json.loads(result.stdout, parse_constant=refuse)

    return run_json
