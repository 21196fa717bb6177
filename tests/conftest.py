import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of data sets that may not be committed: devmap/, clgen/, pulp-reference/."""
    folder = Path(os.environ.get("PYDEVMAP_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the published data sets: set PYDEVMAP_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run `pydevmap ARGUMENTS`, check its exit status, and return the finished process."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "pydevmap", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def cli_json(cli):
    return lambda command, *arguments, **options: json.loads(
        cli(command, "--json", *arguments, **options).stdout
    )
