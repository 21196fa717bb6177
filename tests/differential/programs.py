"""Random OpenMP programs, each of which prints the same on every run with a given team."""

import random
from dataclasses import dataclass

from .grammar import Derivation

RULES = {
    "identity": 5,
    "carried": 7,
    "repeated": 3,
    "waiting": 2,
    "nested": 1,
    "unseen": 2,
    "early-read": 2,
    "clause": 0.3,
}
# Thread data protects a whole file, or on the source route all files, so it is kept out of the mix.
THREAD_DATA = ["thread-data", "far-thread-data"]


@dataclass(frozen=True)
class Program:
    name: str
    rule: str | None  # What forbids a change of its team; None if it is harmless.
    parts: list[str]
    traits: set[str]
    near: str
    far: str


@dataclass(frozen=True)
class _Step:
    code: str
    is_one_loop: bool


def _schedules(group, clauses):
    """Name the schedules under which a loop has one result."""
    if group != "step":
        return "static_schedule"  # The same thread gets the same iterations on every run.
    # libomp can lose the last value where its threads steal iterations.
    return "monotonic_schedule" if "lastprivate" in clauses else "schedule"


def _step(parts, group):
    draw = parts.draw
    texts = parts.expand(group)
    code, nowait = texts["code"], ""
    if texts["loop"]:
        nest = parts.expand("head", body=f"unsigned v = 0; {texts['loop']}")["code"]
        clauses = " ".join(parts.places.pop("clause", ()))
        clauses += " " + parts.expand(_schedules(group, clauses))["code"]
        nowait = " nowait" if draw.random() < 0.15 else ""
        code = f"#pragma omp for {clauses}{nowait}\n{nest}"
    pieces = [
        *map(parts.take, ["prologue", "setup"]),
        code,
        *map(parts.take, ["publish", "epilogue"]),
    ]
    is_one_loop = bool(texts["loop"]) and not nowait and sum(map(bool, pieces)) == 1
    return _Step("\n".join(filter(None, pieces)), is_one_loop)


def _region(parts, rule):
    """Return the region, and whether its body is a function that needs the shared variables."""
    draw = parts.draw
    extra = draw.choice([0, 0, 0, 0, 1, 1, 2])
    steps = [_step(parts, group) for group in [rule or "step", *["step"] * extra]]
    draw.shuffle(steps)
    can_move = not parts.places["region_clause"]
    clauses = parts.places.pop("region_clause")
    if "needs_team" not in parts.traits:
        clauses.append(parts.expand("region_clause")["code"])
    clauses = " ".join(clauses)
    if not extra and steps[0].is_one_loop and draw.random() < 0.8:
        parts.parts.append("shape.combined")
        return steps[0].code.replace("omp for", f"omp parallel for {clauses}", 1), False
    body = "\n".join(f"{{\n{step.code}\n}}" for step in steps)
    if can_move and draw.random() < 0.2:
        parts.parts.append("shape.orphaned")
        parts.places["body"].append(f"static void {parts.prefix}_body(int n) {{\n{body}\n}}")
        return f"#pragma omp parallel {clauses}\n{parts.prefix}_body(n);", True
    return f"#pragma omp parallel {clauses}\n{{\n{body}\n}}", False


def _program(draw, name, rule, cpp):
    parts = Derivation(draw, name, cpp)
    region, needs_statics = _region(parts, rule)
    statements = "\n".join(filter(None, [parts.take("before"), region, parts.take("after")]))
    framed = parts.expand("frame", region=statements)["code"]
    shared = parts.places["shared"]
    if needs_statics or draw.random() < 0.3:
        parts.places["top"] += [f"static {each};" for each in shared]
        shared = []
    locals_ = "".join(f"{each};\n" for each in shared)
    function = f"void {name}(int n) {{\n{locals_}{framed}\n}}\n"
    near = "\n".join(filter(None, [parts.take("top"), parts.take("body"), function]))
    return Program(name, rule, parts.parts, parts.traits, near, parts.take("far"))


def generate(seed, count, cpp, rule=None):
    """Return programs p0, p1, ... that all break `rule`, or else a mix, half of it harmless."""
    programs = []
    for number in range(count):
        draw = random.Random(f"{seed}/{number}")
        [drawn] = draw.choices([None, *RULES], [sum(RULES.values()), *RULES.values()])
        programs.append(_program(draw, f"p{number}", rule or drawn, cpp))
    return programs


def write_sources(programs, cpp, folder):
    """Write the programs into one file and their far callees into another. Return both names."""
    include = '#include "harness.h"\n'
    table = "".join(f"{{{each.name}, {int('needs_team' in each.traits)}}},\n" for each in programs)
    near = "\n".join(each.near for each in programs)
    files = {
        "near.cpp" if cpp else "near.c": (
            f"{include}{near}\nconst struct Program programs[] = {{\n{table}}};\n"
        ),
        "far.c": include + "".join(f"{each.far}\n" for each in programs if each.far),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return list(files)
