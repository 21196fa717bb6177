"""Run the plugin over code that others wrote, with plain clang as the oracle.

OpenMP C++: libstdc++'s parallel mode, and CImg and Eigen from `apt-get download`. OpenCL: CLgen's
1,000 kernels. Every object must hold the same code under annotate, every canonical kernel must
verify, and every program must print the same result with its thread counts applied.
"""

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from _inputs import add_data_option, unpack_debian_packages

import pydevmap
from pydevmap import _core
from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

RULE = [{"max_iterations": 50, "decision": 1}, {"decision": 2}]
PROGRAMS = {
    "parallel_mode": """
        #include <cstdio>
        #include <parallel/algorithm>
        #include <parallel/numeric>
        #include <vector>
        namespace p = __gnu_parallel;
        int main() {
          std::vector<long> a(200000), b(a.size()), c(2 * a.size());
          for (size_t i = 0; i < a.size(); i++) a[i] = i * 7919 % 10007;
          p::transform(a.begin(), a.end(), b.begin(), [](long x) { return x * x % 991; });
          p::nth_element(a.begin(), a.begin() + 999, a.end());
          p::sort(a.begin(), a.end());
          p::stable_sort(b.begin(), b.end());
          p::merge(a.begin(), a.end(), b.begin(), b.end(), c.begin());
          p::partial_sum(c.begin(), c.end(), c.begin());
          auto end = p::set_union(a.begin(), a.end(), b.begin(), b.end(), c.begin());
          long place = p::find(a.begin(), a.end(), 77) - a.begin();
          std::printf("%ld %ld\\n", p::accumulate(c.begin(), end, 0L), place);
        }""",
    "eigen": """
        #include <Eigen/Dense>
        #include <Eigen/Sparse>
        #include <cstdio>
        int main() {
          auto element = [](long i, long j) { return int(i * j % 5); };
          Eigen::MatrixXi a = Eigen::MatrixXi::NullaryExpr(300, 300, element);
          Eigen::SparseMatrix<int, Eigen::RowMajor> s = a.sparseView();
          Eigen::MatrixXi dense = a * a, sparse = s * a;
          Eigen::VectorXi column = s * a.col(3);
          std::printf("%d %d %d\\n", dense.trace(), sparse.trace(), column.sum());
        }""",
    "cimg": """
        #define cimg_display 0
        #define cimg_use_openmp 1
        #include <CImg.h>
        int main() {
          cimg_library::CImg<float> a(300, 300, 1, 3), mask(3, 3, 1, 1, 1);
          cimg_forXYC(a, x, y, c) a(x, y, c) = (x * y + c) % 251;
          a.blur(2).erode(3).convolve(mask).resize(400, 400, 1, 3, 5).rotate(10).blur_median(3);
          a.normalize(0, 255).RGBtoHSV().sqr().cumulate('x').threshold(40);
          std::printf("%.0f\\n", a.sum());
        }""",
}


def check_readings(path, flags):
    kernels = pydevmap.load(path, flags, keep_ir=True)
    for kernel in kernels:
        if kernel.ir is None:
            sys.exit(f"{kernel.id}: {kernel.doubts}")
        _core.upgrade_ir(kernel.ir.encode(), kernel.id.encode())
    return len(kernels)


def check_program(name, folder, clang, level):
    def run(*command):
        environment = os.environ | {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "passive"}
        environment["SOURCE_DATE_EPOCH"] = "0"  # CImg compiles in __TIME__.
        return subprocess.check_output(command, cwd=folder, env=environment)

    source = folder / f"{name}.cpp"
    source.write_text(PROGRAMS[name])
    flags = [level, "-fopenmp", "-w", f"-I{folder}/usr/include", f"-I{folder}/usr/include/eigen3"]
    command = [clang, *flags, "-c", source]
    run(*command, "-o", "plain.o")
    run(WRAPPER, *command, "-o", "annotated.o")
    dumps = []
    for built in ("plain.o", "annotated.o"):
        run("llvm-objcopy-19", "--remove-section=.debug.pydevmap", built, "rest.o")
        dumps.append(run("llvm-objdump-19", "--full-contents", "--reloc", "rest.o"))
    if dumps[0] != dumps[1]:
        sys.exit(f"{name}: annotate changed the object")

    ids = sorted({record.id for record in read_records(folder / "annotated.o")})
    pins = {"decisions": [{"id": each, "rule": RULE} for each in ids]}
    (folder / "pins.json").write_text(json.dumps(pins))
    apply = ["-fdevmap=apply", "-fdevmap-decisions=pins.json", "-fverify-intermediate-code"]
    run(WRAPPER, *command, *apply, "-o", "applied.o")
    results = []
    for built in ("plain.o", "applied.o"):
        run(clang, "-fopenmp", built, "-o", "program")
        results.append(run("./program"))
    if results[0] != results[1]:
        sys.exit(f"{name}: apply changed the result: {results}")
    records = read_records(folder / "applied.o")
    print(f"{name}: {check_readings(source, flags)} regions; same code, same result")
    for reason, count in Counter(each.abstained or "applied" for each in records).most_common():
        print(f"  {count:4} {reason[:90]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--level", default="0", help="clang's -O level (default: 0, the quickest)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unpack_debian_packages(["cimg-dev", "libeigen3-dev"], folder)
        for program in PROGRAMS:
            check_program(program, folder, "clang++-19", f"-O{args.level}")
        with tarfile.open(args.data / "clgen" / "clgen-1000.tar.bz2") as archive:
            archive.extractall(folder / "clgen", filter="data")
        files = sorted((folder / "clgen").rglob("*.cl"))
        kernels = sum(check_readings(file, ["-Wno-int-conversion"]) for file in files)
        print(f"CLgen: {kernels} kernels in {len(files)} files; every canonical form verifies")


if __name__ == "__main__":
    main()
