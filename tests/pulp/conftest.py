import gzip
import subprocess
import tarfile
from pathlib import Path

import pytest

from pydevmap.pulp import toolchain
from pydevmap.pulp.library import find_library
from pydevmap.pulp.program import Program
from pydevmap.pulp.simulator import simulate
from pydevmap.toolchain.compiler import find_clang

REFERENCE = Path(__file__).parent / "reference"

# The controller starts the cores in MASK. Each gets its number in a0 and TCDM's address in s0.
BARE_PROGRAM = """
    .globl _start, kernel
_start:
    li t0, 0x10201400; li t1, -1; sw t1, 0(t0)
    li t0, 0x10200040; la t1, boot
    .irp core, 0, 1, 2, 3, 4, 5, 6, 7
    sw t1, 4 * \\core(t0)
    .endr
    li t0, 0x10200008; li t1, MASK; sw t1, 0(t0)
    wfi
boot:
    csrr a0, mhartid; li s0, 0x10000000; li s1, 0x10204000; li s2, 0x1a10f000
    li t0, 7 << 16; sw t0, 0(s1)
    li s11, 2
again:
    jal kernel
    addi s11, s11, -1; bnez s11, again
    bnez a0, done
    li t0, 0x1a1040a0; li t1, 0x80000000; sw t1, 0(t0)
done:
    wfi

    .macro print register
    .irp shift, 28, 24, 20, 16, 12, 8, 4, 0
    srli t6, \\register, \\shift; andi t6, t6, 15; addi t6, t6, 'a'; sw t6, 0(s2)
    .endr
    .endm
    .balign 16
    .type kernel, @function
kernel:
BODY
    ret
    .size kernel, . - kernel
"""


@pytest.fixture(scope="session")
def reference():
    return REFERENCE


def programs_in(name):
    with tarfile.open(REFERENCE / name) as archive:
        return {
            Path(member.name).name: Program(member.name, archive.extractfile(member).read())
            for member in archive
            if member.isfile()
        }


@pytest.fixture(scope="session")
def reference_programs():
    return {Path(name).stem: program for name, program in programs_in("elf.tar.gz").items()}


@pytest.fixture(scope="session")
def runtime_programs():
    """The programs on our own runtime that GVSoC ran, by file name."""
    return programs_in("runtime-elf.tar.xz")


@pytest.fixture
def needs_library():
    if not find_library():
        pytest.skip("needs picolibc-riscv64-unknown-elf")


@pytest.fixture
def source(tmp_path):
    def write(text, name="main.c"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def traced_program():
    return Program.read(REFERENCE / "fdiv_f32_512_c8.elf")


@pytest.fixture(scope="session")
def traces():
    """The text of that program's trace, by GVSoC version."""
    return {
        year: gzip.decompress((REFERENCE / f"fdiv_f32_512_c8.gvsoc{year}.trace.gz").read_bytes())
        for year in (2021, 2023)
    }


@pytest.fixture
def assemble(tmp_path):
    """Make a program, without the runtime, that calls `body` twice as kernel()."""

    def build(body, cores=1):
        source, elf = tmp_path / "bare.s", tmp_path / "bare.elf"
        source.write_text(BARE_PROGRAM.replace("MASK", str(2**cores - 1)).replace("BODY", body))
        link = ["-nostdlib", "-fuse-ld=lld", "-Wl,-N,--image-base=0x1c008000", "-w", "-fno-openmp"]
        subprocess.run(
            [find_clang(), *toolchain.target_flags(), *link, source, "-o", elf], check=True
        )
        return Program.read(elf)

    return build


@pytest.fixture
def printed(assemble):
    """Run `body`, and return the words that its first call gave to the macro `print`."""

    def run(body, cores=1):
        digits = simulate(assemble(body, cores)).stdout.translate(
            str.maketrans("abcdefghijklmnop", "0123456789abcdef")
        )
        return [int(digits[at : at + 8], 16) for at in range(0, len(digits) // 2, 8)]

    return run


@pytest.fixture
def kernel_file(tmp_path):
    """Write a kernel file around the body of kernel(), which may use `int a[N]`."""

    def write(body, before="", name="mine.c"):
        path = tmp_path / name
        path.write_text(
            f"#define N (BYTES / 4)\nint a[N];\n{before}\n"
            "void setup(void) { for (int i = 0; i < N; i++) a[i] = i; }\n"
            f"void kernel(void) {{\n{body}\n}}\n"
            "unsigned checksum(void) {\n"
            "  unsigned h = 0;\n  for (int i = 0; i < N; i++) h = h * 31 + a[i];\n  return h;\n}\n"
        )
        return path

    return write
