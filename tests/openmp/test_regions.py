"""Spellings and builds of one loop that should get like decisions."""

import pytest

import pydevmap

LOOPS = {
    "bounds": "for (int i = first; i < last; i++) v[i] *= 2;",
    "range": "for (float &x : v) x *= 2;",
    "pointers": "for (float *p = begin; p < end; p++) *p *= 2;",
    "checked": "for (int i = 0; i < last; i++) { assert(i != first); v.at(i) *= 2; }",
    "complex": "for (int i = 0; i < last; i++) z[i] *= z[i] / z[0];",
}
HEAD = """
#include <cassert>
#include <vector>
std::vector<float> v;
_Complex double z[64];
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("regions") / "loops.cpp"
    path.write_text(
        HEAD
        + "".join(
            f"void {name}(int first, int last, float *begin, float *end) {{\n"
            f"#pragma omp parallel for\n{loop}\n}}\n"
            for name, loop in LOOPS.items()
        )
    )
    return path


@pytest.fixture(scope="module")
def regions(source):
    return {region.name: region for region in pydevmap.load(source)}


@pytest.mark.parametrize("name", LOOPS)
def test_a_long_loop_gets_several_threads_however_it_is_spelled(regions, name):
    decision = pydevmap.load_model("pulp-8c4f").decide(regions[name], iterations=4096)
    assert decision.abstained is None
    assert decision.decision > 1


@pytest.mark.parametrize(
    "flag",
    ["-fsanitize=undefined", "-ftrapv", "-fprofile-instr-generate"],
)
def test_instrumentation_is_not_read(source, regions, flag):
    instrumented = {region.name: region.tokens for region in pydevmap.load(source, [flag])}
    assert instrumented == {name: region.tokens for name, region in regions.items()}


def test_a_folder_called_cl_does_not_name_the_language(source):
    assert len(pydevmap.load(source, ["-I", "cl"])) == len(LOOPS)
