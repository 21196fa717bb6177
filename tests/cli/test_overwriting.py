from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize(
    "command",
    [
        "report a.o --html a.o",
        "report . --html a.o",
        "report a.o --header link",
        "report a.o --check pins.json --html pins.json",
        "report a.o --html new --header ./new",
        "annotate a.c -fdevmap-decisions=pins.json --emit header -o pins.json",
        "annotate -p . --emit header -o compile_commands.json",
        "annotate a.ll k.cl --emit ir -o .",
        "pin t.csv -o t.csv",
        "pin t.csv -o k.cl",
        "train t.csv -o hard",
        "similarity t.csv -o t.csv",
        "label a.c -o a.c",
        "simulate a.c -o a.c",
        "measure k.cl --spec pins.json -o pins.json --overwrite",
        "measure -o new --pins new -- ./a.o",
        "calibrate -o t.csv",
    ],
)
def test_no_command_overwrites_its_input(command, pydevmap):
    Path("a.o").write_bytes(b"\x7fELF")
    for name in ("a.ll", "pins.json", "compile_commands.json", "t.csv"):
        Path(name).write_text("[]")
    Path("link").symlink_to("a.o")
    Path("hard").hardlink_to("t.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "would overwrite" in pydevmap(command, status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
