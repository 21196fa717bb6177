import subprocess
import sys
from pathlib import Path

from pydevmap.toolchain.versions import plugin_path


def test_filecheck_specifications(llvm_major, clang, tmp_path):
    given = {"major": llvm_major, "plugin": plugin_path(llvm_major), "output": tmp_path}
    given["tools"] = Path(clang).resolve().parent
    parameters = [f"-D{name}={value}" for name, value in given.items()]
    lit = [sys.executable, "-c", "import lit.main; lit.main.main()", "-v", "-j1"]
    result = subprocess.run(
        [*lit, *parameters, Path(__file__).parent / "lit"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
