"""An nvcc option's value is not taken for a file."""

import argparse

import pytest

from pydevmap.cli.clang_flags import split_clang_flags
from pydevmap.toolchain.nvcc_options import from_nvcc


@pytest.mark.parametrize(
    ("option", "for_clang"),
    [
        ("-gencode arch=compute_90,code=sm_90", ["--offload-arch=sm_90"]),
        ("--generate-code arch=compute_90,code=sm_90", ["--offload-arch=sm_90"]),
        ("-maxrregcount 32", []),
        ("-ccbin g++", []),
        ("-std c++17", ["-std=c++17"]),
        ("--default-stream per-thread", []),
    ],
)
def test_a_value_stays_with_its_option(option, for_clang):
    own, flags = split_clang_flags(argparse.ArgumentParser(), [*option.split(), "s.cu"])
    assert (own, list(from_nvcc(flags, among_clangs=True))) == (["s.cu"], for_clang)
