"""Run the plugin over one source or IR file, for the annotated IR and the decisions in it."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydevmap import _core
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.records import merge, parse_records
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.toolchain.compiler import IR_SUFFIXES, default_flags, find_clang
from pydevmap.toolchain.database import SOURCE_SUFFIXES, Compile
from pydevmap.toolchain.wrapper import Plan, first_error, plan, run_wrapper


@dataclass(frozen=True)
class Annotated:
    ir: bytes
    decisions: list[Decision]
    warnings: str


def _plan_with_plugin(flags: Sequence[str]) -> Plan:
    """The user's compiler where it can load the plugin; PYDEVMAP_CC may well name GCC."""
    usual = plan(["-fdevmap=off"])
    chosen = plan([find_clang() if usual.obstacle else usual.compiler, *flags])
    if chosen.obstacle:
        raise PydevmapError(chosen.obstacle)
    return chosen


def _run_opt(job: Compile, bitcode: bool) -> subprocess.CompletedProcess[bytes]:
    """Clang would retarget the module and run passes of its own."""
    chosen = _plan_with_plugin(job.flags)
    opt = Path(chosen.compiler).resolve().with_name("opt")
    if not opt.exists():
        opt = Path(f"opt-{chosen.clang_major}")
    command = [
        *(str(opt), f"-load-pass-plugin={chosen.plugin}", "-passes=pydevmap", "-o", "-"),
        *(flag for flag in chosen.flags if flag.startswith("-pydevmap-")),
        *(["-pass-remarks=pydevmap"] if "-Rpass=pydevmap" in job.flags else []),
        "-f" if bitcode else "-S",
    ]
    # The core repairs old IR that opt rejects, and names a fault in one line.
    module = _core.upgrade_ir(job.file.read_bytes(), bytes(job.file))
    try:
        result = subprocess.run(command, input=module, capture_output=True)
    except FileNotFoundError as error:
        raise PydevmapError(
            f"IR input needs opt: run apt-get install llvm-{chosen.clang_major}"
        ) from error
    if result.returncode:
        raise PydevmapError(f"{job.file}: {first_error(result)}")
    return result


def annotate(job: Compile, *, bitcode: bool = False, track_lines: bool = False) -> Annotated:
    """`track_lines` gives decisions their lines, and so adds line tables to the IR."""
    if job.file.is_dir():
        raise UsageError(f"{job.file} is a folder; name files, or give -p BUILD_DIR")
    if not job.file.exists():
        raise PydevmapError(f"{job.file}: No such file or directory")
    if job.file.suffix in IR_SUFFIXES:
        result = _run_opt(job, bitcode)
    elif job.file.suffix not in SOURCE_SUFFIXES and not any(f.startswith("-x") for f in job.flags):
        raise PydevmapError(
            f"{job.file}: not a .ll, .bc, .cl, .c or .cpp file; name its language with -x, "
            "or read a compiler's output with pydevmap report"
        )
    else:
        result = run_wrapper(
            [
                _plan_with_plugin(["-fdevmap=off"]).compiler,
                *default_flags(job.file, job.flags),
                *job.flags,
                "-Qunused-arguments",
                *(["-gline-tables-only"] if track_lines else []),
                *("-emit-llvm", "-c" if bitcode else "-S", "-o", "-", "--", str(job.file)),
            ],
            folder=job.folder,
        )
    decisions = merge(parse_records(result.stdout, job.file))
    return Annotated(result.stdout, decisions, result.stderr.decode(errors="replace"))
