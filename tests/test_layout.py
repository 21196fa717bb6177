"""No two folders of the source depend on each other."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
USES = {
    "pydevmap": r"(?:from|import) pydevmap(?:\.| import )(\w+)",
    "csrc": r'#include "(\w+)/',
}


@pytest.mark.parametrize("top", USES)
def test_no_two_folders_use_each_other(top):
    uses = {
        (path.relative_to(ROOT / top).parts[0], used)
        for path in (ROOT / top).glob("*/**/*")
        if path.suffix in (".py", ".h", ".c", ".cpp", ".def")
        for used in re.findall(USES[top], path.read_text())
    }
    assert uses
    assert sorted((a, b) for a, b in uses if a < b and (b, a) in uses) == []
