import csv
import subprocess
from pathlib import Path

import pytest

from pydevmap.toolchain.wrapper import WRAPPER


@pytest.fixture(scope="session")
def build():
    def build(source, output, *flags):
        wrapper = WRAPPER.with_name("pydevmap-c++") if source.suffix == ".cpp" else WRAPPER
        subprocess.run([wrapper, "-O2", "-fopenmp", source, "-o", output, *flags], check=True)
        return output

    return build


@pytest.fixture(scope="session")
def rows_of():
    def rows_of(table):
        with Path(table).open(newline="") as file:
            return list(csv.DictReader(file))

    return rows_of


@pytest.fixture(autouse=True)
def idle_threads_sleep(monkeypatch):
    """Threads that spin would slow the other tests of a busy machine."""
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
