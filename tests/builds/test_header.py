import ctypes
import itertools
from dataclasses import replace
from pathlib import Path

import pytest

import pydevmap as api
from pydevmap.decisions.decision import Decision
from pydevmap.emit.header import function_names, render_header

KERNELS = Path(__file__).resolve().parents[2] / "examples" / "cmake-opencl" / "kernels"
FALLBACK = -1
BASE = Decision("k.cl:f#0", "device", "f", "k.cl", None, "m", "gpu", 1.0, None, None)


def compiled(run, header, names):
    exports = "".join(f"void *use_{name} = (void *){name};\n" for name in names)
    Path("use.c").write_text(f'#include "{header}"\n{exports}')
    run("gcc -shared -fPIC use.c -o use.so")
    library = ctypes.CDLL(str(Path("use.so").absolute()))
    signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_int)
    return [signature(ctypes.c_void_p.in_dll(library, f"use_{name}").value) for name in names]


@pytest.mark.parametrize("model_name", ["amd-tahiti", "nvidia-gtx970"])
def test_header_agrees_with_the_model(model_name, run, pydevmap):
    files = [KERNELS / "saxpy.cl", KERNELS / "matmul.cl"]
    pydevmap(["annotate", *files, f"-fdevmap-model={model_name}", "--emit", "header", "-o", "d.h"])
    functions = compiled(run, "d.h", [f"pydevmap_device_{file.stem}" for file in files])
    model = api.load_model(model_name)
    transfers = [round(2 ** (step / 5)) for step in range(10, 170)]
    grid = list(itertools.product(transfers, [1, 8, 16, 32, 48, 64, 100, 128, 256, 512, 1024]))
    for file, function in zip(files, functions, strict=True):
        (kernel,) = api.load(file)
        agreed = 0
        for transfer, wgsize in grid:
            wanted = model.decide(kernel, transfer=transfer, wgsize=wgsize)
            expected = FALLBACK if wanted.abstained else ["cpu", "gpu"].index(wanted.decision)
            agreed += function(transfer, wgsize, FALLBACK) == expected
        assert agreed >= 0.99 * len(grid)


def test_steps_and_abstentions(run):
    rule = [
        {"max_transfer": 100, "max_wgsize": 32, "decision": "cpu"},
        {"max_transfer": 2**63, "decision": "gpu"},
        {"decision": "gpu", "abstained": "too */ large \\"},
    ]
    decisions = [
        replace(BASE, decision=None, rule=rule),
        replace(BASE, function="g", abstained="images"),
    ]
    Path("d.h").write_text(render_header(decisions))
    ruled, abstained = compiled(run, "d.h", function_names(decisions))
    sizes = [(100, 32), (101, 32), (100, 33), (2**63 + 1, 1)]
    assert [ruled(*at, FALLBACK) for at in sizes] == [0, 1, 1, FALLBACK]
    assert abstained(1, 1, FALLBACK) == FALLBACK


@pytest.mark.parametrize("compiler", ["gcc -std=c99 -x c", "clang-19 -std=c++11 -x c++"])
def test_two_headers_with_clashing_and_hostile_names_compile(compiler, run):
    clashing = [
        BASE,
        replace(BASE, file="other.cl"),
        replace(BASE, file="x/k.cl", decision="cpu_pthread"),
        replace(BASE, file="x/k.cl"),
        replace(BASE, function="größe", id='*/ "a" ??/\n\\'),
        replace(BASE, function="f<int>::operator()", kind="threads", decision=2),
    ]
    assert function_names(clashing)[1] == "pydevmap_device_other_f"
    Path("a.h").write_text(render_header(clashing))
    Path("b.h").write_text(render_header([replace(BASE, function="h", decision="cpu_pthread")]))
    Path("use").write_text('#include "a.h"\n#include "b.h"\n#include "a.h"\n')
    run(f"{compiler} -nostdinc -Wall -Wextra -pedantic -Werror -fsyntax-only use")
