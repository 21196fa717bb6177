import itertools
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from threadpoolctl import threadpool_limits

from pydevmap.data.kernel import Kernel
from pydevmap.data.table import Table, read_table
from pydevmap.decisions.model import load_model
from pydevmap.methods.estimator import Estimator
from pydevmap.methods.forest import from_sklearn
from pydevmap.methods.formula import evaluate
from pydevmap.methods.model_file import save_model

WORDS = ["load", "store", "fadd", "fmul", "br", "icmp", "call", "phi", "i32", "float"]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def _kernel(number, kind, random):
    """A kernel whose work shows both in its features and in its tokens."""
    heavy = number % 2
    comp, mem = random.integers(1, 6) * 100**heavy, random.integers(1, 20)
    tokens = [*random.choice(WORDS, random.integers(0, 60)).tolist(), *["sqrt", "fdiv"] * heavy]
    features = {"comp": comp, "mem": mem, "coalesced": mem // 2, "localmem": number % 3}
    features |= {"op_add": comp, "op_load": mem, "op_image": 0}
    features = {name: float(value) for name, value in features.items()}
    name = f"k{number}"
    return Kernel(f"a.cl:{name}", kind, name, "a.cl", 1, f"{number:016x}", tokens, features, {}, [])


@pytest.fixture(scope="session")
def make_table():
    """Tables in which more work, from the code and the size together, favours a later choice."""

    def make(choices=("cpu", "gpu"), kernels=24, rows=8, noise=0.05, seed=0):
        random = np.random.default_rng(seed)
        kind = "device" if isinstance(choices[0], str) else "threads"
        numbers = np.repeat(np.arange(kernels), rows)
        distinct = [_kernel(number, kind, random) for number in range(kernels)]
        size = np.floor(2 ** random.uniform(10, 28, len(numbers)))
        wgsize = 2.0 ** random.integers(3, 9, len(numbers))
        work = np.log2(size * [distinct[number].features["comp"] for number in numbers])
        if kind == "device":
            work += np.log2(wgsize / 64) / 2
        distances = np.abs(work[:, None] - np.linspace(18, 30, len(choices)))
        return Table(
            path=Path("made-up.csv"),
            kind=kind,
            choices=choices,
            objective="runtime",
            kernels=[distinct[number] for number in numbers],
            sizes={"transfer": size, "wgsize": wgsize}
            if kind == "device"
            else {"iterations": size},
            costs=np.exp(distances / 5 + random.normal(0, noise, distances.shape)),
            programs=(numbers // 2).astype(str),
            suites=np.full(len(numbers), ""),
            benchmarks=numbers.astype(str),
            source_ids=numbers,
            sources=[""] * len(numbers),
        )

    return make


@pytest.fixture(scope="session")
def devmap(shared_data):
    return read_table(shared_data / "devmap" / "cgo17-nvidia.csv")


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Save a fitted estimator and load it again."""
    folder, numbers = tmp_path_factory.mktemp("models"), itertools.count()

    def round_trip(fitted, **card):
        path = folder / f"{next(numbers)}.safetensors"
        save_model(fitted, path, "test", card)
        return load_model(path)

    return round_trip


@pytest.fixture(scope="session")
def exported(saved):
    """The probabilities that the C++ core gives to a table's rows, once the estimator is saved."""

    def probabilities(fitted, table):
        model = saved(fitted)
        rows = [model.probabilities(k, **table.sizes_at(n)) for n, k in enumerate(table.kernels)]
        return np.array([list(row.values()) for row in rows])

    return probabilities


class Trees(Estimator):
    """Any scikit-learn tree model as a method. A regressor learns minus the log of each cost."""

    def __init__(self, trees, formulas, link="identity", seed=0):
        self.trees, self.formulas, self.link, self.seed = trees, formulas, link, seed

    def fit(self, table, y=None):
        super().fit(table)
        target = table.labels if is_classifier(self.trees) else -np.log(table.costs)
        self.trees_ = clone(self.trees).set_params(random_state=self.seed)
        self.trees_.fit(evaluate(self.formulas, table), target)
        return self

    def predict_proba(self, table):
        inputs = evaluate(self.formulas, table)
        if not is_classifier(self.trees):
            odds = np.exp(self.trees_.predict(inputs))
            return odds / odds.sum(axis=1, keepdims=True)
        probabilities = np.zeros((len(table), len(self.choices_)))
        probabilities[:, self.trees_.classes_] = self.trees_.predict_proba(inputs)
        return probabilities

    def export(self):
        return from_sklearn(self.trees_, len(self.choices_)).export(self.formulas, self.link)


@pytest.fixture(scope="session")
def trees():
    return Trees
