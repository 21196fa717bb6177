import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pydevmap


@pytest.mark.parametrize("major", [19, 22])
def test_filecheck_specifications(major, tmp_path):
    plugin = Path(pydevmap.__file__).parent / "lib" / f"pydevmap-llvm{major}.so"
    if not plugin.exists() or not shutil.which(f"clang-{major}"):
        pytest.skip(f"LLVM {major} is not installed")
    parameters = [f"-Dmajor={major}", f"-Dplugin={plugin}", f"-Doutput={tmp_path}"]
    lit = [sys.executable, "-c", "import lit.main; lit.main.main()", "-v", "-j1"]
    result = subprocess.run(
        [*lit, *parameters, Path(__file__).parent / "lit"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
