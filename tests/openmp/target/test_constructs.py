import json
import subprocess
from pathlib import Path

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

from .constructs import OFFLOAD, run_offloading

KERNELS = """\
void saxpy(int n, double a, const double *x, double *y) {
#pragma omp target teams distribute parallel for map(to: x[0:n]) map(tofrom: y[0:n])
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}
void product(int n, const double *a, double *c) {
#pragma omp target teams distribute parallel for collapse(2) map(to: a[0:n*n]) map(from: c[0:n*n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double s = 0;
      for (int k = 0; k < n; k++) s += a[i * n + k] * a[k * n + j];
      c[i * n + j] = s;
    }
}
"""
MAIN = """\
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = atoi(argv[1]), m = atoi(argv[2]), calls = atoi(argv[3]);
  double *x = calloc(n + m * m, 8), *y = calloc(n + m * m, 8);
  for (int i = 0; i < n; i++) x[i] = i % 3;
  for (int call = 0; call < calls; call++) saxpy(n, 2, x, y);
  printf("%g\\n", y[n - 1]);
  if (m) product(m, x, y);
}
"""


def build(text, *flags, name="k.c"):
    Path(name).write_text(text)
    done = subprocess.run([WRAPPER, *flags, name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def constructs(path):
    return {each.id: each for each in read_records(Path(path)) if each.dialect}


def pins(*entries):
    Path("pins.json").write_text(json.dumps(entries))
    return ["-fdevmap=apply", "-fdevmap-decisions=pins.json"]


def test_fixed_sizes_give_a_plain_decision(cli_json):
    text = KERNELS.replace("int n, double a", "double a").replace("int n, const", "const")
    Path("k.c").write_text(f"enum {{ n = 4096 }};\n{text}")
    found = cli_json("annotate", "k.c")["decisions"]
    sides = {each["id"]: each["decision"] for each in found if each["kind"] == "device"}
    assert sides == {"k.c:saxpy#0": "cpu", "k.c:product#0": "gpu"}
    assert [each["id"] for each in found if each["kind"] == "threads"] == list(sides)


@pytest.mark.parametrize(
    ("architecture", "model"), [("sm_70", "nvidia-v100"), ("gfx906", "amd-mi50")]
)
def test_a_compile_for_a_gpu_takes_its_profile(architecture, model):
    flags = [f"--offload-arch={architecture}", "-nogpulib", "-nogpuinc", "-foffload-lto"]
    build(KERNELS, "-fopenmp", *flags, "-O2", "-fdevmap=apply", "-c")
    assert [(each.model, each.applied) for each in constructs("k.o").values()] == [
        (model, True)
    ] * 2


def test_each_launch_goes_where_the_same_sizes_would_go_if_they_were_fixed(cli_json):
    build(KERNELS + MAIN, *OFFLOAD, "-O2", "-fdevmap=apply", "-fdevmap-model=nvidia-v100")
    for size in (16, 900):
        text = KERNELS.replace("int n, double a", "double a").replace("int n, const", "const")
        Path("fixed.c").write_text(f"enum {{ n = {size} }};\n{text}")
        found = cli_json("annotate", "fixed.c", "-fdevmap-model=nvidia-v100")["decisions"]
        offloaded = [each["function"] for each in found if each["decision"] == "gpu"]
        assert offloaded == ["product"] * (size > 16)
        assert run_offloading(["./a.out", str(size), str(size), "1"])[1] == offloaded


@pytest.mark.parametrize(("size", "bound"), [("transfer", 2400), ("iterations", 100)])
def test_a_pinned_rule_reads_the_sizes_of_each_launch(size, bound):
    rule = [{f"max_{size}": bound, "decision": "cpu"}, {"decision": "gpu"}]
    flags = pins({"id": "k.c:saxpy#0", "rule": rule}, {"id": "k.c:saxpy#0", "decision": 1})
    assert not build(KERNELS + MAIN, *OFFLOAD, *flags)
    assert run_offloading(["./a.out", "100", "0", "1"]) == ("0\n", [])
    assert run_offloading(["./a.out", "101", "0", "1"]) == ("2\n", ["saxpy"])


def test_a_report_serves_as_pins(cli):
    build(KERNELS, *OFFLOAD, "-c")
    Path("pins.json").write_text(cli("report", "--json", "k.o").stdout)
    build(KERNELS, *OFFLOAD, "-c", "-fdevmap=apply", "-fdevmap-decisions=pins.json")
    assert all(each.applied and each.model == "pinned" for each in constructs("k.o").values())
    cli("report", "k.o", "--check", "pins.json")


def test_a_side_for_a_region_is_reported():
    text = "void f(int *a) {\n#pragma omp parallel for\n for (int i = 0; i < 9; i++) a[i]++;\n}"
    said = build(text, "-fopenmp", "-c", *pins({"id": "k.c:f#0", "decision": "gpu"}))
    assert "k.c:f#0 takes no device decision" in said


@pytest.mark.parametrize(
    "header",
    [
        "static int f(void) { return 1; }\n#pragma omp begin declare variant "
        "match(device={kind(nohost)})\nstatic int f(void) { return 2; }\n"
        "#pragma omp end declare variant\n",
        "#ifdef OTHER\n#define f() 2\n#else\n#define f() 1\n#endif\n",
        "static int f(void) { return 1; }\n#pragma omp begin declare \\\r\n variant "
        "match(device={kind(nohost)})\n#pragma omp end declare /**/ variant\n",
        "/* http://a */ #ifdef OTHER\nint more;\n#endif\n#define f() 1\n",
    ],
)
def test_code_that_only_the_device_gets_keeps_a_construct_there(header):
    Path("f.h").write_text(header)
    text = '\ufeff#include "f.h"\nvoid g(int *r) {\n#pragma omp target map(r[0:1])\n *r = f();\n}\n'
    pin = {"id": "k.c:g#0", "decision": "cpu"}
    flags = [*OFFLOAD, "-c", "-Xarch_device", "-DOTHER"]
    said = build(text, *flags, "-Rpass-missed=pydevmap", *pins(pin))
    assert "stays on the device: the device may run other code" in said
    # A macro shows its difference where it is used.
    assert ("k.c:4" if "f() 2" in header else "f.h:") in said
    assert not constructs("k.o")["k.c:g#0"].applied
    build(text, *flags, *pins({**pin, "force": True}))
    assert constructs("k.o")["k.c:g#0"].applied


def test_members_templates_and_a_loop_for_teams_alone():
    text = """\
#include <cstdio>
template <class T> struct Field {
  int n; T *in, *out;
  void step() {
#pragma omp target teams distribute num_teams(1) map(to: in[0:n]) map(from: out[0:n])
    for (int i = 0; i < n; i++) out[i] = 2 * in[i];
  }
};
int main() { int a[] = {1, 2, 3}, b[3]; Field<int>{3, a, b}.step(); printf("%d\\n", b[2]); }
"""
    build(text, *OFFLOAD, "-fdevmap=apply", "-lstdc++", name="k.cpp")
    assert run_offloading(["./a.out"]) == ("6\n", [])


def test_measured_sides_become_pins(cli, cli_json):
    build(KERNELS + MAIN, *OFFLOAD, "-O2", "-fdevmap=measure")
    command = ["-o", "t.csv", "--repeats", "3", "--", "./a.out", "1000", "8", "50"]
    rows = {row["kernel"]: row for row in cli_json("measure", *command)["rows"]}
    row = rows["k.c:saxpy#0"]
    assert (row["transfer"], row["iterations"], row["calls"]) == (24_000, 1000, 50)
    assert row["runtime_cpu"] > 0 and row["runtime_gpu"] > 0
    lines = Path("t.csv").read_text().splitlines()
    names = lines[0].split(",")
    edited = [line.split(",") for line in lines[1:]]
    for cells in edited:
        for name, cell in (("runtime_cpu", "1e-6"), ("runtime_gpu", "1e-3"), ("noisy", "false")):
            cells[names.index(name)] = cell
        for at in (at for at, name in enumerate(names) if name.endswith("demand") and cells[at]):
            cells[at] = f'"{int(cells[at]):,}"'  # As a spreadsheet groups the digits.
    Path("t.csv").write_text("\n".join(map(",".join, [names, *edited])))
    cli("pin", "t.csv", "-o", "pins.json")
    build(KERNELS + MAIN, *OFFLOAD, "-fdevmap=apply", "-fdevmap-decisions=pins.json")
    assert run_offloading(["./a.out", "1000", "8", "1"])[1] == []
    assert run_offloading(["./a.out", "1001", "9", "1"])[1] == ["saxpy", "product"]


def test_regions_and_constructs_get_a_table_each(cli_json):
    region = "#pragma omp parallel for\n  for (int i = 0; i < n; i++) x[i]"
    build(
        KERNELS + MAIN.replace("  for (int i = 0; i < n; i++) x[i]", region),
        *OFFLOAD,
        "-fdevmap=measure",
    )
    command = ["-o", "t.csv", "--threads", "1,2", "--repeats", "2", "--", "./a.out", "99", "0", "9"]
    found = cli_json("measure", *command)
    assert [row["kernel"] for row in found["rows"]] == ["k.c:main#0"]
    assert [row["kernel"] for row in found["constructs"]["rows"]] == ["k.c:saxpy#0"]
    assert "runtime_gpu" in Path("t.devices.csv").read_text()


def test_tune_moves_a_construct_that_only_copies(cli_json):
    text = KERNELS.replace("i < n; i++) y[i] +=", "i < 4; i++) y[i] +=") + MAIN
    Path("k.c").write_text(text)
    command = f"$CC {' '.join(OFFLOAD)} -O1 k.c"
    run = ["./a.out", "500000", "0", "40"]
    found = cli_json("tune", "--build", command, "-o", "pins.json", "--", *run)
    [construct] = [each for each in found["regions"] if each["kind"] == "device"]
    # The model may have moved it already.
    assert construct["decision"].startswith(("cpu", "no pin"))
    assert run_offloading(run)[1] == []


def test_the_source_route_leaves_a_construct_and_its_region_alone(cli):
    Path("k.c").write_text(KERNELS)
    done = cli("annotate", "k.c", "--emit", "source")
    assert not done.stdout and "only -fdevmap=apply" in done.stderr
