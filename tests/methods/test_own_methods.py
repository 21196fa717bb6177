"""`--method MODULE:NAME`, and the kept folds of a method whose code changes."""

import json
import re
import subprocess
import sys

import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import pydevmap
from pydevmap.cli.main import main
from pydevmap.evaluation.fingerprint import fingerprint
from pydevmap.methods.registry import make_method

MINE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

def linear():
    return make_pipeline(StandardScaler(), LogisticRegression())

def network():
    from torch import nn
    return nn.Sequential(nn.LazyLinear(4), nn.ReLU(), nn.Linear(4, 2))

def layer():
    from torch import nn
    return nn.Linear(4, 2)

class Threshold(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        from my_limits import OCTAVES
        return (X["transfer"] > OCTAVES).astype(int)

def broken():
    return 1 / 0

def unfit():
    return LogisticRegression(C=-1)

def nothing():
    pass

instance = linear()
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "my_limits.py").write_text("OCTAVES = 14")
    (tmp_path / "faulty.py").write_text("import no_such_package")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    for name in ("mine", "my_limits"):
        sys.modules.pop(name, None)


@pytest.fixture
def run(lab, capsys):
    def run(*arguments, status=0):
        try:
            assert main([*map(str, arguments), "--json"]) == status
        except SystemExit as exit:
            assert exit.code == status
        output = capsys.readouterr()
        return output.err if status else json.loads(output.out)

    return run


@pytest.mark.parametrize("method", ["mine:linear", "mine.py:network"])
def test_a_users_method_is_trained_and_decides_in_a_build(run, lawful_csv, method):
    if method.endswith("network"):
        pytest.importorskip("torch")
    scoring = ["--folds", 2] if method.endswith("linear") else ["--no-score"]
    card = run("train", lawful_csv, "--method", method, *scoring, "-o", "m.safetensors")
    assert card["method"] == method and method in card["command"]
    for transfer, device in ((256, "cpu"), (2**20, "gpu")):
        flags = [
            "-fdevmap-model=m.safetensors",
            f"-fdevmap-transfer={transfer}",
            "-fdevmap-wgsize=64",
        ]
        result = run("annotate", lawful_csv.with_name("all.ll"), *flags)
        assert {decision["decision"] for decision in result["decisions"]} == {device}


def test_kept_folds_are_used_until_code_that_the_method_imports_changes(lab, run, lawful_csv):
    arguments = [
        "evaluate",
        lawful_csv,
        "--method",
        "mine:Threshold",
        "--folds",
        2,
        "--keep",
        "kept",
    ]
    command = [sys.executable, "-BPm", "pydevmap", *map(str, arguments), "--json", "--jobs", "2"]
    assert json.loads(subprocess.check_output(command))["accuracy"]["mean"] == 1
    assert run(*arguments)["accuracy"]["mean"] == 1
    assert "my_limits" not in sys.modules and len(list(lab.glob("kept/*"))) == 2
    (lab / "my_limits.py").write_text("OCTAVES = 99")
    assert run(*arguments)["accuracy"]["mean"] == 0.5


def test_a_fingerprint_follows_settings_lambdas_and_classes_without_a_file():
    def from_notebook(depth, offset, flips):
        cell = {"__name__": "notebook", "Tree": DecisionTreeClassifier}
        exec(f"class Mine(Tree):\n def predict(self, X): return super().predict(X) ^ {flips}", cell)
        return make_pipeline(
            FunctionTransformer(lambda x: x + offset), cell["Mine"](max_depth=depth)
        )

    settings = [(1, 0, 0), (2, 0, 0), (1, 1, 0), (1, 0, 1)]
    pipelines = [from_notebook(*setting) for setting in settings]
    assert len(set(map(fingerprint, pipelines))) == 4
    assert fingerprint(pipelines[0]) == fingerprint(pipelines[0])
    plain = [make_pipeline(pipeline[0], DecisionTreeClassifier()) for pipeline in pipelines]
    assert len(set(map(fingerprint, plain))) == 2


def test_a_fingerprint_follows_our_own_code_and_a_modules_weights(lab, lawful, monkeypatch):
    pytest.importorskip("torch")
    first, again, other = (
        fingerprint(make_method("mine:layer", lawful, s).module) for s in (1, 1, 2)
    )
    assert first == again != other
    before = fingerprint(make_method("size-tree", lawful))
    monkeypatch.setattr(pydevmap.methods.sizes, "__file__", str(lab / "my_limits.py"))
    assert fingerprint(make_method("size-tree", lawful)) != before


@pytest.mark.parametrize(
    "method, status, cause",
    [
        ("mine", 2, "or MODULE:NAME"),
        ("mine:", 2, "write MODULE:NAME"),
        ("yours:linear", 2, "no module yours is installed"),
        ("yours.py:linear", 2, "there is no file yours.py"),
        ("mine:absent", 2, "mine has no function or class absent"),
        ("mine:instance", 2, "mine has no function or class instance"),
        ("mine:nothing", 2, "returned a NoneType"),
        ("mine:LinearRegression", 2, "returned a LinearRegression"),
        ("mine:KNeighborsClassifier", 2, "A build can run decision trees .* linear models"),
        ("faulty:x", 1, "method faulty:x: ModuleNotFoundError: .*no_such_package"),
        ("mine:broken", 1, "method mine:broken: ZeroDivisionError"),
        ("mine:unfit", 1, "fitting LogisticRegression: .*'C' parameter"),
    ],
)
def test_a_wrong_method_names_the_cause(lab, run, lawful_csv, method, status, cause):
    error = run("train", lawful_csv, "--method", method, "-o", "m.safetensors", status=status)
    assert re.search(cause, error), error
    assert not (lab / "m.safetensors").exists()
