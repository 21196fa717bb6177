"""The simulator against GVSoC's recorded counts, and against its timing rules one by one."""

import csv
import gzip
import json

import pytest

from pydevmap.pulp.simulator import simulate

NOT_COUNTS = {"gvsoc", "kernel", "bytes", "cores", "icache", "timer_cycles", "checksum"}


def test_every_count_equals_gvsocs(reference, reference_programs):
    runs = {name: simulate(program) for name, program in reference_programs.items()}
    with (reference / "counts.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 384
    for row in rows:
        name = f"{row['kernel']}_{row['bytes']}_c{row['cores']}"
        call = ["cold", "warm"].index(row["icache"])
        expected = {column: int(row[column]) for column in row.keys() - NOT_COUNTS}
        assert expected.items() <= runs[name].calls[call].items(), name
        lines = runs[name].stdout.split()
        assert lines[call] == f"timer={int(row['timer_cycles']):08x}"
        assert lines[-1] == f"checksum={row['checksum']}"


def test_counts_on_our_own_runtime_equal_gvsocs(reference, runtime_programs):
    """The bundled kernels, and programs with code or data in L2's interleaved banks."""
    with gzip.open(reference / "runtime-counts.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if "unaligned" not in row["source"]]
    assert (len(rows), sum("programs/" not in row["source"] for row in rows)) == (824, 664)
    for cold, warm in zip(rows[::2], rows[1::2], strict=True):
        run = simulate(runtime_programs[cold["elf"]].on_cores(int(cold["cores"])))
        for row, call in zip((cold, warm), run.calls, strict=True):
            names = row.keys() - NOT_COUNTS - {"elf", "source", "flags", "builtin_equal"}
            assert {name: int(row[name]) for name in names}.items() <= call.items(), row["elf"]


def test_the_simulator_and_the_trace_give_the_same_columns(reference, traced_program):
    totals = json.loads((reference / "totals.json").read_text())
    expected = totals["fdiv_f32_512_c8.gvsoc2023.trace.gz"]
    del expected["start"], expected["end"]  # The controller's boot is not timed.
    (call,) = simulate(traced_program).calls
    assert expected.items() <= call.items()


COSTS = [
    ("add t0, t1, t2", 1),
    ("lw t0, 0(s0); add t1, t2, t2", 2),
    ("lw t0, 0(s0); add t1, t2, t0", 3),
    ("lw t0, 0(s0); sw t0, 4(s0)", 3),
    ("lw t0, 0(s0); fmadd.s t1, t2, t2, t0", 3),
    ("lw t0, 0(s0); lui t1, 0x28", 2),  # The constant's bits name t0 in another format.
    ("lw t0, 2(s0)", 2),
    ("mul t0, t1, t1; add t2, t0, t0", 3),
    ("mulh t0, t1, t1", 5),
    ("mulhu t0, t1, t1", 5),
    ("bne zero, zero, 1f; 1:", 1),
    ("beq zero, zero, 1f; 1:", 3),
    ("j 1f; 1:", 2),
    ("li t1, 1; divu t0, t2, t1", 1 + 31 + 3),
    ("li t1, 1024; rem t0, t2, t1", 1 + 21 + 3),
    ("li t1, -1024; div t0, t2, t1", 1 + 21 + 2),
    ("li t1, -1024; remu t0, t2, t1", 1 + 0 + 3),
    ("fadd.s t0, t1, t1; fmul.s t0, t0, t0", 2),
    ("fdiv.s t0, t1, t1; fsqrt.s t0, t1", 28),
    ("lui t1, 0x1c000; lw t0, 0(t1)", 1 + 15),
    ("lui t1, 0x1c040; sw t0, 0(t1)", 1 + 15),
    ("lw t0, 0xc0(s1); sw zero, 0xc0(s1)", 2),
]


@pytest.mark.parametrize(("code", "cycles"), COSTS)
def test_cycles_of_one_core_with_a_warm_cache(assemble, code, cycles):
    ret = 2
    assert simulate(assemble(code)).calls[1]["cycles"] == cycles + ret


def test_accesses_are_counted_by_where_they_go(assemble):
    code = """
        lui t1, 0x1c000; lw t0, 0(t1); sb t0, 5(t1); sh t0, 6(t1)
        lui t1, 0x10100; lw t0, 0(t1); lw t0, 0(s0)
        lw t0, 0(s1); feq.s t0, t1, t1
    """
    expected = {"l2_reads": 1, "l2_writes": 2, "insn_l2": 3, "insn_periph": 1, "insn_fp": 1}
    expected |= {"insn_tcdm": 2, "tcdm_reads": 2, "tcdm_writes": 1, "insn_alu": 3, "insn": 10}
    assert expected.items() <= simulate(assemble(code)).calls[1].items()


def in_step(code, cores):
    """Have the cores repeat `code` 200 times between two barriers."""
    wait = ".insn i 0x03, 6, t0, 0x21c(s1)"
    return f"""
        li t0, {2**cores - 1}; sw t0, 0x200(s1); sw t0, 0x20c(s1); {wait}
        li t5, 10
    1:  .rept 20
        {code}
        .endr
        addi t5, t5, -1; bnez t5, 1b; {wait}
    """


@pytest.mark.parametrize(
    ("code", "cores", "cycles_each"),
    [
        ("fadd.s t1, t2, t2", 4, 1),
        ("fadd.s t1, t2, t2", 8, 2),
        ("flt.s t1, t2, t2", 8, 1),
        ("fdiv.s t1, t2, t2", 8, 8 * 14),
        ("lw t1, 0(s0)", 8, 8),
        ("mulh t1, t2, t2", 8, 5),
    ],
)
def test_shared_units_bound_the_throughput(assemble, code, cores, cycles_each):
    cycles = simulate(assemble(in_step(code, cores), cores)).calls[1]["cycles"]
    assert 200 * cycles_each <= cycles < 200 * cycles_each + 100
