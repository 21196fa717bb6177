"""What release 5439430 offered and stored keeps working. Additions pass; changes and losses fail.

make_stored.py wrote stored/ with that release. If a test here fails, mend the product.
"""

import gzip
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import tarfile
from functools import reduce
from importlib import import_module
from itertools import product
from math import inf
from pathlib import Path

import pytest

import pydevmap
from pydevmap.toolchain.wrapper import WRAPPER

HERE = Path(__file__).parent
observe = runpy.run_path(str(HERE / "observe.py"))
# The shipped model of this name has been trained anew, so the release's is a stored one.
PULP = HERE / "stored" / "pulp-8c4f.safetensors"
COMMANDS, FLAGS, NAMES, READINGS = (
    json.loads(gzip.decompress((HERE / "stored" / f"{name}.json.gz").read_bytes()))
    for name in ("commands", "flags", "names", "readings")
)
# No manual showed these, so they were free to change.
NEVER_DOCUMENTED = {"RegionCounts", "lex", "rewrite"}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.copytree(HERE / "inputs", folder, dirs_exist_ok=True)
    with tarfile.open(HERE / "stored" / "files.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder


@pytest.fixture
def among_stored(stored, monkeypatch):
    monkeypatch.chdir(stored)


def with_released_model(command):
    return re.sub(r"(model[= ])pulp-8c4f", lambda found: found[1] + shlex.quote(str(PULP)), command)


def answer_at(decision, transfer, wgsize):
    """Return the choice at those sizes, and whether it is trusted."""
    step = next(
        step
        for step in decision["rule"] or [{"decision": decision["decision"]}]
        if transfer <= step.get("max_transfer", inf) and wgsize <= step.get("max_wgsize", inf)
    )
    return step["decision"], not (step.get("abstained") or decision["abstained"])


def is_a_shorter_rule(old, new):
    """Device rules were shortened. One may abstain elsewhere, but trusts no other choice."""
    if not any("max_transfer" in step for step in (old.get("rule") or new.get("rule") or [])):
        return False
    points = product((2**n for n in range(6, 35)), (16, 64, 256))
    pairs = [(answer_at(old, *point), answer_at(new, *point)) for point in points]
    return all(before == now for (before, _), (now, trusted) in pairs if trusted)


def changes(old, new, at=""):
    """Yield where `new` does not say what `old` did.

    Reasons to abstain may be worded anew, and a line that was unknown may now be known.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        if is_a_shorter_rule(old, new):
            old = {key: old[key] for key in old.keys() - {"decision", "rule"}}
        elif "parallel work for a" in str(new.get("abstained")):  # Physics rules it out.
            old = {key: old[key] for key in old.keys() - {"abstained"}}
        for key, value in old.items():
            if key not in new:
                yield f"{at}.{key} is gone"
            elif key == "line" and value is None:
                continue
            elif key != "abstained":
                yield from changes(value, new[key], f"{at}.{key}")
            elif bool(value) != bool(new[key]):
                yield f"{at}.{key} was {value!r} and is {new[key]!r}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, f"{at}[{index}]")
    elif isinstance(new, str) and new.removeprefix(f"{Path.cwd()}/") == old:
        return
    elif new != (pytest.approx(old, rel=1e-5) if isinstance(old, float) else old):
        yield f"{at} was {old!r} and is {new!r}"


def fields(value, at=""):
    """Return the path and JSON type of all that `value` holds."""
    if isinstance(value, dict):
        return set().union({at}, *(fields(inner, f"{at}.{key}") for key, inner in value.items()))
    if isinstance(value, list):
        return set().union({at}, *(fields(inner, f"{at}[]") for inner in value))
    kind = {str: "text", bool: "truth", int: "number", float: "number"}.get(type(value))
    return {at, f"{at}: {kind}"} if kind and not at.endswith(".abstained") else {at}


def signature_changes(old, new):
    def split(words):
        end = next((index for index, word in enumerate(words) if "*" in word), len(words))
        return [word.partition("=")[0] for word in words[:end]]

    before, now = ({w.partition("=")[0]: w.partition("=")[2] for w in side} for side in (old, new))
    if split(new)[: len(split(old))] != split(old):
        yield f"took {split(old)} and takes {split(new)}"
    for name, default in before.items():
        if name != "*" and name not in now:
            yield f"lost {name}"
        # The default `isa` is the fastest that the machine has.
        elif default and (not now[name] or (default not in ("...", now[name]) and name != "isa")):
            yield f"{name} had the default {default}"
    for name in now.keys() - before.keys():
        if not now[name] and "*" not in name:
            yield f"needs {name}"


def test_the_comparisons_let_additions_pass_and_nothing_else():
    old = {"a": [1.0, {"b": "x"}], "abstained": "why"}
    assert not list(changes(old, {"a": [1.0, {"b": "x", "c": 2}], "abstained": "reworded"}))
    assert len(list(changes(old, {"a": [1.1, {}], "abstained": None}))) == 3
    assert fields(old) - fields({"a": [2, {"b": 3}], "abstained": None}) == {".a[].b: text"}
    old = ["a", "b=1", "*", "c=..."]
    assert not list(signature_changes(old, ["a", "b=1", "c=2", "*", "d=3"]))
    for new in (["b=1", "a", "c=2"], ["a", "b=2", "c=2"], ["a", "b=1"], [*old, "d"]):
        assert list(signature_changes(old, new))


@pytest.fixture(scope="module")
def shipped():
    models = map(pydevmap.load_model, ("amd-tahiti", "nvidia-gtx970", PULP))
    return {model.name: model for model in models}


@pytest.mark.parametrize("source", READINGS)
def test_kernels_are_read_and_decided_as_before(among_stored, shipped, source):
    assert not list(changes(READINGS[source], observe["reading"](source, shipped)))


@pytest.mark.parametrize("command", COMMANDS["answers"])
def test_stored_files_give_the_same_answers(among_stored, command):
    answer = observe["run"](with_released_model(command))
    assert not list(changes(COMMANDS["answers"][command], answer))


@pytest.mark.parametrize("command", COMMANDS["fields"])
def test_json_keeps_its_fields(among_stored, command):
    assert not fields(COMMANDS["fields"][command]) - fields(observe["run"](command))


def test_a_stored_table_of_regions_grows(among_stored, tmp_path):
    program, table = tmp_path / "program", shutil.copy("measured-regions.csv", tmp_path)
    build = [WRAPPER, "-O2", "-fopenmp", "-fdevmap=measure", "multigrid.c", "-lm", "-o", program]
    subprocess.run(build, check=True)
    before = len(pydevmap.read_table(table))
    result = observe["run"](f"measure --threads 1,2 --repeats 2 -o {table} -- {program} 4")
    assert not fields(COMMANDS["measure"][0]) - fields(result)
    assert result["earlier_rows"] == before < len(pydevmap.read_table(table))


def test_a_stored_spec_still_launches_its_kernel(among_stored, tmp_path, cli_json):
    pytest.importorskip("pyopencl")
    arguments = ["kernels.cl", "--spec", "kernels.toml", "--kernel", "logistic", "--sizes", "256"]
    environment = {**os.environ, "POCL_DEVICES": "basic pthread"}
    output = tmp_path / "new.csv"
    result = cli_json("measure", *arguments, "--repeats", "2", "-o", output, env=environment)
    assert not fields(COMMANDS["measure"][1]) - fields(result)
    old, new = pydevmap.read_table("measured-kernels.csv"), pydevmap.read_table(output)
    assert (new.choices, new.sizes["transfer"][0]) == (old.choices, old.sizes["transfer"][0])


def test_the_wrapper_takes_its_flags_and_writes_the_same_records(among_stored, tmp_path):
    def records(*flags):
        output = tmp_path / "output"
        subprocess.run([WRAPPER, "-O2", "-c", *flags, "-o", output], check=True)
        return observe["run"](f"report {output}")

    regions = ["-fopenmp", "multigrid.c", f"-fdevmap-model={PULP}"]
    kernels = ["--target=spir64", "-emit-llvm", "kernels.cl", "-fdevmap=annotate"]
    assert not records(*regions, "-fdevmap=off")["decisions"]
    for command, flags in {
        "report multigrid.o": [*regions, "-fdevmap=apply"],
        "annotate kernels.cl -fdevmap-model=nvidia-gtx970": kernels,
        "annotate kernels.cl -fdevmap-model=amd-tahiti": kernels,
    }.items():
        (stored,) = (c for c in COMMANDS["answers"] if f"{c} -f".startswith(f"{command} -f"))
        given = [word for word in stored.split() if word.startswith("-fdevmap")]
        lines = ["-gline-tables-only"] * bool(given)
        old, new = COMMANDS["answers"][stored], records(*flags, *given, *lines)
        by_id = ({entry["id"]: entry for entry in side["decisions"]} for side in (old, new))
        assert not list(changes(*by_id))


def test_a_program_written_for_a_released_header_gets_the_same_answers(among_stored, tmp_path):
    released = Path("decisions.h").read_text()
    calls = [f'printf("%d\\n", {name});' for name in re.findall(r"define (\w+) \d", released)]
    for name, parameters in re.findall(r"int (pydevmap_\w+)\((.*)\)", released):
        sizes = "size, 64" if "wgsize" in parameters else "size"
        calls.append(f'printf("{name} %d\\n", {name}({sizes}, -1));')
    (tmp_path / "main.c").write_text(
        "#include <stdio.h>\nint main(void) {\n"
        f"for (unsigned long long size = 1; size >> 40 == 0; size *= 3) {{ {' '.join(calls)} }}\n}}"
    )
    observe["run"](f"{with_released_model(COMMANDS['header'])} -o {tmp_path / 'new.h'}")
    printed = []
    for header in ("decisions.h", tmp_path / "new.h"):
        build = ["clang-19", "-include", header, tmp_path / "main.c", "-o", tmp_path / "main"]
        subprocess.run(build, check=True)
        printed.append(subprocess.check_output(tmp_path / "main", text=True))
    assert len(calls) == 14
    lines = list(zip(*map(str.splitlines, printed), strict=True))
    # A shortened device rule abstains at other sizes, and so returns the fallback.
    moved = [(old, new) for old, new in lines if old != new]
    assert all("_device_" in old and "-1" in (old[-2:], new[-2:]) for old, new in moved)
    assert len(moved) < len(lines) / 5


@pytest.mark.parametrize("command", FLAGS)
def test_commands_keep_their_flags(command):
    now = observe["flags"](command)
    assert not FLAGS[command].keys() - now.keys()
    for name, new in now.items():
        old = FLAGS[command].get(name, {**new, "required": False})
        assert new["takes_value"] == old["takes_value"], name
        assert new["required"] <= old["required"], name
        assert "choices" not in new or set(old["choices"]) <= set(new["choices"]), name
        assert "default" not in old or old["default"] == new.get("default"), name


@pytest.mark.parametrize("module", NAMES)
def test_python_names_keep_their_parameters(module):
    home, faults = import_module(module), []
    for name, old in NAMES[module].items():
        if name in NEVER_DOCUMENTED:
            continue
        try:
            value = reduce(getattr, name.split("."), home)
        except AttributeError:
            faults.append(f"{name} is gone")
            continue
        if old is not None:
            faults += [f"{name} {c}" for c in signature_changes(old, observe["parameters"](value))]
    assert not faults
