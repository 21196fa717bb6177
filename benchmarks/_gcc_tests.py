"""Fetch GCC's self-checking OpenMP tests."""

import tarfile
from pathlib import Path

from _inputs import unpack_debian_packages


def unpack_gcc_tests(prefix, folder):
    """Return the files of the test suites whose names start with `prefix`."""
    if not (folder / "usr/src/gcc-12").exists():
        unpack_debian_packages(["gcc-12-source"], folder)
    with tarfile.open(next(folder.glob("usr/src/gcc-12/gcc-*.tar.*"))) as archive:
        wanted = (each for each in archive if f"/libgomp/testsuite/{prefix}" in each.name)
        archive.extractall(folder / "tests", wanted, filter="data")
    return sorted(filter(Path.is_file, folder.glob("tests/**/*")))
