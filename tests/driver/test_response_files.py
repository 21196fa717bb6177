import random
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("project")


def test_random_quoting_gives_clang_the_same_words(run):
    """With a flag of ours in the file, the wrapper splits it, and clang no longer does."""
    chance = random.Random(0)
    pieces = ["a", "é", " ", "\t", "\r\n", '"', "'", "\\", "#", "''"]
    for _ in range(8):
        text = "".join(chance.choice(pieces) for _ in range(400))
        Path("plain.rsp").write_text(text)
        Path("ours.rsp").write_text(f"-fdevmap=off {text}")
        # Clang lists each word as a file that it cannot find.
        plain = run("clang-19 @plain.rsp", status=1).stderr
        assert len(re.findall("no such file", plain)) > 5
        assert run("pydevmap-cc @ours.rsp", status=1).stderr == plain
