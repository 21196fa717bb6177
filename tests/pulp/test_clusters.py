"""Clusters of other sizes."""

from pathlib import Path

import pytest

from pydevmap import PydevmapError
from pydevmap.pulp.cluster import Cluster, read_cluster
from pydevmap.pulp.energy import DEFAULT_ENERGY
from pydevmap.pulp.layout import Layout
from pydevmap.pulp.simulator import simulate
from pydevmap.pulp.toolchain import build_kernel, checksum_in, native_checksum

LARGE = "cores = 16\nfpus = 8\nbanks = 32\ntcdm_kib = 128\n"
SCALE = "#pragma omp parallel for\nfor (int i = 0; i < N; i++) a[i] *= 3;"
REPEAT = '#pragma omp parallel\n__asm__ volatile("li t1, 50; 1: .rept 16; {}; .endr;"\n' + (
    '"addi t1, t1, -1; bnez t1, 1b" :: "r"(a + 16 * omp_get_thread_num()) : "t0", "t1");'
)


@pytest.mark.parametrize("cluster", [Cluster(16, 8, 32, 128), Cluster(1, 1, 1, 32)], ids=str)
def test_openmp_constructs_give_the_native_result(cluster):
    path = Path(__file__).parent / "programs" / "constructs.c"
    run = simulate(build_kernel(path, layout=Layout(cluster)))
    assert checksum_in(run.stdout) == native_checksum(path)


@pytest.mark.parametrize(
    ("code", "cluster", "sharers"),
    [
        ("fadd.s t0, t1, t1", Cluster(16, 2), 8),
        ("fadd.s t0, t1, t1", Cluster(12, 4), 3),
        ("lw t0, 0(%0)", Cluster(16, banks=16), 16),
        ("lw t0, 0(%0)", Cluster(16, banks=64), 4),
    ],
)
def test_shared_units_bound_the_throughput(kernel_file, code, cluster, sharers):
    path = kernel_file(REPEAT.format(code), before="#include <omp.h>")
    call = simulate(build_kernel(path, ["-DBYTES=1024"], layout=Layout(cluster))).calls[1]
    assert 800 * sharers <= call["cycles"] < 800 * sharers + 400


def test_a_program_remembers_its_cluster(cli, cli_json, kernel_file, source, tmp_path):
    source(DEFAULT_ENERGY.read_text().replace("active = 2702", "active = 45"), "low.toml")
    large, elf = source(f"{LARGE}energy = 'low.toml'", "large.toml"), tmp_path / "a.elf"
    built = cli_json("simulate", kernel_file(SCALE), "-DBYTES=98304", "--cluster", large, "-o", elf)
    call = built["calls"][0]
    assert call["insn_pe15"] == pytest.approx(call["insn_pe1"], rel=0.01)
    assert call["insn"] + call["stall_cycles"] + call["sleep_cycles"] == 16 * call["cycles"]
    assert call["energy_by_component_fj"]["other"] == 700 * call["cycles"]
    assert call["energy_by_component_fj"]["fpu"] == 8 * 191 * call["cycles"]
    assert cli_json("simulate", elf, "--energy", tmp_path / "low.toml") == built
    assert (
        "built for 16 cores"
        in cli("simulate", elf, "--cluster", source("cores = 4", "small.toml"), status=1).stderr
    )


def test_one_command_labels_and_trains(cli_json, kernel_file, source, tmp_path):
    model, large = tmp_path / "large.safetensors", source(LARGE, "large.toml")
    kernel, sizes = kernel_file(SCALE), "--bytes=8,16,32,16384,24576,32768"
    options = ["--cluster", large, "-o", tmp_path / "t.csv", "--train", model, "--jobs=1"]
    samples = cli_json("label", kernel, sizes, *options)["samples"]
    assert len(samples[0]["energy_fj"]) == 16
    assert samples[0]["cores"] <= 2 and samples[-1]["cores"] > 8
    applied = ["-DBYTES=24576", "-fdevmap=apply", f"-fdevmap-model={model}", "--cluster", large]
    assert cli_json("simulate", kernel, *applied)["calls"][0]["insn_pe8"] > 1000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cores = 17", "cores needs a whole number from 1 to 16"),
        ("cores = true", "cores needs a whole number"),
        ("cores = 2", "2 cores cannot use 4 FPUs"),
        ("banks = 24", "power of two"),
        ("core = 8", "'core' is not one of cores"),
        ("energy = 3", "name of a file"),
        ("cores: 8", "not a TOML file"),
    ],
)
def test_bad_cluster_files(source, text, cause):
    with pytest.raises(PydevmapError, match=f"c.toml: .*{cause}"):
        read_cluster(source(text, "c.toml"))
