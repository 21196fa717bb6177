import copy
import json
import os
import pickle
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from pydevmap import _core
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.model import load_model, shipped_models
from pydevmap.errors import PydevmapError
from pydevmap.methods.model_file import save_model
from pydevmap.methods.registry import make_method


@pytest.fixture(scope="module")
def table(make_table):
    return make_table(kernels=8)


@pytest.fixture(scope="module")
def tree(table, saved):
    fitted = make_method("grewe", table, guarded=True).fit(table)
    return saved(fitted, hardware="a [bold]test rig", scores={"accuracy": 0.5})


@pytest.fixture(scope="module")
def network(table, saved):
    return saved(make_method("cnn", table).set_params(epochs=1).fit(table))


def parts(model):
    """Read a model with the safetensors library, leaving out the checksum."""
    with safe_open(model.path, "numpy") as file:
        metadata, names = file.metadata(), file.keys()
        del metadata["crc32"]
        return metadata, {name: file.get_tensor(name) for name in names}


def refusal(path):
    with pytest.raises(PydevmapError) as caught:
        load_model(path)
    message = str(caught.value)
    assert message.startswith(f"{path}: ")
    assert message.isprintable()
    return message


def test_every_truncation_is_named(tree):
    content = tree.path.read_bytes()
    for length in range(len(content)):
        with pytest.raises(PydevmapError, match="truncated"):
            _core.Model.parse(content[:length])


def test_a_flipped_weight_is_noticed(tree, tmp_path):
    content = bytearray(tree.path.read_bytes())
    content[-30] ^= 1
    (tmp_path / "m").write_bytes(content)
    assert "checksum" in refusal(tmp_path / "m")


def test_things_that_are_not_models(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps(list(range(99))))
    save_file({"weights": np.zeros(1)}, tmp_path / "foreign")
    deep = b'{"a":' + b"[" * 10**6
    (tmp_path / "deep").write_bytes(len(deep).to_bytes(8, "little") + deep)
    os.mkfifo(tmp_path / "pipe")
    assert "not a model file" in refusal(tmp_path / "pickled")
    assert "not a pydevmap model" in refusal(tmp_path / "foreign")
    assert "nests too deeply" in refusal(tmp_path / "deep")
    assert "regular file" in refusal(tmp_path / "pipe")
    assert "No such file" in refusal(tmp_path / "absent")
    assert "nor a shipped model" in refusal("amd-fiji")


def test_a_newer_version(tree, tmp_path):
    metadata, tensors = parts(tree)
    save_file(tensors, tmp_path / "m", metadata | {"version": "2"})
    assert "version 2 is newer" in refusal(tmp_path / "m")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (
            "scorer.nodes",
            lambda nodes: np.where(nodes < 0, nodes, 99),
            "input that the model lacks",
        ),
        ("scorer.nodes", np.sort, "last tree is incomplete"),
        ("scorer.leaves", lambda leaves: leaves[1:], "wrong shape"),
        ("scorer.leaves", lambda leaves: leaves * np.nan, "not finite"),
        ("scorer.thresholds", np.float64, "no F32 tensor scorer.thresholds"),
        ("guard.spread", np.zeros_like, "not positive"),
    ],
)
def test_tensors_that_do_not_fit(name, change, cause, tree, tmp_path):
    metadata, tensors = parts(tree)
    save_file(tensors | {name: np.atleast_1d(change(tensors[name]))}, tmp_path / "m", metadata)
    assert cause in refusal(tmp_path / "m")


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("which", ["tree", "network"])
def test_random_damage_is_refused_or_harmless(which, request, table):
    content = request.getfixturevalue(which).path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    intact = json.loads(content[8:end])
    del intact["__metadata__"]["crc32"]
    intact["__metadata__"]["model"] = json.loads(intact["__metadata__"]["model"])
    strays = [None, -1, 0, 1, 3, 2**32 - 1, 1e308, "", "+", "a\nb", "1 2", "wgsize", [], {}, [0, 0]]
    generator, refused = random.Random(0), 0
    for _ in range(400):
        header = copy.deepcopy(intact)
        parent, key = generator.choice(list(places(header)))
        parent[key] = generator.choice(strays)
        if metadata := isinstance(header["__metadata__"], dict) and header["__metadata__"]:
            metadata["model"] = json.dumps(metadata["model"])
        text = json.dumps(header).encode()
        try:
            model = _core.Model.parse(len(text).to_bytes(8, "little") + text + content[end:])
        except PydevmapError as error:
            assert str(error).isprintable()
            refused += 1
        else:
            verdict = json.loads(model.decide(table.kernels[0], {"wgsize": 64}))
            assert verdict["decision"] in model.choices or verdict["rule"]
    assert 200 < refused < 400


def test_a_model_that_no_build_could_read_is_not_written(table, tmp_path):
    with pytest.raises(PydevmapError, match=r"not written.*name"):
        save_model(make_method("constant", table).fit(table), tmp_path / "m", "two\nlines", {})
    assert not list(tmp_path.iterdir())


def test_wrong_questions(tree, table):
    kernel = table.kernels[0]
    for sizes in ({"transfer": -1}, {"transfer": 1.5}, {"wgsize": 2**64}, {"iterations": 4}):
        with pytest.raises(PydevmapError, match=next(iter(sizes))):
            tree.decide(kernel, **sizes)
    with pytest.raises(PydevmapError, match="needs a threads model"):
        tree.decide(replace(kernel, kind="threads"))
    assert "reads coalesced" in tree.decide(replace(kernel, features={})).abstained


def test_decisions_survive_json(tree, table):
    for decision in (
        tree.decide(table.kernels[0], **s) for s in ({}, {"transfer": 1, "wgsize": 1})
    ):
        fields = json.loads(json.dumps(decision.to_json()))
        assert Decision.from_json(fields) == decision
    steps = [3, {}, {"decision": "cpu", "max_size": 1}, {"decision": "cpu", "max_wgsize": "1"}]
    wrong = [{"kind": []}, {"id": None}, {"line": True}, {"decision": 4}, {"confidence": "high"}]
    for change in wrong + [{"rule": [step]} for step in steps]:
        with pytest.raises(ValueError, match="`"):
            Decision.from_json(fields | change)


def test_deciding_needs_no_training_library(network):
    program = (
        "import sys, pydevmap; sys.modules.update(torch=None, sklearn=None, numpy=None);"
        "kernel = pydevmap.Kernel('a', 'device', 'a', 'a', 1, '', ['br'], {}, {}, []);"
        "print(pydevmap.load_model(sys.argv[1]).decide(kernel, transfer=1, wgsize=1).decision)"
    )
    output = subprocess.check_output([sys.executable, "-c", program, network.path], text=True)
    assert output.strip() in ("cpu", "gpu")


def test_models_command(cli, cli_json, tree, tmp_path):
    listed = cli_json("models")["models"]
    assert [model["name"] for model in listed] == list(shipped_models())
    assert {"amd-tahiti", "nvidia-gtx970"} <= shipped_models().keys()
    card = cli("models", tree.path).stdout
    assert "a [bold]test rig" in card
    assert "scores.accuracy" in card
    (tmp_path / "cut").write_bytes(tree.path.read_bytes()[:-1])
    assert "truncated" in cli("models", tmp_path / "cut", status=1).stderr
