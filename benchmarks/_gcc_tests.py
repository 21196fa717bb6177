"""Fetch, run and count GCC's self-checking OpenMP tests."""

import subprocess
import tarfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from _inputs import unpack_debian_packages


def unpack_gcc_tests(prefix, folder):
    """The files of those test suites whose names start so."""
    if not (folder / "usr/src/gcc-12").exists():
        unpack_debian_packages(["gcc-12-source"], folder)
    with tarfile.open(next(folder.glob("usr/src/gcc-12/gcc-*.tar.*"))) as archive:
        wanted = (each for each in archive if f"/libgomp/testsuite/{prefix}" in each.name)
        archive.extractall(folder / "tests", wanted, filter="data")
    return sorted(filter(Path.is_file, folder.glob("tests/**/*")))


def builds_and_passes(command, program, environment, folder=None):
    try:
        for step in (command, [program]):
            subprocess.run(
                step, cwd=folder, env=environment, capture_output=True, timeout=30, check=True
            )
    except subprocess.SubprocessError:
        return False
    return True


def run_tests(run_one, sources, jobs):
    """Return all records, the number of usable tests, and the names of those that failed.

    `run_one` gives a test's records, or None if it is unusable, and whether it still passes.
    """
    with ThreadPoolExecutor(jobs) as pool:
        outcomes = list(pool.map(run_one, sources))
    records = [each for found, _ in outcomes for each in found or ()]
    usable = sum(found is not None for found, _ in outcomes)
    failed = [source.name for source, (_, ok) in zip(sources, outcomes, strict=True) if not ok]
    return records, usable, failed


def print_refusals(records):
    for cause, count in Counter(r.refusal["cause"] for r in records if r.needs).most_common(12):
        print(f"{count:5} {cause}")
