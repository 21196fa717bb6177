import subprocess
from pathlib import Path

import pytest

from pydevmap.toolchain.wrapper import WRAPPER


@pytest.fixture
def cc(tmp_path, monkeypatch, linking_clang):
    monkeypatch.chdir(tmp_path)
    Path("none.json").write_text('{"decisions": []}')

    def compile(*arguments):
        has_lld = Path(linking_clang).resolve().with_name("lld").exists()
        if "-fuse-ld=lld" in arguments and not has_lld:
            pytest.skip("needs this version's lld")
        command = [WRAPPER, linking_clang, "-O2", "-fopenmp", *arguments]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stderr

    return compile
