"""A bad program ends with its cause, and with the core and the pc where there is one."""

import random
import re
import struct
import sys
from pathlib import Path

import pytest

from pydevmap import PydevmapError
from pydevmap.pulp.program import Executable
from pydevmap.pulp.simulator import simulate
from pydevmap.pulp.toolchain import build_kernel


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (".word 0xffffffff", "illegal instruction 0xffffffff"),
        (".half 0", "illegal instruction 0x00000000"),
        (".word 0x0002a007", "illegal instruction"),  # flw, which Zfinx lacks
        (".word 0x00a5a52f", "illegal instruction"),  # amoadd.w
        (".word 0x00005053", "illegal instruction"),  # fadd.s with rounding mode 5
        ("csrr t0, 0x123", "illegal instruction"),
        ("csrw mhartid, t0", "illegal instruction"),
        ("ecall", "ecall"),
        ("lw t0, 0(zero)", "load from the wild address 0x00000000"),
        ("sb t0, 0x3fc(s1)", "store to the wild address 0x102043fc"),
        ("jr s0", "wild jump to the address 0x10000000"),
    ],
)
def test_a_fault_names_the_core_and_the_pc(assemble, code, cause):
    program = assemble(f".option norvc\nli t0, 2\nbne a0, t0, 1f\n{code}\n1:", cores=3)
    pc = program.parse().find_symbol("kernel") + 8
    with pytest.raises(PydevmapError, match=f"bare.elf: core 2 at pc {pc:#x} in kernel: {cause}"):
        simulate(program)


def test_a_store_past_the_end_of_tcdm(assemble):
    with pytest.raises(PydevmapError, match="0x10010000: the data overflow the 64 KiB of TCDM"):
        simulate(assemble("1: sw zero, 0(s0); addi s0, s0, 4; j 1b"))


def test_a_deadlock_says_who_waits_for_what(assemble):
    code = "li t0, 3; sw t0, 0x200(s1); lw t0, 0xc0(s1); lw t0, 0x21c(s1)"
    with pytest.raises(PydevmapError, match="deadlock") as error:
        simulate(assemble(code, cores=2))
    waits = re.findall(r"core \d waits for a (\w+) at pc 0x1c\w+ in kernel", str(error.value))
    assert sorted(waits) == ["barrier", "mutex"]


def test_an_endless_loop_ends_at_the_cycle_limit(assemble, cli):
    program = assemble("1: j 1b")
    pc = program.parse().find_symbol("kernel")
    message = cli("simulate", program.name, "--max-cycles", 5000, status=1).stderr
    assert f"limit of 5000 cycles: core 0 is at pc {pc:#x}" in message


def test_an_exit_status_fails_the_command(assemble, cli):
    program = assemble("li t0, 0x1a1040a0; li t1, 0x80000003; sw t1, 0(t0)")
    assert "ended with status 3" in cli("simulate", program.name, status=1).stderr


def patched(program, offset, layout, *values):
    elf = bytearray(program.elf)
    struct.pack_into(layout, elf, offset, *values)
    return bytes(elf)


def test_files_that_are_not_programs_for_the_cluster(traced_program):
    first_segment = 52
    cases = {
        "not an ELF file": b"#!/bin/sh\n",
        "for another machine": Path(sys.executable).read_bytes(),
        "64-bit RISC-V": patched(traced_program, 4, "B", 2),
        "not a linked program": patched(traced_program, 16, "<H", 1),
        "floating-point registers": patched(traced_program, 36, "<I", 3),
        "entry point": patched(traced_program, 24, "<I", 0x1C000000),
        "not linked for PULP": patched(traced_program, first_segment + 12, "<I", 0x10000),
        "overflow the 64 KiB": patched(traced_program, first_segment + 32 + 20, "<I", 70000),
        "cut short": traced_program.elf[:5000],
    }
    for cause, elf in cases.items():
        with pytest.raises(PydevmapError, match=f"^bad.elf: .*{cause}"):
            simulate(Executable("bad.elf", elf))


def test_damaged_programs_run_or_are_refused(traced_program):
    rng, refused = random.Random(0), 0
    places = [*range(148), *range(0x1000, 0x1600), *range(-600, 0)]
    for _ in range(400):
        elf = bytearray(traced_program.elf)
        for place in rng.sample(places, 3):
            elf[place] = rng.randrange(256)
        try:
            simulate(Executable("bad.elf", bytes(elf)), max_cycles=20_000)
        except PydevmapError:
            refused += 1
    assert 40 < refused < 400


@pytest.mark.parametrize(
    ("body", "size", "cause"),
    [
        ("", 60000, r"the data overflow TCDM by \d+ bytes"),
        ("#pragma omp task\na[0]++;", 512, "uses __kmpc_omp_task.*, which the PULP runtime lacks"),
        ("a[0] = b;", 512, "mine.c:6:8: error: use of undeclared identifier"),
    ],
)
def test_kernels_that_cannot_be_built(kernel_file, body, size, cause):
    with pytest.raises(PydevmapError, match=cause):
        build_kernel(kernel_file(body), [f"-DBYTES={size}"])


def test_a_stack_overflow_is_caught_before_it_spoils_a_neighbour(kernel_file):
    deep = "int f(int n) { volatile int v[50]; v[n % 50] = n; return n ? f(n - 1) + v[0] : 0; }"
    program = build_kernel(kernel_file("a[0] = f(a[100]);", before=deep), ["-DBYTES=512"])
    with pytest.raises(PydevmapError, match=r"core 0 at pc \w+ in f: stack overflow.*--stack"):
        simulate(program)
