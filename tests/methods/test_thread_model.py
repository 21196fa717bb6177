"""ThreadModel on the run times of an imagined machine, whose true optimum is known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pydevmap
from pydevmap.data.table import Table
from pydevmap.decisions.model import load_model
from pydevmap.errors import UsageError
from pydevmap.methods.model_file import save_model
from pydevmap.methods.registry import make_method
from pydevmap.methods.threads import ThreadModel

# Each loop body, and the nanoseconds that all n iterations of it take.
BODIES = {
    "a[i] += b[i];": lambda n: 0.5 * n,
    "a[i] /= b[i] + 1;": lambda n: 1.5 * n,
    "for (int k = 0; k < 100; k++) a[i] = a[i] * b[i] + k;": lambda n: 90 * n,
    "for (int j = 0; j < n; j++) a[i] += b[i * n + j];": lambda n: 0.8 * n * n,
}
TRAINED_SIZES = [4**power for power in range(1, 11)]
OTHER_SIZES = [int(1.7**power) for power in range(3, 26)]


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    path = tmp_path_factory.mktemp("threads") / "loops.c"
    path.write_text(
        "\n".join(
            f"void f{number}(int n, float *a, float *b) {{\n#pragma omp parallel for\n"
            f"for (int i = 0; i < n; i++) {{ {body} }} }}"
            for number, body in enumerate(BODIES)
        )
    )
    return pydevmap.load(path, ["-fopenmp"])


@pytest.fixture(scope="module")
def measure(kernels):
    def runtime(number, size, threads):
        fork = (threads > 1) * (1500 + 300 * threads) + (threads > 8) * 20_000
        return 1e-9 * (200 + fork + list(BODIES.values())[number](size) / min(threads, size, 8))

    def table(numbers, sizes, counts, noise=0.0):
        rows = [(number, size) for number in numbers for size in sizes]
        costs = np.array([[runtime(*row, threads) for threads in counts] for row in rows])
        ids, iterations = np.array(rows).T
        return Table(
            path=Path("measured.csv"),
            kind="threads",
            choices=tuple(counts),
            objective="runtime",
            kernels=[kernels[number] for number in ids],
            sizes={"iterations": iterations.astype(float)},
            costs=costs * np.exp(np.random.default_rng(0).normal(0, noise, costs.shape)),
            programs=ids.astype(str),
            suites=np.full(len(rows), ""),
            benchmarks=ids.astype(str),
            source_ids=ids,
            sources=[""] * len(rows),
        )

    return table


def wasted(model, table):
    chosen = table.costs[np.arange(len(table)), model.predict(table)]
    return np.mean(chosen / table.costs.min(axis=1)) - 1


def saved(model, folder):
    save_model(model, folder / "model.safetensors", "model", {})
    return load_model(folder / "model.safetensors")


@pytest.mark.parametrize("counts", [(1, 2), range(1, 9), (1, 2, 4, 8, 16, 32), (2, 3, 12)], ids=str)
def test_it_carries_over_to_another_kernel_and_other_sizes(measure, counts):
    model = ThreadModel().fit(measure([0, 1, 2], TRAINED_SIZES, counts, noise=0.03))
    unseen = measure([3], OTHER_SIZES, counts)

    best_single = (unseen.costs / unseen.costs.min(axis=1, keepdims=True)).mean(axis=0).min() - 1
    assert wasted(model, unseen) < min(0.03, best_single / 4)


def test_three_rows_place_the_threshold(measure, kernels, tmp_path):
    model = ThreadModel().fit(measure([0], [100, 10_000, 1_000_000], (1, 2)))

    below, above = saved(model, tmp_path).decide(kernels[0]).rule

    break_even = 2100 / (0.5 / 2)
    assert (below["decision"], above["decision"]) == (1, 2)
    assert below["max_iterations"] == pytest.approx(break_even, rel=0.1)


def test_the_rule_is_short_rises_and_agrees_with_python(measure, kernels, tmp_path):
    table = measure(range(4), TRAINED_SIZES, range(1, 9), noise=0.05)
    model = make_method(None, table, seed=0).fit(table)
    compiled = saved(model, tmp_path)

    for number, kernel in enumerate(kernels):
        decision = compiled.decide(kernel)
        counts = [step["decision"] for step in decision.rule]
        assert counts == sorted(counts) and (counts[0], counts[-1]) == (1, 8)
        assert len(counts) <= 10
        rows = measure([number], TRAINED_SIZES, range(1, 9))
        expected = [(choice + 1, None) for choice in model.predict(rows)]
        assert [decision.at(iterations=size) for size in TRAINED_SIZES] == expected


def test_trees_learn_what_no_mechanism_explains(measure):
    table = measure([0, 2], TRAINED_SIZES, (1, 2, 4))
    falls_out_of_cache = (table.source_ids == 0) & (table.sizes["iterations"] > 50_000)
    table.costs[falls_out_of_cache, 2] *= 3

    chosen = ThreadModel().fit(table).predict(table)

    assert set(chosen[falls_out_of_cache]) == {1}
    assert chosen[-1] == 2


def test_a_table_without_iterations_gives_one_count_a_kernel(measure, kernels, tmp_path):
    table = measure(range(4), [1000], (1, 2, 4))
    table = replace(table, sizes={"iterations": np.full(len(table), np.nan)})

    compiled = saved(ThreadModel().fit(table), tmp_path)

    assert [compiled.decide(kernel).decision for kernel in kernels] == [1, 1, 4, 4]


def test_the_unit_of_cost_does_not_matter(measure):
    table = measure(range(4), TRAINED_SIZES, range(1, 9), noise=0.05)
    seconds, femtojoules = (
        ThreadModel().fit(replace(table, costs=table.costs * unit)).predict_proba(table)
        for unit in (1, 1e15)
    )
    assert femtojoules == pytest.approx(seconds, abs=0.02)


def test_a_device_table_is_refused(measure):
    table = replace(measure([0], TRAINED_SIZES, (1, 2)), kind="device", choices=("cpu", "gpu"))
    with pytest.raises(UsageError, match="thread counts"):
        ThreadModel().fit(table)
