"""Builds a batch of programs plain and applied, and compares what each program prints."""

import json
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

from .execution import HANG, results
from .programs import Program, generate, write_sources

THREADS = [2, 3, 5]
RELEASED_MODEL = Path(__file__).resolve().parents[1] / "release/stored/pulp-8c4f.safetensors"
MODELS = {"default model": [], "pulp-8c4f": ["-fdevmap-model=pulp-8c4f"]}
PINS = {
    "pin 1": [{"decision": 1}],
    "pin 2 or 3": [{"decision": 2}, {"decision": 3}],
    "rules": [
        {"rule": [{"max_iterations": 8, "decision": 1}, {"decision": 2}]},
        {"rule": [{"max_iterations": 3, "decision": 3}, {"decision": 1}]},
    ],
}
ROUTES = [*MODELS, *PINS, "source"]
PYDEVMAP = [sys.executable, "-m", "pydevmap"]
DECLARED = ["-fdevmap-harmless=*_vouched"]
GCC_WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unused", "-Wno-unused-parameter"]
GCC_WARNINGS += ["-Wno-misleading-indentation"]
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Difference:
    program: Program
    route: str
    threads: int
    plain: str
    applied: str

    @property
    def summary(self):
        where = f"{self.program.name} ({self.route}, {self.threads} threads)"
        return f"{where}: plain gave {self.plain!r}, applied {self.applied!r}"

    def __str__(self):
        program = self.program
        return f"{self.summary}\n// {' '.join(program.parts)}\n{program.near}{program.far}"


class Batch:
    """Programs that share their two source files."""

    def __init__(self, programs, cpp, folder):
        self.programs, self.cpp, self.folder = programs, cpp, folder
        self.sources = write_sources(programs, cpp, folder)
        for name in ("harness.h", "harness.c"):
            shutil.copy(_HERE / name, folder)
        self.applied = {}  # For each route, the names of the programs that it changed.
        self.records = {}  # Of the latest build by clang, by the name of their program.
        self.dismissed = []  # Differences that did not repeat, or that the plain compiler has too.
        self._expected = {}

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))}\n{done.stderr[-4000:]}")
        return done.stdout

    def differences(self, route, flags=()):
        """Yield the programs that `route` changes. `flags` go to pydevmap's compiles."""
        if route == "source":
            compiler, executable = "gcc", self._build_from_source(flags)
        else:
            compiler, executable = "clang-19", self._build_applied(route, flags)
        numbers = [number for number, each in enumerate(self.programs) if _suits(each, compiler)]
        for threads in THREADS:
            expected = self.expected(compiler, threads)
            for number, result in results(executable, list(numbers), threads):
                if result == expected[number]:
                    continue
                found = Difference(self.programs[number], route, threads, expected[number], result)
                if self._is_ours(compiler, flags, executable, number, threads):
                    numbers.remove(number)
                    yield found
                else:
                    self.dismissed.append(found)

    def _is_ours(self, compiler, flags, executable, number, threads):
        """Run the program again, beside a plain build with the same flags.

        On a busy machine, a thread can spin its time away while the other waits for a core. And
        clang -O2 itself gets a private array in a loop with a dynamic schedule wrong at times.
        """
        levels = [flag for flag in flags if flag.startswith(("-O", "-g")) and compiler != "gcc"]
        twin = self.folder / "".join(["twin-", compiler, *levels])
        if not twin.exists():
            self._link(compiler, self._compile([compiler, "-w", *levels], "twin"), twin.name)
        plain, applied = (next(results(each, [number], threads))[1] for each in (twin, executable))
        return applied not in (plain, self.expected(compiler, threads)[number])

    def expected(self, compiler, threads):
        """Return the results of a build that pydevmap has no part in."""
        executable = self.folder / f"plain-{compiler}"
        if not executable.exists():
            self.run(compiler, "-fopenmp", "-O1", "-c", "harness.c", "-o", f"harness-{compiler}.o")
            flags = GCC_WARNINGS if compiler == "gcc" else ["-w"]
            self._link(compiler, self._compile([compiler, *flags], "plain"), executable.name)
        if (compiler, threads) not in self._expected:
            found = dict(results(executable, range(len(self.programs)), threads))
            for number, result in found.items():
                if result == HANG:
                    [(_, result)] = results(executable, [number], threads)
                if result.startswith((HANG, "crash")):
                    raise RuntimeError(f"plain {compiler}: {result}\n{self.programs[number].near}")
                found[number] = result
            self._expected[compiler, threads] = found
        return self._expected[compiler, threads]

    def _compile(self, command, prefix, sources=None):
        objects = []
        for source in sources or self.sources:
            objects.append(f"{prefix}-{Path(source).stem}.o")
            self.run(*command, "-fopenmp", "-I.", "-c", source, "-o", objects[-1])
        return objects

    def _link(self, compiler, objects, name):
        libraries = ["-lstdc++", "-lm"] if self.cpp else ["-lm"]
        self.run(compiler, "-fopenmp", *objects, f"harness-{compiler}.o", *libraries, "-o", name)
        return self.folder / name

    def _compile_wrapped(self, flags):
        command = [WRAPPER, "clang-19", "-w", "-fverify-intermediate-code", *DECLARED, *flags]
        objects = self._compile(command, "applied")
        self.records = {each.name: [] for each in self.programs}
        for name in objects:
            for record in read_records(self.folder / name):
                if record.kind == "threads":
                    self.records[re.search(r"p\d+", record.function)[0]].append(record)
        return objects

    def _pin_flag(self, choices, share=1, forced=0):
        """Pin a `share` of the regions whose callees a plain pin may trust."""
        if not self.records:
            self._compile_wrapped([])
        draw = random.Random(self.programs[0].near)
        pins = [
            {"id": record.id, **draw.choice(choices)}
            | ({"force": True} if program.rule is None and draw.random() < forced else {})
            for program in self.programs
            for record in self.records[program.name]
            if "hidden" not in program.traits and draw.random() < share
        ]
        (self.folder / "pins.json").write_text(json.dumps({"decisions": pins}))
        return "-fdevmap-decisions=pins.json"

    def _build_applied(self, route, flags):
        self.expected("clang-19", THREADS[0])
        # Forcing half of the harmless programs tries the patch on those that are refused, too.
        forced = 0.5 if route == "rules" else 0
        decide = MODELS[route] if route in MODELS else [self._pin_flag(PINS[route], forced=forced)]
        objects = self._compile_wrapped(["-fdevmap=apply", *decide, *flags])
        self.applied[route] = {
            name for name, records in self.records.items() if any(each.applied for each in records)
        }
        return self._link("clang-19", objects, "applied")

    def _build_from_source(self, flags):
        self.expected("gcc", THREADS[0])
        copies = [f"source/{name}" for name in self.sources]
        (self.folder / "source").mkdir(exist_ok=True)
        for name, copy in zip(self.sources, copies, strict=True):
            shutil.copy(self.folder / name, self.folder / copy)
        # The model decides for the programs that have no pin.
        pins = self._pin_flag([choice for choices in PINS.values() for choice in choices], 0.7)
        decide = [pins, *MODELS["pulp-8c4f"], *DECLARED, *flags]
        self.run(*PYDEVMAP, "annotate", *copies, "-I.", "-w", *decide, "--emit=source", "-i")
        text = (self.folder / copies[0]).read_text()
        self.applied["source"] = {each.name for each in self.programs if each.near not in text}
        objects = self._compile(["gcc", *GCC_WARNINGS], "source", copies)
        return self._link("gcc", objects, "from-source")


def _suits(program, compiler):
    return compiler != "gcc" or "clang_only" not in program.traits


def catch_without(rule, folder):
    """Switch one rule of the analysis off, and return the first difference that follows, if any."""
    batch = Batch(generate(rule, 40, False, rule), False, folder)
    flags = ["-Xclang", "-mllvm", "-Xclang", f"-pydevmap-skip-check={rule}"]
    # A plain pin is not asked about unseen calls, and only a rule or a model reads ahead.
    if rule == "unseen":
        # Today's models also keep the team because such a call's cost is unknown.
        flags.append(f"-fdevmap-model={RELEASED_MODEL}")
    routes = {"unseen": ["default model"], "early-read": ["rules", *MODELS]}.get(rule, ["pin 1"])
    return next((each for route in routes for each in batch.differences(route, flags)), None)
