import ctypes
import itertools
from dataclasses import replace
from pathlib import Path

import pytest

import pydevmap as api
from pydevmap.data.knobs import ALL
from pydevmap.decisions.decision import Decision, Step
from pydevmap.emit.header import function_names, render_header

pytestmark = pytest.mark.usefixtures("project")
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


def test_cuda_kernels_get_functions_and_target_constructs_none(run):
    names = {"ns::f<int>": "cpu", "ns::f<int *>": "gpu", "ns::f<float>": "gpu"}
    kernels = [
        replace(BASE, id=f"k.cu:{name}#0", function=name, file="k.cu", decision=device)
        for name, device in names.items()
    ]
    construct = replace(BASE, id="t.c:loop#0", function="loop", dialect="omp-target")
    Path("d.h").write_text(header := render_header([*kernels, construct]))
    assert "pydevmap_device_ns_f_float(" in header and "loop" not in header
    functions = compiled(run, "d.h", function_names(kernels))
    assert [function(1, 1, FALLBACK) for function in functions] == [0, 1, 1]


def test_a_region_is_decided_from_its_bounds(run):
    work = {"formula": "4 * b0 * b1", "bounds": ["p->rows", "n"], "exact": True}
    region = Decision("r.c:f#0", "threads", "f", "r.c", 2, "m", demand=work)
    by_work = region.with_steps([Step({"demand": 400}, 1), Step({}, ALL)])
    by_trips = region.with_steps([Step({"iterations": 9}, 2), Step({}, ALL)])
    quiet = {"formula": "b0 == 0 && b1 > 0", "bounds": ["verbose", "n"]}
    decisions = [
        by_work,
        replace(
            by_trips, function="g", only_if=quiet, iterations={"formula": "b0", "bounds": ["n"]}
        ),
        replace(by_trips, function="h"),
        replace(by_work, function="unnamed", demand={**work, "bounds": ["n", None]}),
        replace(by_work, function="hostile", demand={**work, "formula": "0; exit(1)"}),
    ]
    header = render_header(decisions)
    assert "b0: p->rows" in header and "unnamed_0_by_bounds" not in header and "exit" not in header
    Path("d.h").write_text(header)
    calls = {
        "f_0(1, 7)": 7,
        "f_0_by_bounds(10, 10, 7)": 1,
        "f_0_by_bounds(10, 11, 7)": 7,
        "g_0(1, 7)": 7,
        "g_0_by_bounds(99, 9, 0, 7)": 2,
        "g_0_by_bounds(99, 9, 1, 7)": 7,
        "g_0_by_bounds(99, 10, 0, 7)": 7,
        "h_0(9, 7)": 2,
        "h_0(10, 7)": 7,
        "unnamed_0(1, 7)": 7,
    }
    prints = "".join(f'printf("%d", pydevmap_threads_{call});' for call in calls)
    Path("use.c").write_text(f'#include <stdio.h>\n#include "d.h"\nint main(void) {{ {prints} }}\n')
    run("gcc -std=c99 -pedantic -Wall -Wextra -Werror use.c -o use")
    assert run("./use").stdout == "".join(map(str, calls.values()))


@pytest.mark.parametrize("compiler", ["gcc -std=c99 -x c", "clang++-19 -std=c++11 -x c++"])
def test_with_two_gpus_asking_for_the_gpu_is_not_silently_false(compiler, run):
    for name, device in {"f": "gpu_a100", "g": "gpu_mi50", "h": "cpu"}.items():
        Path(f"{name}.h").write_text(render_header([replace(BASE, function=name, decision=device)]))
    includes = '#include "f.h"\n#include "h.h"\n#include "g.h"\n'
    f, g, h = (f"pydevmap_device_{name}(0, 0, PYDEVMAP_CPU)" for name in "fgh")
    holds = f"PYDEVMAP_IS_GPU({f}) && PYDEVMAP_IS_GPU({g}) && !PYDEVMAP_IS_GPU({h})"
    holds += f" && {f} == PYDEVMAP_GPU_A100 && {h} == PYDEVMAP_CPU"
    Path("use").write_text(f"{includes}int main(void) {{ return !({holds}); }}\n")
    run(f"{compiler} -Wall -Wextra -pedantic -Werror use -o program")
    run("./program")
    Path("use").write_text(f"{includes}int main(void) {{ return {f} == PYDEVMAP_GPU; }}\n")
    assert "use PYDEVMAP_IS_GPU(device)" in run(f"{compiler} -fsyntax-only use").stderr
