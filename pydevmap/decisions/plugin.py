"""Run the plugin over source or IR files, for the annotated IR and the decisions in it."""

import os
import shlex
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from pydevmap import _core
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.records import merge, parse_records
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.toolchain.compiler import (
    check_readable,
    compile_for_kernels,
    find_clang,
    is_ir,
    language_of,
)
from pydevmap.toolchain.database import Compile, read_database
from pydevmap.toolchain.embedded import EmbeddedSource, read_embedded
from pydevmap.toolchain.gpu_source import newer_clang_for_gpu
from pydevmap.toolchain.launch_sizes import constant_items
from pydevmap.toolchain.versions import find_tool, plugin_majors
from pydevmap.toolchain.wrapper import Plan, check_own_flags, first_error, plan, run_wrapper

Progress = Callable[[int, int], None]
_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Annotated:
    """`items` has the work-items that were read from a kernel's launches, by its name."""

    ir: bytes
    decisions: list[Decision]
    warnings: str
    items: dict[str, int] = field(default_factory=dict)


def _plan_with_plugin(flags: Sequence[str]) -> Plan:
    """The user's compiler where it can load the plugin; PYDEVMAP_CC may well name GCC."""
    usual = plan(["-fdevmap=off"])
    chosen = plan([find_clang() if usual.obstacle else usual.compiler, *flags])
    if chosen.obstacle:
        raise PydevmapError(chosen.obstacle)
    return chosen


def _reader_of(ir: bytes, flags: Sequence[str], name: Path) -> tuple[Plan, bytes]:
    """A toolchain that is new enough for the IR, and the IR in a form that it reads."""
    chosen, made_by = _plan_with_plugin(flags), _core.producer_major(ir)
    if made_by == chosen.clang_major != _core.LLVM_MAJOR:
        return chosen, ir
    if made_by > _core.LLVM_MAJOR:
        for major in sorted(plugin_majors()):
            if major >= made_by and (clang := find_tool("clang", major)):
                return plan([clang, *flags]), ir
    if (chosen.clang_major or 0) < _core.LLVM_MAJOR:
        chosen = plan([find_clang(), *flags])
    # The core repairs old IR that opt rejects, and names a fault in one line.
    return chosen, _core.upgrade_ir(ir, bytes(name))


def _run_opt(job: Compile, bitcode: bool) -> subprocess.CompletedProcess[bytes]:
    """Clang would retarget the module and run passes of its own."""
    chosen, module = _reader_of(job.file.read_bytes(), job.flags, job.file)
    opt = Path(chosen.compiler).resolve().with_name("opt")
    if not opt.exists():
        opt = Path(f"opt-{chosen.clang_major}")
    command = [
        *(str(opt), f"-load-pass-plugin={chosen.plugin}", "-passes=pydevmap", "-o", "-"),
        *(flag for flag in chosen.flags if flag.startswith("-pydevmap-")),
        *(["-pass-remarks=pydevmap"] if "-Rpass=pydevmap" in job.flags else []),
        "-f" if bitcode else "-S",
    ]
    try:
        result = subprocess.run(command, input=module, capture_output=True)
    except FileNotFoundError as error:
        raise PydevmapError(
            f"IR input needs opt: run apt-get install llvm-{chosen.clang_major}"
        ) from error
    if result.returncode:
        raise PydevmapError(f"{job.file}: {first_error(result)}")
    return result


def _run_clang(job: Compile, output: Sequence[str]) -> subprocess.CompletedProcess[bytes]:
    def compile_by(clang: str) -> subprocess.CompletedProcess[bytes]:
        return compile_for_kernels(
            job.file,
            job.flags,
            lambda flags: run_wrapper([clang, *flags, *output], folder=job.folder),
            clang,
            job.folder,
        )

    usual = _plan_with_plugin(["-fdevmap=off"]).compiler
    language = language_of(job.file, job.flags)
    if language in ("cuda", "hip") and (newer := newer_clang_for_gpu(language, job.flags, usual)):
        with suppress(PydevmapError):  # The usual clang may still read it, as an older GPU.
            if not plan([newer, *(f for f in job.flags if f.startswith("-fdevmap"))]).obstacle:
                return compile_by(newer)
    return compile_by(usual)


def annotate(job: Compile, *, bitcode: bool = False, track_lines: bool = False) -> Annotated:
    """`track_lines` gives decisions their lines and the names of their bounds, as -g does."""
    if job.file.is_dir():
        raise UsageError(f"{job.file} is a folder; name files, or give -p BUILD_DIR")
    check_readable(job.file, job.flags)
    if is_ir(job.file):
        result = _run_opt(job, bitcode)
    else:
        output = [
            "-Qunused-arguments",
            *(["-g"] if track_lines else []),
            *("-emit-llvm", "-c" if bitcode else "-S", "-o", "-", "--", str(job.file)),
        ]
        result = _run_clang(job, output)
    decisions = merge(parse_records(result.stdout, job.file))
    return Annotated(result.stdout, decisions, result.stderr.decode(errors="replace"))


def decide(job: Compile) -> Annotated:
    """Every decision of a file with its line, those for OpenCL in its strings included."""

    def decide_string(program: EmbeddedSource) -> list[Decision]:
        found = annotate(Compile(program.path, program.flags, job.folder), track_lines=True)
        return [replace(each, line=program.line_in_host(each.line)) for each in found.decisions]

    own = annotate(job, track_lines=True)
    embedded, problems = read_embedded(job.file, job.flags, decide_string, job.folder)
    notes = "".join(f"pydevmap: {problem}\n" for problem in problems)
    return Annotated(own.ir, own.decisions + embedded, own.warnings + notes)


def decide_as_launched(job: Compile) -> Annotated:
    """As `decide`, but a CUDA or HIP kernel always launched at one constant size gets it."""
    result = decide(job)
    given = [*shlex.split(os.environ.get("PYDEVMAP_FLAGS", "")), *job.flags]
    if not result.decisions or any(flag.startswith("-fdevmap-items=") for flag in given):
        return result
    items = constant_items(job, {each.function for each in result.decisions})
    sized: dict[tuple[str, str, str], Decision] = {}
    try:
        for count in set(items.values()):  # The flag holds for a whole compile.
            found = annotate(job.adding(f"-fdevmap-items={count}"), track_lines=True).decisions
            sized |= {(d.id, d.kind, d.hash): d for d in found if items.get(d.function) == count}
    except PydevmapError:
        return result
    decisions = [sized.get((d.id, d.kind, d.hash), d) for d in result.decisions]
    return replace(result, decisions=decisions, items=items)


def _anchored(flag: str) -> str:
    """A database's compiles run in their own folders, but the user's files are relative to ours."""
    name, _, value = flag.partition("=")
    if name in ("-fdevmap-model", "-fdevmap-decisions") and Path(value).is_file():
        return f"{name}={Path(value).absolute()}"
    return flag


def find_compiles(
    files: Sequence[Path], flags: Sequence[str], build_dir: Path | None = None
) -> list[Compile]:
    """Return a compile for each file, with the flags of `build_dir`'s database before `flags`."""
    check_own_flags(flags)
    if build_dir:
        return [job.adding(*map(_anchored, flags)) for job in read_database(build_dir, files)]
    return [Compile(file, flags) for file in dict.fromkeys(files)]


def on_all_cores(
    work: Callable[[_Job], _Result], jobs: Sequence[_Job], progress: Progress | None = None
) -> list[_Result]:
    results = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for result in pool.map(work, jobs):
            results.append(result)
            if progress:
                progress(len(results), len(jobs))
    return results


def decisions_in(results: Iterable[Annotated]) -> list[Decision]:
    return merge(decision for result in results for decision in result.decisions)
