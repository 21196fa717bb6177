"""pydevmap doctor"""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple, dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydevmap.cli.output import print_json, print_table
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.records import read_records
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.versions import LLVM_MAJORS, SUPPORTED, find_tool, plugin_majors
from pydevmap.toolchain.wrapper import WRAPPER, first_error, plan, run_wrapper

_KERNEL = "kernel void probe(global float *x) { x[get_global_id(0)] *= 2; }\n"
_PROGRAM = """\
int x[64];
int main(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    x[i] = i;
  return x[63] != 63;
}
"""
_PINS = '{"decisions": [{"id": "probe.c:main#0", "decision": 1}]}'
_FILES = {"probe.cl": _KERNEL, "probe.c": _PROGRAM, "pins.json": _PINS}
_MODES = ("annotate", "apply", "measure")
_EXTRAS = {
    "train": ("torch", "training networks"),
    "cluster": ("distributed", "--scheduler"),
    "opencl": ("pyopencl", "measuring OpenCL devices"),
}


@dataclass(frozen=True)
class Check:
    """A `warning` concerns one feature; an `error` means that builds get no decisions."""

    name: str
    status: Literal["ok", "warning", "error"]
    detail: str


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if builds would get no decisions even with clang."


def _check(name: str, probe: Callable[[], str], essential: bool = False) -> Check:
    try:
        return Check(name, "ok", probe())
    except PydevmapError as error:
        return Check(name, "error" if essential else "warning", str(error))


def _core() -> str:
    try:
        from pydevmap import _core
    except ImportError as error:
        raise PydevmapError(f"{error}: reinstall pydevmap with LLVM {SUPPORTED}") from error
    return f"built for LLVM {_core.LLVM_MAJOR}"


def _wrapper() -> str:
    if found := shutil.which(WRAPPER.name):
        return found
    raise PydevmapError(f"not on PATH: activate the environment, or call {WRAPPER}")


def _compiler(cxx: bool) -> str:
    chosen = plan(cxx=cxx)
    if chosen.obstacle:
        raise PydevmapError(
            f"{chosen.obstacle}, so the wrapper passes through and records nothing; "
            f"use clang {SUPPORTED}, or pydevmap annotate --emit source"
        )
    return f"{chosen.compiler}, clang {chosen.clang_major}"


def _clang_of(major: int) -> str:
    if found := find_tool("clang", major):
        return found
    raise PydevmapError(f"clang {major} is missing: run apt-get install clang-{major}")


def _compile(major: int, mode: str, source: Path, *flags: str) -> list[Decision]:
    output = source.with_name(f"{mode}.o")
    try:
        run_wrapper([_clang_of(major), f"-fdevmap={mode}", *flags, str(source), "-o", str(output)])
    except PydevmapError as error:
        raise PydevmapError(f"-fdevmap={mode} fails: {error}") from error
    if decided := [each for each in read_records(output) if each.model]:
        return decided
    raise PydevmapError(f"-fdevmap={mode} decides nothing: reinstall pydevmap")


def _plugin(major: int, scratch: Path) -> str:
    kernel, program, pins = (scratch / name for name in _FILES)
    _compile(major, "annotate", kernel, "--target=spir64", "-emit-llvm", "-c")
    for mode in _MODES:
        own = [f"-fdevmap-decisions={pins}", "-O2", "-fopenmp", "-c"]
        if not _compile(major, mode, program, *own)[0].applied and mode == "apply":
            raise PydevmapError("-fdevmap=apply leaves a pinned region alone: reinstall pydevmap")
    return f"{_clang_of(major)} compiles under {', '.join(_MODES)}"


def _without_plugin(major: int) -> str:
    raise PydevmapError(f"clang {major} has no plugin: run pydevmap add-plugin {_clang_of(major)}")


def _models() -> str:
    from pydevmap.decisions.model import load_model, shipped_models

    names = list(shipped_models())
    if not names:
        raise PydevmapError("the shipped models are missing: reinstall pydevmap")
    for name in names:
        load_model(name)
    return ", ".join(names)


def _openmp(scratch: Path) -> str:
    """Builds and runs the test program with the user's own compiler."""
    source = scratch / "probe.c"
    chosen = plan(["-fdevmap=off"])
    modes = ("off",) if chosen.obstacle else ("off", *_MODES)
    (tallies := scratch / "tallies").mkdir()
    for mode in modes:
        pins = [f"-fdevmap-decisions={scratch / 'pins.json'}"] * (mode == "apply")
        try:
            run_wrapper([f"-fdevmap={mode}", *pins, "-fopenmp", str(source)], folder=scratch)
        except PydevmapError as error:
            remedy = f": run apt-get install libomp-{chosen.clang_major}-dev"
            wanted = mode == "off" and chosen.clang_major
            raise PydevmapError(f"-fdevmap={mode}: {error}{remedy if wanted else ''}") from error
        variables = {**os.environ, "PYDEVMAP_MEASURE": str(tallies)}
        result = subprocess.run([scratch / "a.out"], env=variables, capture_output=True)
        if b"libomp" in result.stderr and mode == "off":
            libraries = Path(chosen.compiler).resolve().parents[1] / "lib"
            raise PydevmapError(f"programs do not find libomp: set LD_LIBRARY_PATH={libraries}")
        if result.returncode:
            raise PydevmapError(f"a program built under -fdevmap={mode}: {first_error(result)}")
    if "measure" in modes and not any(tallies.iterdir()):
        raise PydevmapError("a program built under -fdevmap=measure records no times")
    return f"a program runs under {', '.join(modes)}"


def _linker(major: int) -> str:
    beside = shutil.which("ld.lld", path=Path(_clang_of(major)).resolve().parent)
    if found := beside or shutil.which("ld.lld"):
        return found
    raise PydevmapError(f"simulate and label need lld: run apt-get install lld-{major}")


def _extra(name: str, module: str, purpose: str) -> str:
    if find_spec(module):
        return f"{module} is installed"
    raise PydevmapError(f"only for {purpose}: in the source folder, run pip install '.[{name}]'")


def _checks(scratch: Path) -> Iterator[Check]:
    core = _check("core", _core, essential=True)
    yield core
    yield _check("wrapper", _wrapper)
    yield _check("C compiler", partial(_compiler, cxx=False))
    yield _check("C++ compiler", partial(_compiler, cxx=True))
    # The first plugin is the default one; the others serve only those who ask for their clang.
    built = plugin_majors() or LLVM_MAJORS[:1]
    for major in LLVM_MAJORS:
        if major in built:
            yield _check(f"plugin {major}", partial(_plugin, major, scratch), major == built[0])
        elif find_tool("clang", major):
            yield _check(f"plugin {major}", partial(_without_plugin, major))
    yield _check("OpenMP", partial(_openmp, scratch))
    if core.status == "ok":
        yield _check("models", _models, essential=True)
    yield _check("lld", partial(_linker, built[0]))
    for name, (module, purpose) in _EXTRAS.items():
        yield _check(f"extra {name}", partial(_extra, name, module, purpose))


def run(args: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as scratch:
        for name, text in _FILES.items():
            Path(scratch, name).write_text(text)
        checks = list(_checks(Path(scratch)))
    healthy = all(check.status != "error" for check in checks)
    if args.json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in checks]})
    else:
        print_table(["check", "status", "detail"], map(astuple, checks))
    return 0 if healthy else 1
