import json
import shlex

import numpy as np
import pytest

from pydevmap import load_model, read_table
from pydevmap.cli.main import main


@pytest.fixture
def run(capsys):
    """Run a command in this process, which saves loading scikit-learn each time."""

    def run(*arguments, status=0):
        try:
            assert main(list(map(str, arguments))) == status
        except SystemExit as usage:
            assert usage.code == status
        return capsys.readouterr()

    return run


def test_a_trained_model_learns_the_law_and_its_card_rebuilds_it(run, lawful_csv, lawful, tmp_path):
    path = tmp_path / "my rig.safetensors"
    options = ["--folds", 3, "--seed", 5, "--hardware", "a rig", "--terms", "CC0"]
    assert "beats the best fixed choice" in run("train", lawful_csv, "-o", path, *options).out
    model, content = load_model(path), path.read_bytes()
    assert (model.name, model.card["hardware"], model.card["terms"]) == ("my rig", "a rig", "CC0")
    assert model.card["scores"]["split"] == "program"
    assert model.card["scores"]["best_single_accuracy"] == 0.5

    decisions = json.loads(run("predict", lawful_csv, "--model", path, "--json").out)["decisions"]
    assert [each["id"] for each in decisions] == [kernel.id for kernel in lawful.kernels]
    assert [each["decision"] for each in decisions] == [lawful.choices[i] for i in lawful.labels]

    path.unlink()
    run(*shlex.split(model.card["command"])[1:])
    assert path.read_bytes() == content


def test_a_cards_repeated_scores_are_those_of_evaluate(run, lawful_csv, tmp_path):
    options = [lawful_csv, "--method", "size-tree", "--folds", 3, "--repeats", 2, "--json"]
    card = json.loads(run("train", *options, "-o", tmp_path / "m").out)
    scores = json.loads(run("evaluate", *options, "--guard").out)
    assert (card["scores"]["folds"], card["scores"]["repeats"]) == (3, 2)
    assert card["scores"]["accuracy"] == round(scores["accuracy"]["mean"], 4)
    assert "--repeats 2" in card["command"]


def test_any_number_of_devices_and_energy(run, write_lawful_table, tmp_path):
    def law(work, size):
        energy = {"dsp": size, "cpu_big": 1e3 + size / 30, "fpga": 1e5 + size / 1e3}
        return {"runtime_x": 1, "runtime_y": 2, **{f"energy_{k}": v for k, v in energy.items()}}

    path, model = write_lawful_table("three.csv", law), tmp_path / "m"
    run("train", path, "-o", model, "--objective", "energy", "--no-score")
    kernel = read_table(path).kernels[0]
    answers = [load_model(model).decide(kernel, transfer=n, wgsize=64) for n in (16, 2**16, 2**24)]
    assert [answer.decision for answer in answers] == ["dsp", "cpu_big", "fpga"]


def test_train_says_when_the_model_is_no_better(run, write_lawful_table, tmp_path):
    random = np.random.default_rng(0)
    path = write_lawful_table(
        "random.csv", lambda *_: {"runtime_a": random.uniform(1, 2), "runtime_b": 1.6}
    )
    result = run("train", path, "-o", tmp_path / "m", "--method", "size-tree")
    assert "no better than the best fixed choice" in result.out


def test_noisy_rows_are_left_out_unless_asked_for(run, write_lawful_table):
    path = write_lawful_table(
        "noisy.csv", lambda _, size: {"runtime_a": size, "runtime_b": 5000, "noisy": size == 4096}
    )
    command = ["evaluate", path, "--method", "constant", "--json"]
    result = run(*command)
    assert json.loads(result.out)["rows"] == 120
    assert "24 of 144 rows are too noisy" in result.err
    assert json.loads(run(*command, "--keep-noisy").out)["rows"] == 144


@pytest.mark.parametrize("split", ["row", "kernel", "program", "suite", "benchmark-fold"])
def test_evaluate_tells_a_good_method_from_a_constant(run, lawful_csv, split):
    command = ["evaluate", lawful_csv, "--split", split, "--repeats", 2, "--method"]
    good = json.loads(run(*command, "size-tree", "--json").out)
    for name in ("accuracy", "mcc", "of_oracle"):
        assert good[name] == pytest.approx({"mean": 1, "std": 0, "ci95": 0})
    constant = run(*command, "constant").out.splitlines()
    assert float(constant[2].split()[1].rstrip("%")) <= 50


def test_predict_gives_a_rule_where_sizes_are_unknown(run, lawful_csv, folder):
    run("train", lawful_csv, "-o", folder / "m", "--method", "size-tree", "--no-score")
    (folder / "t.csv").write_text("file,transfer\none.ll,\none.ll,16\n")
    result = run("predict", folder / "t.csv", "--model", folder / "m", "--json")
    unknown, known = json.loads(result.out)["decisions"]
    assert unknown["decision"] is None
    assert (unknown["rule"][0]["decision"], unknown["rule"][-1]["decision"]) == ("cpu", "gpu")
    assert known["decision"] == "cpu"


def test_bad_input_and_bad_usage(run, lawful_csv, write_lawful_table, tmp_path):
    one_class = write_lawful_table("one.csv", lambda *_: {"runtime_a": 1, "runtime_b": 2})
    model = tmp_path / "m"
    assert "one class only" in run("train", one_class, "-o", model, status=1).err
    assert "No such file" in run("evaluate", tmp_path / "none.csv", status=1).err
    assert "cannot write" in run("train", lawful_csv, "-o", tmp_path / "no/m", status=1).err
    assert "overwrite the table" in run("train", lawful_csv, "-o", lawful_csv, status=2).err
    for options in (["--repeats", 0], ["--jobs", 0], ["--method", "x"], ["--training-folds", 10]):
        assert options[0] in run("evaluate", lawful_csv, *options, status=2).err.splitlines()[-1]
    assert not model.exists()
