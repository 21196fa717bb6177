"""pydevmap doctor"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple, dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydevmap.cli.output import print_json, print_table
from pydevmap.decisions.records import parse_records
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.wrapper import WRAPPER, plan, plugin_majors, run_wrapper

_KERNEL = "kernel void probe(global float *x) { x[get_global_id(0)] *= 2; }\n"
_PROGRAM = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n"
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
        raise PydevmapError(f"{error}: run apt-get install llvm-19-dev, then reinstall") from error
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
            "use clang 19 or 22, or pydevmap annotate --emit source"
        )
    return f"{chosen.compiler}, clang {chosen.clang_major}"


def _clang_of(major: int) -> str:
    for name in (f"clang-{major}", f"/usr/lib/llvm-{major}/bin/clang", "clang"):
        if shutil.which(name) and plan([name, "-fdevmap=off"]).clang_major == major:
            return name
    raise PydevmapError(f"clang {major} is missing: run apt-get install clang-{major}")


def _plugin(major: int, scratch: Path) -> str:
    (source := scratch / "probe.cl").write_text(_KERNEL)
    flags = ["-fdevmap=annotate", "--target=spir64", "-emit-llvm", "-S", "-o", "-"]
    output = run_wrapper([_clang_of(major), *flags, str(source)]).stdout
    for decision in parse_records(output, source):
        if decision.model:
            return f"decided for a test kernel with {decision.model}"
    raise PydevmapError("the plugin loads but decides nothing: reinstall pydevmap")


def _models() -> str:
    from pydevmap.decisions.model import load_model, shipped_models

    names = list(shipped_models())
    if not names:
        raise PydevmapError("the shipped models are missing: reinstall pydevmap")
    for name in names:
        load_model(name)
    return ", ".join(names)


def _openmp(scratch: Path) -> str:
    (source := scratch / "probe.c").write_text(_PROGRAM)
    try:
        run_wrapper(["-fdevmap=off", "-fopenmp", str(source), "-o", str(scratch / "probe")])
    except PydevmapError as error:
        major = plan(["-fdevmap=off"]).clang_major or 19
        raise PydevmapError(f"{error}: run apt-get install libomp-{major}-dev") from error
    return "an OpenMP program links"


def _libclang() -> str:
    from pydevmap.toolchain.libclang import bindings

    return str(bindings().conf.get_filename())


def _linker() -> str:
    if found := shutil.which("ld.lld-19") or shutil.which("ld.lld"):
        return found
    raise PydevmapError("simulate and label need lld: run apt-get install lld-19")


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
    for position, major in enumerate(plugin_majors() or [19]):
        yield _check(f"plugin {major}", partial(_plugin, major, scratch), essential=not position)
    yield _check("OpenMP", partial(_openmp, scratch))
    if core.status == "ok":
        yield _check("models", _models, essential=True)
        yield _check("libclang", _libclang)
    yield _check("lld", _linker)
    for name, (module, purpose) in _EXTRAS.items():
        yield _check(f"extra {name}", partial(_extra, name, module, purpose))


def run(args: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as scratch:
        checks = list(_checks(Path(scratch)))
    healthy = all(check.status != "error" for check in checks)
    if args.json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in checks]})
    else:
        print_table(["check", "status", "detail"], map(astuple, checks))
    return 0 if healthy else 1
