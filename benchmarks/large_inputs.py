"""What the plugin adds to plain clang -O0 at the usual size and at ten times that.

-O0 is the hardest comparison: the plugin's work is the same at every level.
"""

import tempfile
from pathlib import Path

from build_overhead import CLANG, cost

from pydevmap.toolchain.wrapper import WRAPPER

INSTRUCTIONS_A_STATEMENT = 7


def long_kernel(instructions):
    statements = "".join(
        f"x = x * a[i + {n}] + {n}.5f; a[i + {2 * n}] = x;\n"
        for n in range(instructions // INSTRUCTIONS_A_STATEMENT)
    )
    start = "size_t i = get_global_id(0); float x = 1;"
    return f"kernel void k(global float *a) {{ {start}\n{statements}}}"


def many_regions(regions):
    loop = "#pragma omp parallel for\nfor (int i = 0; i < n; i++) a[i] = a[i] * {0} + 1;\n"
    return "".join(f"void f{n}(float *a, int n) {{\n{loop.format(n)}}}\n" for n in range(regions))


def regions_in_a_function(regions):
    loop = "#pragma omp parallel for\nfor (int i = 0; i < n; i++) a[i] += {0};\n"
    return f"void f(int *a, int n) {{\n{''.join(map(loop.format, range(regions)))}}}\n"


CASES = [
    ("instructions in a kernel", long_kernel, 20_000, "k.cl", ["--target=spir64", "-emit-llvm"]),
    ("regions in a file", many_regions, 200, "r.c", ["-fopenmp"]),
    ("regions in a function", regions_in_a_function, 200, "r.c", ["-fopenmp"]),
]


def main():
    with tempfile.TemporaryDirectory() as folder:
        for unit, generate, usual, name, flags in CASES:
            for size in (usual, 10 * usual):
                (Path(folder) / name).write_text(generate(size))
                command = [CLANG, "-O0", *flags, "-c", name, "-o", "out"]
                plain = min(cost(command, folder) for _ in range(3))
                wrapped = min(cost([WRAPPER, *command], folder) for _ in range(3))
                print(
                    f"{size} {unit}: {wrapped[0] - plain[0]:+.2f} s on {plain[0]:.2f} s, "
                    f"+{wrapped[1] - plain[1]:.0f} MB on {plain[1]:.0f} MB"
                )


if __name__ == "__main__":
    main()
