import json
from pathlib import Path

import pytest

from pydevmap import load
from pydevmap.measure.opencl.own_files import OwnFiles

pytestmark = pytest.mark.usefixtures("project")
HEAD = "kernel void saxpy(global float *x, global float *y, float a) {"
BODY = ["int i = get_global_id(0);", "y[i] += a * x[i];", "}"]
LINES = [HEAD, *BODY]
WAYS = {
    "raw": 'auto s = R"cl(' + "\n".join(LINES) + ')cl";',
    "adjacent": "static const char s[] = " + "\n".join(f'"{line}\\n"' for line in LINES) + ";",
    "continued": 'auto s = "' + "\\n\\\n".join(LINES) + '";',
    "array": "const char *s[] = {" + ",\n".join(f'"{line}\\n"' for line in LINES) + "};",
    "macro": "auto s = TEXT(" + "\n".join(LINES) + ");",
    "appended": "void f(S s) { " + "\n".join(f's += "{line}";' for line in LINES) + "}",
}
PREFACE = """\
#define TEXT(...) #__VA_ARGS__
struct S { void operator+=(const char *); };
char quote = '"'; const char *message = "kernel void is no program"; // "kernel void no() {}"
auto usage = R"(two
lines)";
"""


@pytest.mark.parametrize("way", WAYS)
def test_a_string_reads_as_the_same_code_in_a_file(way):
    Path("host.cpp").write_text(PREFACE + WAYS[way])
    (kernel,) = load("host.cpp")
    assert (kernel.id, kernel.file, kernel.line) == ("host.cpp:saxpy#0", "host.cpp", 6)
    assert kernel.hash == load("k.cl")[0].hash


@pytest.mark.parametrize(
    "start", ["void kernel ", "void __kernel ", "kernel\xa0void\xa0", "kernel /* ; */\\tvoid "]
)
def test_each_spelling_of_a_kernel_is_found(start):
    code = "".join(LINES).replace("kernel void ", start)
    Path("host.c").write_text(f'const char *s = "{code}";')
    assert [kernel.hash for kernel in load("host.c")] == [load("k.cl")[0].hash]
    if start.startswith("void"):
        assert OwnFiles().in_a_string(load("k.cl")[0], []).file == "host.c"


def test_strings_and_regions_of_one_file_are_decided_and_pinned(pydevmap):
    Path("src").mkdir()
    Path("src/host.c").write_text(
        Path("a.c").read_text()
        + 'const char *programs[] = {"kernel void one(global T *x) { *x = 1; }",\n'
        + '  "kernel void two(global int *x) { *x = UNSET; }"};\n'
    )
    pins = [
        {"id": "host.c:one#0", "kind": "device", "decision": "cpu"},
        {"id": "host.c:scale#0", "decision": 1},
    ]
    Path("pins.json").write_text(json.dumps({"schema": 1, "decisions": pins}))
    result = pydevmap("annotate src/host.c -D T=int -fdevmap-decisions=pins.json --json")
    found = [(d["id"], d["file"], d["line"], d["decision"]) for d in result.json["decisions"]]
    assert found == [
        ("host.c:scale#0", "src/host.c", 2, 1),
        ("host.c:one#0", "src/host.c", 6, "cpu"),
    ]
    assert "does not compile: use of undeclared identifier 'UNSET'" in result.err
    assert "stale" not in result.err
