"""The Python names that the manual of release 9e2d96a shows. All others are free to move."""

import inspect
import pkgutil

import pytest

import pydevmap

# Each with the manual's arguments: `_` is passed by position, and a word by name.
CALLS = {
    "load": "source flags keep_ir name",
    "load_model": "_",
    "read_table": "_",
    "Model.decide": "_ _ transfer wgsize",
    "Table.from_pandas": "_",
    "Table.to_pandas": "_ features",
    "align.score": "_ _",
    "align.alignment": "_ _",
    "align.similarity_matrix": "_ threads",
    "align.self_similarity": "_ _",
    "align.cross_similarity": "_ _ _",
    "decisions.records.read_records": "_ _",
    "evaluation.held_out.evaluate": None,
    "evaluation.training.train": None,
    "evaluation.scores.of_oracle": "_ _ _",
    "evaluation.splits.make_folds": "_ _ folds",
    "methods.adapters.classifier.Classifier": "_",
    "methods.adapters.torch_classifier.TorchClassifier": "_ length epochs inputs vocabulary",
    "methods.device.DeviceForest": "trees penalty",
    "methods.inputs.Inputs": "_",
    "methods.model_file.save_model": "_ _ _ _",
    "methods.registry.make_method": "_ _ guarded",
}


@pytest.mark.parametrize(("name", "arguments"), CALLS.items())
def test_the_calls_take_the_same_arguments(name, arguments):
    if "torch" in name:
        pytest.importorskip("torch")
    signature = inspect.signature(pkgutil.resolve_name(f"pydevmap.{name}"))
    if words := (arguments or "").split():
        signature.bind(*[None] * words.count("_"), **{word: None for word in words if word != "_"})


def test_the_results_have_the_same_attributes(tmp_path):
    (tmp_path / "a.cl").write_text("kernel void a(global int *x) { *x = 1; }")
    (tmp_path / "a.csv").write_text("file,transfer,wgsize,runtime_cpu,runtime_gpu\na.cl,8,1,1,2")
    (kernel,) = pydevmap.load(tmp_path / "a.cl", keep_ir=True)
    model, table = pydevmap.load_model("amd-tahiti"), pydevmap.read_table(tmp_path / "a.csv")
    for value, names in [
        (kernel, "id kind name file line hash tokens features sizes doubts ir"),
        (model, "kind choices card"),
        (model.decide(kernel, wgsize=64), "decision confidence abstained rule"),
        (table[:1], "kernels sizes costs choices programs labels"),
        (pydevmap.align.alignment("ab", "b"), "steps"),
    ]:
        assert not [name for name in names.split() if not hasattr(value, name)]
    assert isinstance(kernel, pydevmap.Kernel)
    with pytest.raises(pydevmap.PydevmapError):
        pydevmap.load_model(tmp_path / "absent")
