"""The formula of a region's work, beside the steps that its loops really take."""

import operator
import subprocess

import pytest

from pydevmap.toolchain.versions import LLVM_MAJORS, find_tool

ROWS, LENGTH = 256, 60_000
HEADERS = "#include <limits.h>\n#include <stddef.h>\n#include <stdint.h>\n#include <stdio.h>\n"
# Each is the body of a loop over i, for i below n. The bounds are set at run time.
SHAPES = [
    "int steps = i % 2 == 0 ? m : 1; for (int k = 0; k < steps; k++) STEP;",
    "int steps = i & 1 ? 1 : m; for (int k = 0; k < steps; k++) STEP;",
    "for (int k = i % 4 == 1 ? 0 : m - 1; k < m; k++) STEP;",
    "for (int k = 0; k < (i % 2 == 1) * m; k++) STEP;",
    "for (int k = 0; k < (i >> 1 & 1) * m; k++) STEP;",
    "for (int k = 0; k < (i & (4 * one - 1)) * m / 4; k++) STEP;",
    "for (long k = i % (long)m; k < m; k++) STEP;",
    "for (int k = 0; k < m - i % m; k++) STEP;",
    "int from = i % 4 * m; for (int k = from; k < from + m; k++) STEP;",
    "for (size_t k = size - 1; k < size; k--) STEP;",
    "for (size_t k = size; --k < size;) STEP;",
    "for (unsigned k = m - 1; k < (unsigned)m; k -= 3 * one) STEP;",
    "for (size_t k = size; k-- > 0;) STEP;",
    "for (size_t k = size - 1; k != SIZE_MAX; k--) STEP;",
    "for (size_t k = 0; k <= size; k += 7) STEP;",
    "for (size_t k = 0; k < size; k += 7) STEP;",
    "int k = m; while (k--) STEP;",
    "int k = 0; do STEP; while (++k < m);",
    "int t = 0; do for (int k = 0; k < m; k++) STEP; while (t++ < one - 1);",
    "for (unsigned short k = m; k > 0; k--) STEP;",
    "for (unsigned short k = 0; k != (unsigned short)m; k++) STEP;",
    "for (int t = 0; t < 200; t++) for (uint8_t k = 250 * one; k > 0; k--) STEP;",
    "for (long k = -30000000000 * one; k < 30000000000; k += 1000000) STEP;",
    "for (int k = 0; k >= 0 && k < m; k++) STEP;",
    "for (int k = m - 1; k >= 0 && k < m; k--) STEP;",
    "for (int k = 0; k >= 0 && k < m; k += one) STEP;",
    "for (int k = m - 1; k >= 0 && k < m; k += -one) STEP;",
    "for (int k = m; k > 0; k -= 2 * one) STEP;",
    "for (double *p = x; p != x + m; p++) STEP;",
    "for (double *p = x + m; p > x; p -= 2) STEP;",
    "for (int k = i > 9 ? i - 9 : 0; k < (i + m < 50000 ? i + m : 50000); k++) STEP;",
    "for (int j = 0; j < n; j++) for (int k = i; k < j; k++) STEP;",
    "for (int j = 0; j < n; j++) for (int k = j; k < i; k++) STEP;",
    "if (i > 0) for (size_t k = 0; k < (size_t)i - 1; k++) STEP;",
]
# The formula that reports print is too long for these, or has no unsigned numbers.
UNPRINTED_SHAPES = [
    "for (unsigned k = 0; k != 3000000000u * one; k += 50000) STEP;",
    "for (int j = 0; j < n; j++) for (int k = 0; k < (i > j ? i - j : j - i); k++) STEP;",
]
# A formula may follow these, or say that it guesses.
HARD_SHAPES = [
    "int steps = i % 3 == 0 ? 1 : i % 3 == 1 ? m : 2; for (int k = 0; k < steps; k++) STEP;",
    "for (unsigned short k = 1; k > 0; k++) STEP;",
    "for (unsigned short k = 1; k != 0; k++) STEP;",
    "for (int k = 0; k * k < m * 100; k++) STEP;",
    "for (double t = 0; t < m; t += 1) STEP;",
    "for (double *p = x; p < x + m; p += one) STEP;",
    "for (int k = 0; k - m < 0; k++) STEP;",
    "for (int k = 0; k - 50000 < one; k++) STEP;",
    "for (int k = 0, l = m; k < l; k++, l--) STEP;",
    "for (int w = 1; w < m; w *= 2) for (int k = 0; k < w; k++) STEP;",
    "for (int k = m; k >= 0 && x[0] < 1; k += one - 2) STEP;",
]
VALUES = {"n": ROWS, "m": LENGTH, "size": LENGTH, "one": 1, "(unsigned long long)x": 4096}
# The cycles for which one STEP waits on the last.
STEP_CYCLES = 4
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&": operator.and_,
    "|": operator.or_,
    "&&": operator.and_,
    "||": operator.or_,
    "!": operator.not_,
    "?": lambda test, then, otherwise: then if test else otherwise,
    "iterations": int,
}
PARAMETERS = "double *x, int n, int m, size_t size, int one"


def function(name, body):
    return (
        f"void {name}({PARAMETERS}) {{\n#pragma omp parallel for\n"
        f"for (int i = 0; i < n; i++) {{ double v = 0; {body} x[i] = v; }} }}\n"
    )


def source(body):
    return f"{HEADERS}#define STEP v = v * 0.5 + 1\n{function('f', body)}"


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    """How often each shape runs STEP."""
    shapes = SHAPES + UNPRINTED_SHAPES + HARD_SHAPES
    path = tmp_path_factory.mktemp("steps") / "count.c"
    path.write_text(
        f"{HEADERS}long count; double all[{LENGTH}];\n#define STEP count++\n"
        + "".join(function(f"f{number}", body) for number, body in enumerate(shapes))
        + "int main(void) {\n"
        + "".join(
            f'count = 0; f{number}(all, {ROWS}, {LENGTH}, {LENGTH}, 1); printf("%ld\\n", count);\n'
            for number in range(len(shapes))
        )
        + "}\n"
    )
    clang = find_tool("clang", LLVM_MAJORS[0])
    subprocess.run([clang, "-O1", path, "-o", path.with_suffix("")], check=True)
    counts = subprocess.check_output(path.with_suffix(""), text=True).split()
    return dict(zip(shapes, map(int, counts), strict=True))


def cycles(demand):
    def evaluate(tree):
        if isinstance(tree, int):
            return tree
        name, *operands = tree
        if name == "bound":
            return VALUES[demand["bounds"][operands[0]]]
        return OPERATORS[name](*map(evaluate, operands))

    return evaluate(demand["tree"])


def fixed(body):
    """The shape with constant bounds, which the compiler folds just as a fork would compute."""
    return f"enum {{ m = {LENGTH}, one = 1 }}; const size_t size = m; {body}"


@pytest.mark.parametrize("body", SHAPES + HARD_SHAPES)
@pytest.mark.parametrize("bounds", [str, fixed], ids=["variable", "fixed"])
def test_the_formula_follows_the_steps(region, steps, body, bounds):
    demand = region(source(bounds(body)), "-g").demand
    if demand["exact"] or body in SHAPES:
        assert demand["exact"]
        assert 1 / 3 < cycles(demand) / (STEP_CYCLES * steps[body]) < 10


def demand_of(region, body, *flags, rows=ROWS):
    return region(source(body).replace("i < n", f"i < {rows}"), *flags).fixed_demand


@pytest.mark.parametrize("body", UNPRINTED_SHAPES)
def test_a_fixed_demand_follows_the_steps(region, steps, body):
    demand = demand_of(region, f"enum {{ n = {ROWS} }}; {fixed(body)}")
    assert 1 / 3 < demand / (STEP_CYCLES * steps[body]) < 10


@pytest.mark.parametrize(
    "loop",
    [
        "size_t k = 0; k < SIZE_MAX; k++",
        "size_t k = 0; k != SIZE_MAX; k++",
        "unsigned k = 0; k != UINT_MAX; k++",
        "size_t k = SIZE_MAX; k > 0; k--",
        "long k = 0; k < LONG_MAX; k += 2",
        "long k = -1; k <= LONG_MAX - 1; k++",
    ],
)
def test_a_bound_that_stands_for_no_limit_is_not_read_as_zero(region, loop):
    body = f"for ({loop}) {{ STEP; if (v > x[i]) break; }}"
    assert demand_of(region, body) > 2**32


@pytest.mark.parametrize(
    ("body", "faults"),
    [
        ("((char *)x)[i * size] = 1;", True),
        ("x[i * (size / 8)] = i;", True),
        ("x[i * 512] = 0;", True),
        ("x[i * m] = x[i];", False),
        ("x[i * m + i] = 1;", False),
        ("x[i * 8] = 0;", False),
    ],
)
def test_touching_each_page_is_priced_as_a_fault(region, body, faults):
    assert (demand_of(region, body, rows=100) > 100 * 500) == faults


def test_a_sum_is_vectorised_only_if_it_may_be_reordered(region):
    total = "for (int k = 0; k < 1000; k++) v += x[k] * x[k + i];"
    series = "for (int k = 0; k < 1000; k++) v = v * x[k] + 1;"
    strict, fast = demand_of(region, total), demand_of(region, total, "-ffast-math")
    assert fast < strict / 3
    assert demand_of(region, series, "-ffast-math") >= strict


@pytest.mark.parametrize(
    ("loop", "retries"),
    [
        ("do old = *at; while (old < i && !SWAP(at, old, i));", True),
        ("do old = *at; while (SWAP(at, old, old + i) == 0);", True),
        ("for (old = *at; old < i; old = *at) if (SWAP(at, old, i)) break;", True),
        ("while (!SWAP(at, 0, i)) at++;", False),
        ("while (!SWAP(at, 0, i)) at += *at;", False),
        ("while ((old = *at) < m) if (SWAP(at, old, old + 1)) x[old] = 0;", False),
    ],
)
def test_a_compare_and_swap_is_tried_about_once(region, loop, retries):
    body = f"int old, *at = (int *)x + (i & 7); {loop}"
    demand = region("#define SWAP __sync_bool_compare_and_swap\n" + source(body), "-g").demand
    assert demand["exact"] == retries
    assert not retries or cycles(demand) < 50 * ROWS
