"""Builds a batch of programs plain and applied, and compares what each program prints."""

import json
import random
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

from .execution import HANG, Setting, results
from .programs import Program, generate, write_sources

# Under "recruits" each call starts alone, and calls in its threads at some early check.
MODELS = {"default model": [], "recruits": [], "pulp-8c4f": ["-fdevmap-model=pulp-8c4f"]}
PINS = {
    "pin 1": [{"decision": 1}],
    "pin 2 or 3": [{"decision": 2}, {"decision": 3}],
    "rules": [
        {"rule": [{"max_iterations": 8, "decision": 1}, {"decision": 2}]},
        {"rule": [{"max_iterations": 3, "decision": 3}, {"decision": 1}]},
    ],
}
# Under "replay" no region has a decision, and PYDEVMAP_THREADS alone sets its threads.
ROUTES = ["replay", *MODELS, *PINS, "source"]
LAYOUTS = ["objects", "archive", "shared"]
# For each check that can be switched off, the kind of program that needs it.
CHECKS = {"plain": "carried"} | {
    name: name for name in ["waiting", "lock", "nested", "unseen", "thread-data", "early-read"]
}
PYDEVMAP = [sys.executable, "-m", "pydevmap"]
DECLARED = ["-fdevmap-harmless=*_vouched"]
GCC_WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unused", "-Wno-unused-parameter"]
GCC_WARNINGS += ["-Wno-misleading-indentation"]
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Difference:
    program: Program
    route: str
    setting: Setting
    plain: str
    applied: str
    plain_repeats: bool  # If not, the fault is the generator's.

    @property
    def summary(self):
        threads = f" on {self.setting.threads}" if self.setting.threads else ""
        where = f"{self.program.name} ({self.route}, team of {self.setting.team}{threads})"
        blame = "" if self.plain_repeats else "; the plain build does not repeat"
        return f"{where}: plain gave {self.plain!r}, applied {self.applied!r}{blame}"

    def __str__(self):
        program = self.program
        sources = f"{program.near}// far.c\n{program.far}\n// foreign.c\n{program.foreign}"
        return f"{self.summary}\n// {' '.join(program.parts)}\n{sources}"


def _spread(route, team, numbers):
    """Yield each PYDEVMAP_THREADS to try, and the programs that run with it."""
    if route == "replay":
        yield 1, numbers
        for threads in range(2, team + 1):
            yield threads, [each for each in numbers if each % (team - 1) == threads - 2]
    elif route == "recruits":
        for threads in {2, team}:
            yield threads, numbers
    elif route == "source" or team <= 11:
        yield None, numbers
    else:
        yield team % 3 + 1, numbers


class Batch:
    """Programs that share their source files. `layout` is how near and far are linked."""

    def __init__(self, programs, cpp, folder, teams=(2, 5, 16), layout="objects", patience=5):
        self.programs, self.cpp, self.folder = programs, cpp, folder
        self.teams, self.layout, self.patience = teams, layout, patience
        self.sources = write_sources(programs, cpp, folder)
        for name in ("harness.h", "harness.c"):
            shutil.copy(_HERE / name, folder)
        self.applied = {}  # For each route, the names of the programs that it changed.
        self.records = {}  # Of the latest build by clang, by the name of their program.
        self.runs = Counter()  # Of replayed programs, by team and PYDEVMAP_THREADS.
        self._latest = None
        self._expected = {}

    def log(self, text):
        with (self.folder / "log.txt").open("a") as log:
            print(text, file=log)

    def run(self, *command):
        line = shlex.join(map(str, command))
        self.log(line)
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            self.log(done.stderr)
            raise RuntimeError(f"{line}\n{done.stderr[-4000:]}")
        return done.stdout

    def differences(self, route, level="-O0", flags=()):
        """Yield the programs that `route` changes. `flags` go to pydevmap's compiles only."""
        compiler = "gcc" if route == "source" else "clang-19"
        plain = self._build_plain(compiler, level)
        build = self._build_from_source if route == "source" else self._build_applied
        executable = self._latest = build(route, level, flags)
        suited = [number for number, each in enumerate(self.programs) if _suits(each, compiler)]
        for team in self.teams:
            expected = self._results_of_plain(plain, team, suited)
            for threads, numbers in _spread(route, team, list(suited)):
                if route == "replay":
                    self.runs[team, threads] += len(numbers)
                check = route == "recruits" and 1 + (len(numbers) * team + threads) % (2 * team)
                ran = self._results(executable, numbers, team, threads, recruits_at=check)
                for number, setting, result in ran:
                    if result == expected[number]:
                        continue
                    again = {next(results(plain, [number], setting))[1] for _ in range(5)}
                    found = Difference(
                        *(self.programs[number], route, setting, expected[number], result),
                        plain_repeats=again == {expected[number]},
                    )
                    lines = [setting.shell_line(each, number) for each in (plain, executable)]
                    self.log("\n".join([*lines, str(found)]))
                    if number in suited:
                        suited.remove(number)
                        yield found

    def wrong_carriers(self):
        """Say where the latest build does not carry a team on exactly PYDEVMAP_THREADS threads."""
        found = {
            (team, threads): next(results(self._latest, [0], Setting(team, threads), "carriers"))[1]
            for team in self.teams
            for threads in range(1, team + 1)
        }
        return [
            f"a team of {team} on {threads} threads ran as {result}"
            for (team, threads), result in found.items()
            if result != f"= {team}_on_{threads}"
        ]

    def changeable(self):
        """Name the programs in which the latest build may change every region."""
        return {
            name
            for name, records in self.records.items()
            if records and not any(each.needs for each in records)
        }

    def threadless(self):
        """Name the changeable programs that start no thread with PYDEVMAP_THREADS=1."""
        names = self.changeable()
        numbers = [number for number, each in enumerate(self.programs) if each.name in names]
        found = self._results(self._latest, numbers, self.teams[0], 1, "threads")
        return {self.programs[number].name for number, _, result in found if result.endswith("= 1")}

    def _results(self, executable, numbers, team, threads=None, mode="results", recruits_at=0):
        for large in (False, True):
            setting = Setting(team, threads, large, self.patience, recruits_at)
            chosen = [k for k in numbers if ("worker_stack" in self.programs[k].traits) == large]
            for number, result in results(executable, chosen, setting, mode):
                yield number, setting, result

    def _results_of_plain(self, executable, team, numbers):
        found = self._expected.setdefault((executable, team), {})
        missing = [number for number in numbers if number not in found]
        for number, setting, result in self._results(executable, missing, team):
            if result == HANG:  # The runtime's own spinning can use up a short patience.
                [(_, result)] = results(executable, [number], replace(setting, patience=10))
            if result.startswith((HANG, "crash")):
                line = setting.shell_line(executable, number)
                raise RuntimeError(f"{line}: {result}\n{self.programs[number].near}")
            found[number] = result
        return found

    def _compile(self, command, prefix, sources=None):
        shared = ["-fPIC", "-DSHARED_LIBRARY"] if self.layout == "shared" else []
        objects = []
        for source in sources or self.sources:
            objects.append(f"{prefix}-{Path(source).stem}.o")
            self.run(*command, *shared, "-fopenmp", "-I.", "-c", source, "-o", objects[-1])
        return objects

    def _link(self, compiler, objects, name):
        near, far = objects
        libraries = ["-lstdc++", "-lm"] if self.cpp else ["-lm"]
        if self.layout == "archive":
            self.run("ar", "rcs", f"{name}.a", far)
            objects = [near, f"{name}.a"]
        elif self.layout == "shared":
            self.run(compiler, "-fopenmp", "-shared", *objects, *libraries, "-o", f"{name}.so")
            objects = [f"{name}.so", "-Wl,-rpath,$ORIGIN"]
        others = [f"{compiler}-harness.o", f"{compiler}-foreign.o"]
        self.run(compiler, "-fopenmp", *others, *objects, *libraries, "-o", name)
        return self.folder / name

    def _build_plain(self, compiler, level):
        """Return a build that pydevmap has no part in."""
        if not (self.folder / f"{compiler}-harness.o").exists():
            self._compile([compiler, "-w"], compiler, ["harness.c", "foreign.c"])
        name = f"plain-{compiler}{level}"
        if not (self.folder / name).exists():
            flags = GCC_WARNINGS if compiler == "gcc" else ["-w"]
            self._link(compiler, self._compile([compiler, level, *flags], name), name)
        return self.folder / name

    def _compile_wrapped(self, flags, prefix):
        command = [WRAPPER, "clang-19", "-w", "-fverify-intermediate-code", *DECLARED, *flags]
        return self._compile(command, prefix)

    def _read_records(self, *names):
        self.records = {each.name: [] for each in self.programs}
        for record in read_records(*(self.folder / name for name in names)):
            if record.kind == "threads" and (name := re.search(r"p\d+", record.function)):
                self.records[name[0]].append(record)

    def _pin_flag(self, name, choices, share=1, forced=0):
        """Pin a `share` of the regions, and force some of those that any team leaves the same."""
        if choices and not self.records:
            self._read_records(*self._compile_wrapped([], "annotated"))
        draw = random.Random(self.programs[0].near)
        pins = [
            {"id": record.id, **draw.choice(choices)}
            | ({"force": True} if program.kind is None and draw.random() < forced else {})
            for program in (self.programs if choices else ())
            for record in self.records[program.name]
            if draw.random() < share
        ]
        (self.folder / f"{name}.json").write_text(json.dumps({"decisions": pins}))
        return f"-fdevmap-decisions={name}.json"

    def _build_applied(self, route, level, flags):
        name = route.replace(" ", "-") + level
        if route in MODELS:
            decide = MODELS[route]
        else:
            # Forcing half of the harmless programs tries the patch on those that are refused, too.
            forced = 0.5 if route == "rules" else 0
            decide = [self._pin_flag(name, PINS.get(route, []), forced=forced)]
        objects = self._compile_wrapped(["-fdevmap=apply", level, *decide, *flags], name)
        executable = self._link("clang-19", objects, name)
        self._read_records(f"{name}.so" if self.layout == "shared" else name)
        self.applied[route] = {
            name for name, records in self.records.items() if any(each.applied for each in records)
        }
        return executable

    def _build_from_source(self, route, level, flags):
        copies = [f"source/{name}" for name in self.sources]
        (self.folder / "source").mkdir(exist_ok=True)
        for name, copy in zip(self.sources, copies, strict=True):
            shutil.copy(self.folder / name, self.folder / copy)
        # The model decides for the programs that have no pin.
        pins = self._pin_flag(route, [each for choices in PINS.values() for each in choices], 0.7)
        decide = [pins, *MODELS["pulp-8c4f"], *DECLARED, level, *flags]
        decide += ["-fPIC", "-DSHARED_LIBRARY"] if self.layout == "shared" else []
        self.run(*PYDEVMAP, "annotate", *copies, "-I.", "-w", *decide, "--emit=source", "-i")
        text = (self.folder / copies[0]).read_text()
        self.applied[route] = {each.name for each in self.programs if each.near not in text}
        objects = self._compile(["gcc", level, *GCC_WARNINGS], "source", copies)
        return self._link("gcc", objects, "from-source")


def _suits(program, compiler):
    return compiler != "gcc" or "clang_only" not in program.traits


def catch_without(check, folder):
    """Switch one check off, and return the first difference that follows, if any."""
    programs = generate(check, 24, False, CHECKS[check])
    batch = Batch(programs, False, folder, teams=[3], patience=1)
    flags = ["-Xclang", "-mllvm", "-Xclang", f"-pydevmap-skip-check={check}"]
    # Only a rule or a model reads ahead.
    routes = ["rules", *MODELS] if check == "early-read" else ["pin 1"]
    found = (each for route in routes for each in batch.differences(route, flags=flags))
    return next((each for each in found if each.plain_repeats), None)
