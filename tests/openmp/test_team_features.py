"""The team_* features on regions whose counts follow from the source."""

import pytest

import pydevmap
from pydevmap.kernels.bundled import KERNELS
from pydevmap.pulp.toolchain import target_flags


def function(body):
    return f"float a[4096], b[4096], total;\nvoid f(int n) {{\n{body}\n}}"


def loop(header, body, clauses=""):
    return function(f"#pragma omp parallel for {clauses}\nfor ({header}) {{\n{body}\n}}")


def busiest(kernel):
    return [kernel.features[f"team_busiest_{threads}"] for threads in range(2, 9)]


def heaviest_block(work, threads):
    size = -(-len(work) // threads)
    return max(sum(work[start : start + size]) for start in range(0, len(work), size)) / sum(work)


@pytest.mark.parametrize("first, trips", [(0, 3), (0, 9), (1, 21)])
def test_the_busiest_thread_gets_whole_iterations(region, first, trips):
    kernel = region(loop(f"int i = {first}; i < {first + trips}; i++", "a[i] += b[i];"))
    assert busiest(kernel) == pytest.approx([heaviest_block([1] * trips, t) for t in range(2, 9)])


@pytest.mark.parametrize(
    "inner, work",
    [("j = 0; j < i", range(400)), ("j = i + 1; j < 400", range(400, 0, -1))],
    ids=["rising", "falling"],
)
def test_a_triangle_loads_one_thread_most(region, inner, work):
    kernel = region(loop("int i = 0; i < 400; i++", f"for (int {inner}; j++) a[i] += b[j];"))
    expected = [heaviest_block(list(work), threads) for threads in range(2, 9)]
    assert busiest(kernel) == pytest.approx(expected, rel=0.04)


def test_a_cyclic_schedule_evens_a_triangle_out(region):
    body = "for (int j = 0; j < i; j++) a[i] += b[j];"
    kernel = region(loop("int i = 0; i < 400; i++", body, "schedule(static, 2)"))
    assert kernel.features["team_busiest_8"] == pytest.approx(1 / 8)
    assert kernel.features["team_chunks"] == pytest.approx(200)


def test_a_dynamic_schedule_asks_for_each_chunk(region):
    kernel = region(loop("int i = 0; i < 400; i++", "a[i] = 0;", "schedule(dynamic, 4)"))
    assert kernel.features["team_locks"] == pytest.approx(100)


def test_a_run_time_bound_is_divided_evenly(region):
    kernel = region(loop("int i = 0; i < n; i++", "a[i] += b[i];"))
    assert busiest(kernel) == pytest.approx([1 / threads for threads in range(2, 9)])


@pytest.mark.parametrize("stride, banks", [(1, 16), (3, 16), (2, 8), (8, 2), (16, 1), (48, 1)])
def test_a_stride_reaches_some_of_the_banks(region, stride, banks):
    kernel = region(loop("int i = 0; i < 64; i++", f"a[{stride} * i] = 1;"))
    assert kernel.features["team_hot_bank"] == pytest.approx(64 / banks)


def test_divisions_are_counted_once_hoisted(region):
    body = "for (int j = 0; j < 50; j++) a[50 * i + j] = __builtin_sqrtf(b[j]) + 7 / b[i];"
    kernel = region(loop("int i = 0; i < 20; i++", body))
    assert kernel.features["team_float_divisions"] == pytest.approx(20 * 50 + 20)


def test_only_the_work_under_a_lock_is_locked(region):
    outside = "for (int j = 0; j < 200; j++) a[i] += b[j];\n"
    inside = "#pragma omp critical\nfor (int j = 0; j < 200; j++) total += b[j];\n"
    both = region(loop("int i = 0; i < 30; i++", outside + inside + outside)).features
    unlocked = region(loop("int i = 0; i < 30; i++", outside + outside)).features

    assert (both["team_locks"], unlocked["team_locks"], unlocked["team_locked"]) == (30, 0, 0)
    added = both["team_shared"] - unlocked["team_shared"]
    assert both["team_locked"] == pytest.approx(added, rel=0.02)


def test_barriers_and_serial_work_in_a_sequential_loop(region):
    features = region(
        function("""
        #pragma omp parallel
        for (int t = 0; t < 24; t++) {
          #pragma omp single
          for (int j = 1; j < 500; j++) b[j] += b[j - 1];
          #pragma omp for reduction(+ : total)
          for (int i = t; i < 100; i++) total += a[i];
        }""")
    ).features

    counts = [features[f"team_{name}"] for name in ("barriers", "loops", "repeated_locks")]
    assert counts == pytest.approx([48, 24, 24])
    assert features["team_accesses"] == pytest.approx(sum(range(77, 101)), rel=0.01)
    assert features["team_serial"] > 24 * 499 * 3 > 10 * features["team_repeated"]


@pytest.mark.parametrize("name", ["dsp/lms", "custom/locked_bins", "polybench/cholesky_f32"])
def test_the_target_and_the_flags_do_not_matter(name):
    def team_features(flags):
        (kernel,) = pydevmap.load(KERNELS / f"{name}.c", flags)
        return {key: value for key, value in kernel.features.items() if key.startswith("team_")}

    on_the_host = team_features(["-O0", "-g", "-fopenmp"])
    assert on_the_host == pytest.approx(team_features(target_flags()))
