"""CPU time and peak memory of compiles through the wrapper, beside plain clang -O2.

First on small files, where fixed costs weigh most. Then on whole CMake projects with OpenMP, from
Debian's source packages, whose loaded code must come out identical. Their `apply` row has every
file, since each then says which of its functions are harmless.
"""

import argparse
import hashlib
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from _inputs import unpack_debian_source

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CLANG = "clang-19"
PACKAGES = ["libimagequant", "libsoxr"]
TARGETS = {"no kernels": 1.03, "OpenMP": 1.10, "apply": 1.25, "OpenCL": 1.5}
TARGET_MEGABYTES = 30


def cost(command, folder=None):
    """Return CPU seconds and peak megabytes."""
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {shlex.join(map(str, command))}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(command, rounds, folder=None, kind=None):
    """Return plain seconds, wrapped seconds and extra megabytes. The two take turns to go first."""
    plain, wrapped = [], []
    flags = ["-fdevmap=apply"] if kind == "apply" else []
    for turn in range(rounds):
        pair = [(plain, command), (wrapped, [WRAPPER, *command, *flags])]
        for costs, words in pair[:: 1 if turn % 2 else -1]:
            costs.append(cost(words, folder))
    seconds = statistics.median(each[0] for each in plain)
    ratio = statistics.median(b[0] / a[0] for a, b in zip(plain, wrapped, strict=True))
    return seconds, seconds * ratio, max(b[1] for b in wrapped) - max(a[1] for a in plain)


def print_row(name, kind, results):
    plain, wrapped, megabytes = zip(*results, strict=True)
    ratio, extra = sum(wrapped) / sum(plain), max(megabytes)
    verdict = "met" if ratio <= TARGETS[kind] and extra <= TARGET_MEGABYTES else "MISSED"
    print(
        f"{name:<28}{kind:<12}{len(results):>5}{sum(plain) * 1000:>10.0f}{ratio:>8.3f}x"
        f"{TARGETS[kind]:>7.2f}x{extra:>+8.1f}  {verdict}",
        flush=True,
    )


def small_files(scratch, rounds):
    opencl = ["--target=spir64", "-emit-llvm"]
    for kind, file, flags in [
        ("no kernels", "make-openmp/main.c", []),
        ("OpenMP", "make-openmp/filter.c", ["-fopenmp"]),
        ("apply", "make-openmp/filter.c", ["-fopenmp"]),
        ("OpenCL", "cmake-opencl/kernels/matmul.cl", opencl),
    ]:
        command = [CLANG, "-O2", *flags, "-c", EXAMPLES / file, "-o", scratch / "small.o"]
        print_row(Path(file).name, kind, [compare(command, rounds, kind=kind)])


def build(project, folder, compiler):
    """Return a digest of what each program and shared library loads."""
    shutil.rmtree(folder, ignore_errors=True)
    configure = ["cmake", "-S", project, "-B", folder, f"-DCMAKE_C_COMPILER={compiler}"]
    configure += ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_FLAGS_RELEASE=-O2 -DNDEBUG"]
    configure += ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5"]
    configure += ["-DLIB_INSTALL_DIR=lib"]
    environment = {**os.environ, "LDFLAGS": "-Wl,--build-id=none", "PYDEVMAP_CC": CLANG}
    for command in (configure, ["cmake", "--build", folder]):
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        if result.returncode:
            sys.exit(result.stdout + result.stderr)
    images = {}
    for path in folder.rglob("*"):
        is_linked = path.is_file() and not path.is_symlink() and os.access(path, os.X_OK)
        if is_linked and "CMakeFiles" not in path.parts and path.read_bytes()[:4] == b"\x7fELF":
            image = subprocess.check_output(["llvm-objcopy-19", "-O", "binary", path, "-"])
            images[path] = hashlib.sha256(image).hexdigest()
    return images


def whole_project(project, folder, rounds):
    plain, wrapped = build(project, folder, CLANG), build(project, folder, WRAPPER)
    if not plain or plain != wrapped:
        sys.exit(f"{project.name}: the loaded code differs, or nothing was linked")
    regions = len(read_records(*wrapped))
    results = {"no kernels": [], "OpenMP": [], "apply": []}
    entries = json.loads((folder / "compile_commands.json").read_text())
    for entry in {each["file"]: each for each in entries}.values():
        _, *arguments = shlex.split(entry["command"])
        output = Path(entry["directory"], arguments[arguments.index("-o") + 1])
        has_regions = output.exists() and read_records(output)
        # Few files have regions, so noise would not average out over them.
        repeats = rounds * (5 if has_regions else 1)
        for kind in ["OpenMP" if has_regions else "no kernels", "apply"]:
            results[kind].append(compare([CLANG, *arguments], repeats, entry["directory"], kind))
    for kind, measured in results.items():
        if measured:
            print_row(project.name, kind, measured)
    return f"{project.name}: {regions} regions; {len(plain)} linked files load identical bytes"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--project", type=Path, nargs="*", help="CMake projects in C to use instead"
    )
    parser.add_argument("--rounds", type=int, default=1, help="the least for any file")
    args = parser.parse_args()
    print(f"{'':<28}{'kind':<12}{'files':>5}{'clang ms':>10}{'ratio':>9}{'target':>8}{'MB':>8}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        small_files(scratch, 40 * args.rounds)
        projects = args.project or [unpack_debian_source(each, scratch) for each in PACKAGES]
        summaries = [whole_project(each, scratch / "build", args.rounds) for each in projects]
    print(*summaries, sep="\n")


if __name__ == "__main__":
    main()
