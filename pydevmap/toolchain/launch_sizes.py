"""Read constant `<<<grid, block>>>` sizes from the host side of a CUDA or HIP file.

Clang turns a launch into a call that takes the sizes, followed by a call of the kernel's stub.
Optimisation folds the sizes but parts the two calls, so the first is renamed for its kernel before.
"""

import math
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pydevmap import _core
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import compile_for_kernels, find_clang, language_of
from pydevmap.toolchain.database import Compile
from pydevmap.toolchain.versions import find_tool
from pydevmap.toolchain.wrapper import first_error

_LAUNCH = re.compile(rb"<<<|hipLaunchKernelGGL")
_STUB = "__device_stub__"
_CONFIGURE = re.compile(r"@(?:(?:cuda|hip)ConfigureCall|__(?:cuda|hip)PushCallConfiguration)\b")
_SYMBOL = re.compile(r"@([\w.$]+)(\(?)")
_HIP_HANDLE = re.compile(rf"^@([\w.$]+) = .*constant ptr @([\w.$]*{_STUB}[\w.$]+)", re.M)
# On x86-64, a dim3 is passed as x and y in one word, and then z.
_DIM3 = r"i64 (?:noundef )?(\d+), i32 (?:noundef )?(\d+), "
_TAGGED_CALL = re.compile(rf"^ .*@launch\.([\w.$]+)\((?:{_DIM3}{_DIM3})?", re.M)
_TO_TEXT_IR = ("-O1", "-g0", "-w", "-S", "-emit-llvm", "-o", "-")


def _run(command: Sequence[str], job: Compile, text: str = "") -> str:
    result = subprocess.run(command, input=text.encode(), cwd=job.folder, capture_output=True)
    if result.returncode:
        raise PydevmapError(first_error(result))
    return result.stdout.decode(errors="replace")


def _host_ir(job: Compile) -> str:
    def compile_with(flags: list[str]) -> str:
        for_host = [flag.replace("--cuda-device-only", "--cuda-host-only") for flag in flags]
        output = [*_TO_TEXT_IR, "-Xclang", "-disable-llvm-passes", "--", str(job.file)]
        return _run([find_clang(), *for_host, *output], job)

    plain = [flag for flag in job.flags if not flag.startswith("-fdevmap")]
    return compile_for_kernels(job.file, plain, compile_with, folder=job.folder)


def _tag_launches(ir: str) -> tuple[str, set[str]]:
    """Also return the stubs whose address is taken, since a pointer may launch them at any size."""
    lines, stub_of = ir.split("\n"), dict(_HIP_HANDLE.findall(ir))
    launched, escaped = set(), set()
    pending: list[int] = []
    in_stub, declaration = False, ""
    for number, line in enumerate(lines):
        if line.startswith(("define ", "}")):
            in_stub, pending = _STUB in line, []
        elif line.startswith("declare "):
            declaration = line if _CONFIGURE.search(line) else declaration
        elif _CONFIGURE.search(line):
            pending.append(number)
        elif not (in_stub or _HIP_HANDLE.match(line) or "RegisterFunction(" in line):
            for symbol, is_called in _SYMBOL.findall(line):
                if _STUB not in (stub := stub_of.get(symbol, symbol)):
                    continue
                if is_called and pending:
                    sizes = pending.pop()
                    lines[sizes] = _CONFIGURE.sub(f"@launch.{stub}", lines[sizes])
                    launched.add(stub)
                else:
                    escaped.add(stub)
    lines += [_CONFIGURE.sub(f"@launch.{stub}", declaration) for stub in launched]
    return "\n".join(lines), escaped


def _items(words: Sequence[str]) -> int | None:
    if not all(words):
        return None
    grid, grid_z, block, block_z = map(int, words)
    items = math.prod([*divmod(grid, 2**32), grid_z, *divmod(block, 2**32), block_z])
    return items if 0 < items < 2**63 else None


def _items_by_signature(job: Compile) -> dict[str, set[int | None]]:
    """The items of each launch of each kernel. None stands for any that are not known."""
    demangler = find_tool("llvm-cxxfilt", _core.LLVM_MAJOR) or shutil.which("c++filt")
    if not (demangler and job.file.is_file() and _LAUNCH.search(job.file.read_bytes())):
        return {}
    tagged, escaped = _tag_launches(_host_ir(job))
    optimised = _run([find_clang(), "-xir", *_TO_TEXT_IR, "-"], job, tagged)
    found: dict[str, set[int | None]] = defaultdict(set)
    for stub, *words in _TAGGED_CALL.findall(optimised):
        found[stub].add(_items(words))
    for symbol, _ in _SYMBOL.findall(tagged):
        is_stub = _STUB in symbol and not symbol.startswith("launch.")
        if is_stub and (symbol in escaped or symbol not in found):
            found[symbol].add(None)
    signatures = _run([demangler], job, "\n".join(found)).replace(_STUB, "").splitlines()
    return dict(zip(signatures, found.values(), strict=False))


def constant_items(job: Compile, kernels: Iterable[str]) -> dict[str, int]:
    """Grid times block, for each kernel whose launches in the file all have the same constant."""
    if language_of(job.file, job.flags) not in ("cuda", "hip"):
        return {}
    try:
        by_signature = _items_by_signature(job)
    except (PydevmapError, OSError):
        return {}
    constant = {}
    for kernel in kernels:
        # Overloads share a name, so they must all agree.
        named = re.compile(rf"(void )?{re.escape(kernel)}(\(.*)?")
        launches = {n for each, ns in by_signature.items() if named.fullmatch(each) for n in ns}
        if len(launches) == 1 and (items := launches.pop()):
            constant[kernel] = items
    return constant
