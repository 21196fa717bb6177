"""pulp-8c4f on code that it was not trained on: GVSoC's reference kernels, and examples/pulp."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pydevmap
from pydevmap.pulp.energy import energy_of, read_energy_table
from pydevmap.pulp.simulator import simulate
from pydevmap.pulp.toolchain import build_kernel, compiler_for, header_flags, target_flags

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "pulp"

WITH_A_RUN_TIME_BOUND = """
int a[4096], b[4096], n;
void setup(void) { n = COUNT; }
void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] = (a[i] ^ b[i]) * 5 + 1;
}
unsigned checksum(void) { return a[0]; }
"""


def test_it_meets_its_targets_on_gvsocs_counts(shared_data, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "thread_model.py"))
    excess = benchmark["excess_energy"](shared_data / "pulp-reference")

    assert np.mean(excess["always 8"]) == pytest.approx(0.2, abs=0.02)
    assert np.mean(excess["pulp-8c4f"]) <= 0.02
    assert np.mean(np.array(excess["pulp-8c4f"]) <= 0.05) >= 0.9


def test_a_rule_is_near_the_least_energy_at_each_run_time_size(tmp_path):
    source = tmp_path / "mix.c"
    source.write_text(WITH_A_RUN_TIME_BOUND)
    (region,) = pydevmap.load(source, [*target_flags(), "-DCOUNT=1"])
    rule = pydevmap.load_model("pulp-8c4f").decide(region)
    assert rule.decision is None

    for count in (1, 12, 60, 300, 4000):
        flags = [f"-DCOUNT={count}", "-fdevmap=apply"]
        plain = build_kernel(source, flags[:1])
        programs = [
            *map(plain.on_cores, range(1, 9)),
            build_kernel(source, flags, compiler_for(flags)),
        ]
        *fixed, applied = (energy_of(simulate(p).calls[0], read_energy_table()) for p in programs)
        cores, doubt = rule.at(iterations=count)
        assert doubt is None and cores <= count
        assert applied <= 1.05 * min(fixed)


def test_the_example_saves_energy_at_every_size():
    output = subprocess.check_output([sys.executable, EXAMPLE / "compare.py"], text=True)
    rows = [line.split() for line in output.splitlines()[1:]]
    assert len(rows) == 4
    assert all(float(applied) < 0.98 * float(plain) for _, plain, applied, *_ in rows)


@pytest.mark.parametrize("for_cluster", [False, True])
def test_the_example_saves_energy_through_its_source_too(for_cluster, cli, tmp_path):
    source = Path(shutil.copy(EXAMPLE / "motion.c", tmp_path))
    before = simulate(build_kernel(source))

    options = ("-fdevmap-model=pulp-8c4f", "-fno-math-errno", "--emit", "source")
    target = [*target_flags(), *header_flags()] * for_cluster
    patch = cli("annotate", "motion.c", *options, *target, cwd=tmp_path).stdout
    subprocess.run(["patch", "-p1"], input=patch, text=True, cwd=tmp_path, check=True)
    after = simulate(build_kernel(source))

    assert len(re.findall(r"#pragma omp parallel.*(num_threads|if ?)\(", source.read_text())) >= 4
    assert after.stdout.split()[-1] == before.stdout.split()[-1]
    table = read_energy_table()
    assert energy_of(after.calls[0], table) < 0.98 * energy_of(before.calls[0], table)
    subprocess.run(["gcc", "-fopenmp", "-Wall", "-Werror", "-c", source], cwd=tmp_path, check=True)
