import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from pydevmap.cli.main import main
from pydevmap.toolchain.wrapper import WRAPPER

SOURCES = {
    "a.c": """\
void scale(float *x, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    x[i] *= 2;
}
""",
    "main.c": """\
void scale(float *, int);
int main(void) {
  float x[4] = {1, 2, 3, 4};
  scale(x, 4);
  return x[3] != 8;
}
""",
    "k.cl": """\
kernel void saxpy(global float *x, global float *y, float a) {
  int i = get_global_id(0);
  y[i] += a * x[i];
}
""",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in its own folder, with a.c, main.c and k.cl, and its own caches."""
    work = tmp_path / "work"
    work.mkdir()
    for name, text in SOURCES.items():
        (work / name).write_text(text)
    monkeypatch.chdir(work)
    for name in list(os.environ):
        if name.startswith(("PYDEVMAP", "CCACHE_", "OMP_", "MAKE")) or name in ("CC", "CXX"):
            monkeypatch.delenv(name)
    programs = [WRAPPER.parent, Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, programs)))
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return work


@pytest.fixture(scope="session")
def run():
    """Run a command, given as a list or as words, and check its status unless that is None."""

    def run(command, status=0, env=None, **options):
        words = command.split() if isinstance(command, str) else list(map(str, command))
        if "/" not in words[0] and not shutil.which(words[0]):
            pytest.skip(f"needs {words[0]}")
        result = subprocess.run(
            words,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            env={**os.environ, **(env or {})},
            **options,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def pydevmap(capfdbinary):
    """Run the command in this process, which saves starting Python each time."""

    def run(command, status=0):
        words = command.split() if isinstance(command, str) else list(map(str, command))
        try:
            ended = main(words)
        except SystemExit as stop:
            ended = stop.code
        out, err = map(os.fsdecode, capfdbinary.readouterr())
        assert ended == status, err
        return SimpleNamespace(
            out=out, err=err, json=json.loads(out) if "--json" in words else None
        )

    return run


@pytest.fixture(scope="session")
def write_pins():
    """Write pins from id to a choice or a rule, and return the flag that names the file."""

    def write(answers, name="pins.json"):
        pins = [
            {"id": id, "rule" if isinstance(answer, list) else "decision": answer}
            for id, answer in answers.items()
        ]
        Path(name).write_text(json.dumps({"schema": 1, "decisions": pins}))
        return f"-fdevmap-decisions={name}"

    return write
