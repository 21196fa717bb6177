"""Describe the installed pydevmap as plain data. It runs under the release and under the tests."""

import argparse
import contextlib
import gzip
import io
import json
import re
import shlex
import shutil
import tarfile
from importlib import import_module
from math import isclose
from pathlib import Path

import pydevmap
from pydevmap.cli.main import main

HERE = Path(__file__).resolve().parent
PULP_FLAGS = [
    *("--target=riscv32-unknown-elf", "-march=rv32imc_zfinx", "-mabi=ilp32"),
    *("-ffreestanding", "-fno-math-errno", "-Iinclude", "-DBYTES=2048"),
]
_LITERALS = (bool, int, float, str)


def run(command):
    """Return what `pydevmap COMMAND --json` prints."""
    name, *arguments = shlex.split(command)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = main([name, "--json", *arguments])
    assert status == 0, command
    return json.loads(output.getvalue())


def _arguments(parser):
    found = {}
    positions = iter(range(len(parser._actions)))
    for action in parser._actions:
        if isinstance(action.choices, dict) and action.nargs == argparse.PARSER:
            for name, below in action.choices.items():
                found |= {f"{name} {key}": value for key, value in _arguments(below).items()}
            continue
        for name in action.option_strings or [f"argument {next(positions)}"]:
            found[name] = {"takes_value": action.nargs != 0, "required": action.required}
            if action.choices:
                found[name]["choices"] = sorted(action.choices)
            if isinstance(action.default, _LITERALS) and action.default != argparse.SUPPRESS:
                found[name]["default"] = action.default
    return found


def flags(command):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"pydevmap.cli.{command.replace('-', '_')}").configure(parser)
    return _arguments(parser)


def facts(value, at=""):
    """Return each value in a JSON document by its path. A rule counts as one value.

    Reasons to abstain may be worded anew, so only their presence is kept.
    """
    if at.endswith(".abstained"):
        return {at: bool(value)}
    if at.endswith("rule") and value:
        return {at: [step | {"abstained": bool(step.get("abstained"))} for step in value]}
    if isinstance(value, dict):
        found, inner = {}, {f"{at}.{key}": each for key, each in value.items()}
    elif isinstance(value, list):
        found = {f"{at} length": len(value)}
        inner = {f"{at}[{index}]": each for index, each in enumerate(value)}
    elif at.endswith(".line") and value is None:  # It may be known now.
        return {}
    else:
        return {at: value.removeprefix(f"{Path.cwd()}/") if isinstance(value, str) else value}
    for path, each in inner.items():
        found |= facts(each, path)
    return found


def changes(expected, new):
    """Return the facts of `new` that are not as `expected`. Additions are no change."""

    def same(old, now):
        return isclose(old, now, rel_tol=1e-5) if type(old) is type(now) is float else old == now

    found = dict.fromkeys(expected, "gone") | facts(new)
    return {path: found[path] for path, old in expected.items() if not same(old, found[path])}


def unpack(release, folder):
    """Fill `folder` with the files that a user of `release` keeps."""
    shutil.copytree(HERE / "inputs", folder, dirs_exist_ok=True)
    with tarfile.open(HERE / "stored" / release / "files.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    for model in (HERE / "stored" / release).glob("*.safetensors"):
        shutil.copy(model, folder)


def stored(release, name):
    return json.loads(gzip.decompress((HERE / "stored" / release / f"{name}.json.gz").read_bytes()))


def with_stored_model(command):
    """The shipped PULP model is trained anew now and then, so each release's own is stored."""
    return re.sub(r"(model[= ]pulp-8c4f)", r"\1.safetensors", command)


def shipped_models():
    models = map(pydevmap.load_model, ("amd-tahiti", "nvidia-gtx970", "pulp-8c4f.safetensors"))
    return {model.name: model for model in models}


def reading(source, models):
    """Return each kernel of `source` as models see it, with the decisions of the named models."""
    found = {}
    for kernel in pydevmap.load(source, PULP_FLAGS if source.startswith("pulp") else []):
        if kernel.kind == "device":
            points = [{"transfer": 2**n, "wgsize": 64} for n in (10, 18, 26)] + [{"wgsize": 256}]
        else:
            points = [{"iterations": 2**n} for n in (2, 6, 10)] + [{}]
        fields = ("decision", "confidence", "rule", "abstained")
        found[kernel.id] = {
            "hash": kernel.hash,
            "tokens": " ".join(kernel.tokens),
            "features": kernel.features,
            "sizes": kernel.sizes,
            "decisions": {
                name: [
                    {field: getattr(model.decide(kernel, **sizes), field) for field in fields}
                    for sizes in points
                ]
                for name, model in models.items()
                if model.kind == kernel.kind
            },
        }
    return found
