import json
import os
import shlex
from pathlib import Path

import pytest

from pydevmap import PydevmapError
from pydevmap.toolchain.database import read_database
from pydevmap.toolchain.portable_flags import portable_flags

pytestmark = pytest.mark.usefixtures("project")
REGION = """void f(float *a) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) a[i] = i;
}
"""


def write_database(command, name="compile_commands.json", file="n.c"):
    entry = {"directory": str(Path.cwd()), "command": f"{command} -c {file}", "file": file}
    Path(name).write_text(json.dumps([entry]))


@pytest.mark.parametrize(
    ("command", "condition"),
    [
        ("gcc -Wp,-MD,n.d,-DN=9,-D_FORTIFY_SOURCE=2", "N == 9"),
        ("gcc --include=n.h --std=c99 --define-macro X=2", "__STDC_VERSION__ == 199901 && X == 2"),
        ("clang -Xpreprocessor -DN=9 -Xclang -load -Xclang absent.so", "N == 9"),
        ("ccache g++ -DN=9 -fchar8_t -Wno-maybe-uninitialized -fno-tree-sra", "__cpp_char8_t"),
        ("gcc -DN=9 -DX=\U0001f600 -Og -fPIC -mPE=8 @outer.rsp", "__PIC__ && !__PIE__ && INNER"),
        ("gcc -Winvalid-pch -include n.h", "N == 9"),
        ("clang -Xclang -include-pch -Xclang n.h.pch -Xclang -include -Xclang n.h", "N == 9"),
        ("clang -include-pch n.h.pch", "N == 9"),
    ],
)
def test_flags_that_carry_meaning_reach_the_compile(command, condition, pydevmap):
    Path("n.h").write_text("#define N 9\nstruct once { int only; };\n")
    Path("n.h.pch").write_bytes(b"CPCH of other flags")
    Path("outer.rsp").write_text("@inner.rsp")
    Path("inner.rsp").write_text("-DINNER")
    Path("n.c").write_text(f"#if !({condition})\n#error lost\n#endif\n{REGION}")
    write_database(command)
    before = set(Path().iterdir())
    assert "n.c:f#0" in pydevmap("annotate -p .").out
    assert set(Path().iterdir()) == before


def test_machine_flags_are_kept_where_clang_has_them():
    command = shlex.split("gcc -mbmi2 -mno-avx -mPE=8 -mtune=intel -mllvm -Dx -flto -o -DY a.c")
    assert portable_flags(command) == ["-mbmi2", "-mno-avx"]


def test_the_named_database_is_read_whatever_lies_beside_it():
    write_database("cc -DN=5")
    write_database("cc -DN=5000", "release.json")
    assert [each.flags for each in read_database(Path("release.json"))] == [["-DN=5000"]]
    with pytest.raises(PydevmapError, match=r"debug\.json: no such file"):
        read_database(Path("debug.json"))


def test_a_database_may_have_a_bom_and_latin_1_names():
    entry = b'[{"directory": ".", "file": "caf\xe9.c", "arguments": ["cc", "-DA=a b"]}]'
    Path("compile_commands.json").write_bytes(b"\xef\xbb\xbf" + entry)
    [found] = read_database(Path())
    assert (os.fsencode(found.file.name), found.flags) == (b"caf\xe9.c", ["-DA=a b"])


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"command": "cc '"},
        {"command": "cc \ud83d"},
        {"command": "cc @self.rsp"},
        {"arguments": ["cc", 1]},
        {"arguments": ["cc"], "file": "\0.c"},
        {"arguments": ["cc"], "directory": None},
    ],
)
def test_a_bad_entry_is_named(fields):
    Path("self.rsp").write_text("@self.rsp")
    Path("db.json").write_text(json.dumps([{"directory": ".", "file": "a.c", **fields}]))
    with pytest.raises(PydevmapError, match=r"db\.json: not a compilation database: entry 1"):
        read_database(Path("db.json"))
