"""How many of the regions that Cython writes for two packages from PyPI `apply` may change.

Only the modules with `prange` are built, from the source distributions and with their projects'
directives. Each is linked as an extension module, with no declaration and no force.
"""

import argparse
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from _reach import print_causes, print_reach, regions_of, replay_flags

from pydevmap.toolchain.wrapper import WRAPPER

# pip would build a source distribution in order to download it, and unearth does not.
TOOLS = ["cython>=3.1,<4", "numpy", "scipy", "unearth"]
EXPAND = """
import sys
from pathlib import Path
from Cython import Tempita
for path in Path(sys.argv[1]).rglob("*.tp"):
    path.with_suffix("").write_text(Tempita.sub(path.read_text()))
"""


@dataclass(frozen=True)
class Project:
    version: str
    directives: str
    cpp: str  # A pattern for the modules that are C++.


PROJECTS = {
    "scikit-learn": Project(
        "1.7.2",
        "language_level=3,boundscheck=False,wraparound=False,initializedcheck=False,"
        "nonecheck=False,cdivision=True",
        "_pairwise_distances_reduction",
    ),
    "scikit-image": Project("0.25.2", "language_level=3", "_cascade|_remap"),
}


def run(*command, folder=None):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}\n{done.stderr[-4000:]}")
    return done.stdout


def install_tools(work):
    """Return the folder of their programs."""
    programs = work / "venv/bin"
    if not (programs / "unearth").exists():
        run(sys.executable, "-m", "venv", programs.parent)
        run(programs / "pip", "install", *TOOLS)
    return programs


def unpack(name, tools, work):
    folder, version = work / name, PROJECTS[name].version
    if not (folder / "tree").exists():
        shutil.rmtree(folder, ignore_errors=True)
        run(tools / "unearth", "--no-binary", "--download", folder, f"{name}=={version}")
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder / "unpacked", filter="data")
        root = next((folder / "unpacked").iterdir())
        run(tools / "python", "-c", EXPAND, root)
        root.rename(folder / "tree")
    return folder / "tree"


def build(module, project, tree, tools, flags):
    """Return the regions of one module."""
    is_cpp = bool(re.search(project.cpp, str(module)))
    source, linked = module.with_suffix(".cpp" if is_cpp else ".c"), module.with_suffix(".so")
    if not (tree / source).exists():
        options = ["-X", project.directives, "-I.", *["--cplus"] * is_cpp]
        run(tools / "cython", *options, module, "-o", source, folder=tree)
    compiler = "clang++-19" if is_cpp else "clang-19"
    run(WRAPPER, compiler, *flags, source, "-lm", "-o", linked, folder=tree)
    return regions_of(tree / linked)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PACKAGE", help=", ".join(PROJECTS))
    parser.add_argument("--work", type=Path, help="a folder that keeps the tools and Cython's C")
    parser.add_argument("--only", default="", metavar="REGEX", help="of the modules' paths")
    parser.add_argument("--level", default="1", help="of optimisation (default: 1)")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--causes", action="store_true", help="list each refused region")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in PROJECTS]:
        parser.error(f"no package is named {', '.join(unknown)}")
    every_region = []
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        work = (args.work or Path(scratch)).resolve()
        tools = install_tools(work)
        numpy = run(tools / "python", "-c", "import numpy; print(numpy.get_include())").strip()
        flags = [*replay_flags(work), f"-O{args.level}", "-w", "-DNDEBUG", "-fopenmp", "-fPIC"]
        flags += ["-shared", f"-I{numpy}", f"-I{sysconfig.get_path('include')}"]
        for name in args.names or PROJECTS:
            tree = unpack(name, tools, work)
            found = (each for each in sorted(tree.rglob("*.pyx")) if "prange(" in each.read_text())
            modules = [each.relative_to(tree) for each in found if re.search(args.only, str(each))]
            build_one = partial(build, project=PROJECTS[name], tree=tree, tools=tools, flags=flags)
            by_module = dict(zip(modules, pool.map(build_one, modules), strict=True))
            for module, regions in by_module.items():
                print(f"  {module}: {sum(not each.needs for each in regions)} of {len(regions)}")
            if not all(by_module.values()):
                sys.exit(f"a module of {name} has no record")
            regions = [each for found in by_module.values() for each in found]
            every_region += regions
            print_reach(name, regions)
            print_causes(regions, args.causes)
    print_reach("all", every_region)


if __name__ == "__main__":
    main()
