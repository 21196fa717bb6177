"""Describe the installed pydevmap as plain data. It runs under the release and under the tests."""

import argparse
import contextlib
import inspect
import io
import json
import shlex
from importlib import import_module

import pydevmap
from pydevmap.cli.main import main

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
    import_module(f"pydevmap.cli.{command}").configure(parser)
    return _arguments(parser)


def parameters(function):
    """Return a signature as text: `*` opens the keywords, and `=...` is a computed default."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Exceptions have none.
        return []
    words = []
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and not any("*" in word for word in words):
            words.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.default is parameter.empty:
            words.append(stars + name)
        else:
            is_literal = isinstance(parameter.default, _LITERALS)
            words.append(f"{name}={repr(parameter.default) if is_literal else '...'}")
    return words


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
