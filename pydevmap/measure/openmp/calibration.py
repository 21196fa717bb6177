"""Time the bundled kernels on this machine, from a few hundred bytes to past its caches."""

import json
import math
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from pydevmap.data.kernel import Kernel, load
from pydevmap.data.row_kernels import Progress
from pydevmap.errors import PydevmapError
from pydevmap.kernels.bundled import Sample, bundled_samples
from pydevmap.measure.growing_table import GrowingTable, Row, measured_row
from pydevmap.measure.machine import largest_cache_bytes, machine_cells, usable_cores
from pydevmap.measure.timings import REPEATS, timing_cells, too_noisy
from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.processes import run_to_end
from pydevmap.toolchain.wrapper import run_wrapper

DRIVER = Path(__file__).with_name("calibration_main.c")
SMALLEST_BYTES = 512
# The kernels' arrays are static, and must fit the default code model.
LARGEST_BYTES = 512 << 20

_SIZE_STEP = 8
_PAST_THE_CACHE = 4
_LONGEST_CALL_SECONDS = 0.25
_TIMEOUT_SECONDS = 120


def default_sizes(cache_bytes: int | None = None) -> list[int]:
    largest = min(_PAST_THE_CACHE * (cache_bytes or largest_cache_bytes()), LARGEST_BYTES)
    sizes = [SMALLEST_BYTES]
    while sizes[-1] < largest:
        sizes.append(min(sizes[-1] * _SIZE_STEP, 1 << (largest - 1).bit_length()))
    return sizes


def calibration_kernels(most: int | None = None) -> list[Sample]:
    """Return the bundled kernels, or `most` evenly spaced ones, each in one type and no size."""
    variants: defaultdict[Path, dict[Sample, None]] = defaultdict(dict)
    for sample in bundled_samples():
        flags = tuple(flag for flag in sample.flags if not flag.startswith("-DBYTES"))
        variants[sample.path][sample._replace(flags=flags)] = None
    kernels = list(variants.values())
    count = min(most or len(kernels), len(kernels))
    chosen = [list(kernels[turn * len(kernels) // count]) for turn in range(count)]
    return [types[turn % len(types)] for turn, types in enumerate(chosen)]


def _clang(*arguments: str | Path) -> None:
    command = [find_clang(), "-O2", "-fopenmp", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        cause = " ".join(result.stderr.splitlines()[:2])
        hint = " (OpenMP needs: apt-get install libomp-19-dev)" * (
            "omp.h" in cause or "-lomp" in cause
        )
        raise PydevmapError(f"clang failed: {cause}{hint}")


def time_program(program: Path, counts: Sequence[int], rounds: int) -> dict[int, list[float]]:
    """Run a kernel that is linked with the driver; return the seconds a call in each round."""
    command = [str(program), str(rounds), *map(str, counts)]
    seconds: dict[int, list[float]] = {count: [] for count in counts}
    # Linux may leave a new thread on its parent's core for longer than these runs last.
    binding = os.environ.get("OMP_PROC_BIND", "spread")
    variables = {"OMP_DYNAMIC": "false", "OMP_PROC_BIND": binding}
    with tempfile.TemporaryFile() as output:
        run_to_end(command, variables, _TIMEOUT_SECONDS, output)
        output.seek(0)
        for count, timing in map(bytes.split, output):
            seconds[int(count)].append(float(timing))
    return seconds


def _stays_short(history: dict[int, float], size: int) -> bool:
    """Extend the growth of a call's time over the last two sizes, at least linearly, to `size`."""
    if len(history) < 2:
        return True
    (before, slow), (last, slower) = list(history.items())[-2:]
    exponent = min(max(math.log(slower / slow, last / before), 1), 1.5)
    return slower * math.pow(size / last, exponent) <= _LONGEST_CALL_SECONDS


def _serial_build(kernel: Kernel, flags: Sequence[str], program: Path) -> Path:
    """Compile the kernel as `apply` does for a count of 1, with its functions renamed."""
    pins, output = program.with_suffix(".json"), program.with_suffix(".o")
    pinned = kernel.id.replace(":kernel#", ":serial_kernel#")
    pins.write_text(json.dumps({"decisions": [{"id": pinned, "decision": 1}]}))
    names = [f"-D{name}=serial_{name}" for name in ("setup", "kernel", "checksum")]
    applying = ["-O2", "-fopenmp", "-fdevmap=apply", f"-fdevmap-decisions={pins}"]
    run_wrapper([find_clang(), *applying, *names, *flags, "-c", "-o", str(output)])
    return output


def _build(driver: Path, size: int, sample: Sample) -> tuple[Sample, Kernel, Path]:
    sized = sample._replace(flags=(f"-DBYTES={size}", *sample.flags))
    program = driver.with_name(sample.program)
    kernel = load(sample.path, sized.flags)[0]
    # With common symbols, both builds work on the same arrays.
    flags = ["-fcommon", *sized.flags, str(sample.path)]
    _clang(*flags, _serial_build(kernel, flags, program), driver, "-lm", "-o", program)
    return sized, kernel, program


def _builds(
    samples: Sequence[Sample], size: int, driver: Path
) -> list[tuple[Sample, Kernel, Path]]:
    """Finish every build, so that none disturbs a timing."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(partial(_build, driver, size), samples))


def _row(sample: Sample, kernel: Kernel, seconds: dict[int, list[float]]) -> Row:
    cells = {
        "suite": sample.suite,
        "flags": sample.flags,
        "iterations": kernel.sizes.get("iterations"),
        "demand": kernel.fixed_demand,
        **timing_cells(seconds),
        **machine_cells(),
    }
    return measured_row(kernel, sample.path, sample.program, cells)


def _time_until_clear(program: Path, counts: Sequence[int], repeats: int) -> dict[int, list[float]]:
    seconds = time_program(program, counts, repeats)
    if too_noisy(seconds):
        for count, timings in time_program(program, counts, repeats).items():
            seconds[count] += timings
    return seconds


def calibrate(
    samples: Sequence[Sample],
    sizes: Sequence[int],
    counts: Sequence[int],
    table: GrowingTable,
    repeats: int = REPEATS,
    progress: Progress = None,
) -> dict[str, str]:
    """Add a row for each kernel and size, and return the reason for each kernel that failed.

    A kernel is left out of the sizes at which one call would take over a quarter of a second.
    """
    histories: dict[str, dict[int, float]] = {sample.program: {} for sample in samples}
    rows: list[Row] = []
    failures = {}
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder, ExitStack() as on_exit:
        on_exit.callback(table.save, rows)
        driver = Path(folder, "driver.o")
        _clang("-c", DRIVER, "-o", driver)
        for stage, size in enumerate(sizes):
            samples = [
                sample
                for sample in samples
                if sample.program not in failures and _stays_short(histories[sample.program], size)
            ]
            for position, (sample, kernel, program) in enumerate(_builds(samples, size, driver)):
                if progress:
                    progress(stage * len(histories) + position, len(sizes) * len(histories))
                try:
                    seconds = _time_until_clear(program, counts, repeats)
                except PydevmapError as error:
                    failures[sample.program] = f"at {size} bytes: {error}"
                else:
                    histories[sample.program][size] = min(seconds[counts[0]])
                    rows.append(_row(sample, kernel, seconds))
    return failures
