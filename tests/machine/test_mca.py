"""The in-process MCA features against llc and llvm-mca."""

import json
import re
import shutil
import subprocess

import pytest

import pydevmap
from pydevmap import _core
from pydevmap.decisions.records import read_records
from pydevmap.kernels.bundled import KERNELS
from pydevmap.methods.estimator import Estimator
from pydevmap.methods.forest import Forest
from pydevmap.methods.model_file import save_model
from pydevmap.pulp.toolchain import target_flags
from pydevmap.studies.pulp import MCA
from pydevmap.toolchain.wrapper import WRAPPER

RISCV = ["--target=riscv32-unknown-elf", "-march=rv32imc_zfinx", "-ffreestanding"]


def run_tool(name, *arguments, text):
    program = shutil.which(f"{name}-{_core.LLVM_MAJOR}")
    if not program:
        pytest.skip(f"needs {name}-{_core.LLVM_MAJOR}")
    command = [program, "-mtriple=x86_64-unknown-linux-gnu", "-mcpu=skylake", *arguments]
    return subprocess.check_output(command, input=text, text=True)


def features_from_the_tools(canonical):
    module = re.sub(r"(?m)^target .*", "", canonical).replace("= external", "= external dso_local")
    assembly = run_tool("llc", "-relocation-model=static", text=module)
    lines = re.findall(r"(?m)^\t(?!call|ret)[a-z].*\n", assembly)
    passes = min(100, 20000 // len(lines))
    report = run_tool("llvm-mca", "--json", f"-iterations={passes}", text="".join(lines))
    (block,) = json.loads(report)["CodeRegions"]
    summary = block["SummaryView"]
    pressures = [0] * 10
    for entry in block["ResourcePressureView"]["ResourcePressureInfo"]:
        if entry["InstructionIndex"] == len(block["Instructions"]):
            pressures[entry["ResourceIndex"]] = entry["ResourceUsage"]
    values = [summary["uOpsPerCycle"], summary["IPC"], summary["BlockRThroughput"], *pressures]
    return dict(zip(MCA, values, strict=True))


@pytest.mark.parametrize("target", [[], RISCV], ids=["host", "riscv32"])
@pytest.mark.parametrize(
    "name", ["custom/gravity_f32", "custom/gcd_i32", "dsp/fft", "dsp/histogram", "polybench/gemver"]
)
def test_all_13_features_equal_those_of_llvm_mca(name, target):
    flags = [*target, "-fopenmp", "-fno-math-errno"]
    (kernel,) = pydevmap.load(KERNELS / f"{name}.c", flags, keep_ir=True)

    ours = {feature: kernel.features[feature] for feature in MCA}

    assert len(ours) == 13
    assert ours == pytest.approx(features_from_the_tools(kernel.ir), rel=1e-9)
    assert (ours["RPFPDiv"] > 0) == name.endswith("gravity_f32")


FOREIGN = {
    "inline assembly": (
        RISCV,
        'int id; __asm__ volatile("csrr %0, mhartid" : "=r"(id)); a[i] = id;',
    ),
    "scalable vectors": (
        ["--target=aarch64-linux-gnu", "-march=armv8-a+sve"],
        "__SVInt32_t v = *(__SVInt32_t *)(a + i); *(__SVInt32_t *)a = v + v;",
    ),
    "a target's intrinsic": (["--target=aarch64-linux-gnu"], "a[i] = __builtin_arm_rbit(a[i]);"),
    "double-double": (["--target=powerpc64le-linux-gnu"], "a[i] = a[i] / 3.1L;"),
    "wide integers": (RISCV, "a[i] = ((_BitInt(128))a[i] << 90) / a[i + 1];"),
    "a huge vector": ([], "typedef int V __attribute__((vector_size(2048))); ((V *)a)[i] *= 3;"),
    "thread-local data": (RISCV, "static _Thread_local int own; a[i] = own++;"),
}


@pytest.mark.parametrize("case", FOREIGN)
def test_code_that_x86_cannot_select_is_analysed_in_silence(region, capfd, case):
    flags, body = FOREIGN[case]
    source = f"""void f(int *a, int n) {{
      #pragma omp parallel for
      for (int i = 0; i < n; i++) {{ {body} }}
    }}"""

    kernel = region(source, *flags)

    assert kernel.features["IPC"] > 0
    assert capfd.readouterr() == ("", "")


class ByIpc(Estimator):
    """One thread if IPC is below `bound`, else two."""

    def __init__(self, bound):
        self.kind_, self.choices_, self.objective_ = "threads", (1, 2), "energy"
        self.bound = bound

    def export(self):
        return Forest.constant([0, 0]).export([f"{self.bound}", "IPC"], "softmax", [0, 1])


def test_inside_clang_it_gives_the_same_value_and_no_remarks(tmp_path):
    source, flags = KERNELS / "dsp/fft.c", [*target_flags(), "-Rpass-analysis=.*"]
    ipc = pydevmap.load(source, target_flags())[0].features["IPC"]
    output = ["-c", source, "-o", tmp_path / "fft.o"]
    plain = subprocess.run([WRAPPER, "-fdevmap=off", *flags, *output], capture_output=True)

    for bound, threads in ((ipc + 0.001, 1), (ipc - 0.001, 2)):
        save_model(ByIpc(bound), tmp_path / "ipc.safetensors", "ipc", {})
        model = f"-fdevmap-model={tmp_path}/ipc.safetensors"
        built = subprocess.run([WRAPPER, model, *flags, *output], capture_output=True, check=True)

        assert b"remark" in built.stderr and built.stderr == plain.stderr
        assert [record.decision for record in read_records(tmp_path / "fft.o")] == [threads]


def test_a_region_past_the_limit_loses_only_these_features(region):
    loops = "".join(f"for (int j = 0; j < n; j++) a[i] ^= a[j + {k}];\n" for k in range(600))
    kernel = region(
        "void f(int *a, int n) {\n#pragma omp parallel for\n"
        f"for (int i = 0; i < n; i++) {{\n{loops}}} }}"
    )
    assert not kernel.doubts and kernel.features["team_shared"] > 0
    assert not set(MCA) & kernel.features.keys()
