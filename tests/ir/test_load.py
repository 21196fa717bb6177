import subprocess
from collections import Counter

import llvmlite.binding
import pytest
from llvmlite import ir

import pydevmap
from pydevmap import PydevmapError

SEARCH = """
float weight(float x) { return x > 0 ? sqrt(x) : 0; }
kernel void search(global const float *in, global int *out, int n) {
  int i = get_global_id(0);
  for (int j = 0; j < n; j++) {
    float w = weight(in[i * n + j]);
    if (w == 0) continue;
    for (int k = 0; k < LIMIT; k++) {
      int guess = k * k;
      if (guess > w) break;
      if (guess == w) { out[i] = j; return; }
    }
  }
}
"""


@pytest.fixture
def write(tmp_path):
    def make(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make


@pytest.mark.parametrize("flags", [["-O0"], ["-O0", "-g"], ["-O3", "-g"], ["-Os"]])
def test_reading_ignores_optimisation_and_debug_flags(write, flags):
    path = write("search.cl", SEARCH)
    (plain,) = pydevmap.load(path, ["-DLIMIT=9"])
    (other,) = pydevmap.load(path, ["-DLIMIT=9", *flags])
    assert (other.tokens, other.features, other.hash) == (plain.tokens, plain.features, plain.hash)
    assert (plain.id, plain.line) == ("search.cl:search#0", 3)


def test_names_and_constants_are_placeholders_but_constants_change_the_hash(write):
    (first,) = pydevmap.load(write("a.cl", SEARCH), ["-DLIMIT=9"])
    (renamed,) = pydevmap.load(write("b.cl", SEARCH.replace("weight", "mass")), ["-DLIMIT=9"])
    (longer,) = pydevmap.load(write("c.cl", SEARCH), ["-DLIMIT=90"])
    assert first.tokens == renamed.tokens == longer.tokens
    assert first.hash == renamed.hash != longer.hash
    assert (first.features["trip_count_max"], longer.features["trip_count_max"]) == (9, 90)


def test_counts_equal_an_independent_reader(write):
    (kernel,) = pydevmap.load(write("search.cl", SEARCH), ["-DLIMIT=9"], keep_ir=True)
    module = llvmlite.binding.parse_assembly(kernel.ir)
    module.verify()
    blocks = list(module.get_function("canonical").blocks)
    opcodes = Counter(i.opcode for block in blocks for i in block.instructions)
    assert kernel.features["blocks"] == len(blocks)
    assert kernel.features["op_load"] == opcodes["load"] == 1
    assert kernel.features["op_store"] == opcodes["store"] == 1
    assert kernel.features["op_compare"] == opcodes["icmp"] + opcodes["fcmp"]
    assert kernel.features["op_address"] == opcodes["getelementptr"]


@pytest.mark.parametrize(
    "loop",
    [
        "int j = 3; j <= 1000; j += 7",
        "uint j = 4096; j > 0; j >>= 1",
        "long j = 50; j != -10; j -= 4",
        "uchar j = 1; j < 200; j++",
        "int j = 1; j < 100000; j *= 3",
        "int j = 0; j < 500 && j * 2 < 300; j++",
    ],
)
def test_trip_count_equals_a_real_run(write, tmp_path, loop):
    source = f"kernel void k(global int *a) {{ for ({loop}) a[j] = 1; }}"
    (kernel,) = pydevmap.load(write("k.cl", source))
    program = write(
        "count.c",
        "#include <stdio.h>\ntypedef unsigned uint; typedef unsigned char uchar;\n"
        f'int main() {{ int n = 0; for ({loop}) n++; printf("%d", n); }}',
    )
    subprocess.run(["clang-19", program, "-o", tmp_path / "count"], check=True)
    assert kernel.features["trip_count_max"] == int(subprocess.check_output([tmp_path / "count"]))


def test_an_llvmlite_module_is_read():
    module = ir.Module("built")
    single = ir.FloatType()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [single.as_pointer(1)]), "square")
    function.calling_convention = "spir_kernel"
    builder = ir.IRBuilder(function.append_basic_block())
    value = builder.load(function.args[0])
    builder.store(builder.fmul(value, value), function.args[0])
    builder.ret_void()
    (kernel,) = pydevmap.load(module)
    assert (kernel.name, kernel.features["mem"], kernel.features["comp"]) == ("square", 2, 1)


def test_typed_pointers_and_untyped_byval_are_read(write):
    old = """%struct.box = type { i32 }
    define spir_kernel void @k(%struct.box* byval nocapture align 4, i32* nocapture) {
      %3 = getelementptr %struct.box, %struct.box* %0, i64 0, i32 0
      %4 = load i32, i32* %3
      store i32 %4, i32* %1
      ret void
    }"""
    (kernel,) = pydevmap.load(write("old.ll", old))
    assert (kernel.features["loads_private"], kernel.features["stores_global"]) == (1, 1)


def test_a_body_that_clang_leaves_out_is_a_doubt(write):
    source = "inline int f(int x) { return x * x; }\nkernel void k(global int *a) { *a = f(*a); }"
    path = write("k.cl", source)
    assert pydevmap.load(path, ["-O2"])[0].doubts == []
    assert pydevmap.load(path, ["-O0"])[0].doubts[0].endswith(": f")


def call_chain(length, calls):
    functions = [
        f"int f{n}(int x) {{ return {' * '.join(f'f{n - 1}(x + {c})' for c in range(calls))}; }}"
        for n in range(1, length + 1)
    ]
    kernel = f"kernel void k(global int *a) {{ *a = f{length}(*a); }}"
    return "\n".join(["int f0(int x) { return x * x ^ x; }", *functions, kernel])


@pytest.mark.parametrize(
    ("source", "cause"),
    [(call_chain(300, 1), "nest more than 200"), (call_chain(3, 200), "1000000 instructions")],
    ids=["depth", "size"],
)
def test_a_kernel_past_a_limit_is_a_doubt(write, source, cause):
    (kernel,) = pydevmap.load(write("k.cl", source))
    assert cause in kernel.doubts[0]


def test_a_file_without_kernels_is_no_error(write, cli_json):
    assert cli_json("features", write("plain.c", "int main(void) { return 0; }"))["kernels"] == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ll", "define void @f() {\n  nonsense\n}", "a.ll:2: not valid LLVM IR"),
        ("a.ll", "define i32 @f() {\n %x = add i32 %x, 1\n ret i32 %x\n}", "reference their own"),
        ("a.ll", b"\xff\xfe\x00junk", "not valid LLVM IR"),
        ("a.bc", b"BC\xc0\xde\x35\x14\x00\x00junk", "not valid LLVM bitcode"),
        ("a.cl", "kernel void k() { missing; }", "undeclared identifier 'missing'"),
        ("a.txt", "words", "not a .ll"),
    ],
)
def test_bad_input_gets_one_line(write, cli, name, content, cause):
    (line,) = cli("tokens", write(name, content), status=1).stderr.splitlines()
    assert name in line
    assert cause in line


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PydevmapError, match=r"gone\.cl: No such file"):
        pydevmap.load(tmp_path / "gone.cl")


def test_commands_pass_flags_to_clang_and_scale_by_sizes(write, cli_json):
    path = write("search.cl", SEARCH)
    (kernel,) = pydevmap.load(path, ["-DLIMIT=9"])
    assert cli_json("tokens", "-D", "LIMIT=9", path)["kernels"][0]["tokens"] == kernel.tokens
    shown = cli_json("features", path, "-DLIMIT=9", "-fdevmap-transfer=4096")["kernels"][0]
    features = shown["features"]
    assert features["F1"] == pytest.approx(4096 / (features["comp"] + features["mem"]))
