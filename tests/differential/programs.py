"""Random OpenMP programs, each of which prints the same on every run with a given team."""

import random
from dataclasses import dataclass

from .grammar import Derivation

# The ways in which a result can follow the team or its threads, and how often each is drawn.
KINDS = {
    "identity": 5,
    "carried": 6,
    "repeated": 3,
    "slots": 3,
    "rounding": 4,
    "clause": 1,
    "linked": 4,
    "replaced": 1.5,
    "unseen": 2,
    "early-read": 3,
    "stack": 1,
    "teams": 0.7,
    "tasks": 0.3,
    "waiting": 2,
    "lock": 1,
    "nested": 1,
    "unwinding": 1,
}
# These may protect a whole file, or on the source route all files, so they are kept out of the mix.
APART = ["thread-data", "far-thread-data", "environment", "worker-state"]
_HARMLESS_SHARE = 0.35
_FOREIGN_SHARE = 0.25
_PROBE = "void probe(void) {\n#pragma omp parallel\nnote_carrier(omp_get_thread_num());\n}\n"


@dataclass(frozen=True)
class Program:
    name: str
    kind: str | None  # None if its result is the same on any team.
    parts: list[str]
    traits: set[str]
    near: str
    far: str = ""
    foreign: str = ""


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


def _step(parts, group, texts):
    draw = parts.draw
    code, nowait = texts["code"], ""
    if texts["loop"]:
        body = f"unsigned v = 0; {texts['loop']}"
        if texts["head"]:
            nest = f"{texts['head']} {{\n{body}\n}}"
        else:
            nest = parts.expand("head", body=body)["code"]
        clauses = " ".join(parts.places.pop("clause", ()))
        clauses += " " + (texts["schedule"] or parts.expand(_schedules(group, clauses))["code"])
        nowait = " nowait" if draw.random() < 0.15 else ""
        code = f"#pragma omp for {clauses}{nowait}\n{nest}"
    pieces = [
        *map(parts.take, ["prologue", "setup"]),
        code,
        *map(parts.take, ["publish", "epilogue"]),
    ]
    is_one_loop = bool(texts["loop"]) and not nowait and sum(map(bool, pieces)) == 1
    return _Step("\n".join(filter(None, pieces)), is_one_loop)


def _region(parts, kind):
    """Return the region, and whether its body is a function that needs the shared variables."""
    draw = parts.draw
    texts = parts.expand(kind or "step")
    if texts["region"]:
        return texts["region"], False
    steps = [_step(parts, kind or "step", texts)]
    extra = 0 if "alone" in parts.traits else draw.choice([0, 0, 0, 0, 1, 1, 2])
    steps += [_step(parts, "step", parts.expand("step")) for _ in range(extra)]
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


def _program(draw, name, kind, cpp):
    parts = Derivation(draw, name, cpp)
    region, needs_statics = _region(parts, kind)
    statements = "\n".join(filter(None, [parts.take("before"), region, parts.take("after")]))
    framed = parts.expand("frame", region=statements)["code"]
    shared = parts.places["shared"]
    if needs_statics or draw.random() < 0.3:
        parts.places["top"] += [f"static {each};" for each in shared]
        shared = []
    locals_ = "".join(f"{each};\n" for each in shared)
    function = f"void {name}(int n) {{\n{locals_}{framed}\n}}\n"
    near = "\n".join(filter(None, [parts.take("top"), parts.take("body"), function]))
    if draw.random() < _FOREIGN_SHARE and not parts.places["foreign"]:
        parts.places["foreign"] = parts.places.pop("far", [])
    return Program(
        name, kind, parts.parts, parts.traits, near, *map(parts.take, ["far", "foreign"])
    )


def generate(seed, count, cpp, kind=None):
    """Return programs p0, p1, ... that are all of `kind`, or else a mix."""
    kinds = {key: weight for key, weight in KINDS.items() if cpp or key != "unwinding"}
    programs = []
    for number in range(count):
        draw = random.Random(f"{seed}/{number}")
        [drawn] = draw.choices(list(kinds), kinds.values())
        drawn = None if draw.random() < _HARMLESS_SHARE else drawn
        programs.append(_program(draw, f"p{number}", kind or drawn, cpp))
    return programs


def write_sources(programs, cpp, folder):
    """Write the programs and their callees. Return the names of all files but foreign.c."""
    table = "".join(f"{{{each.name}, {int('needs_team' in each.traits)}}},\n" for each in programs)
    near = "\n".join(each.near for each in programs)
    files = {
        "near.cpp" if cpp else "near.c": (
            f"{near}\n{_PROBE}const struct Program programs[] = {{\n{table}}};\n"
        ),
        "far.c": "".join(f"{each.far}\n" for each in programs if each.far),
        "foreign.c": "".join(f"{each.foreign}\n" for each in programs if each.foreign),
    }
    for name, text in files.items():
        (folder / name).write_text(f'#include "harness.h"\n{text}')
    return list(files)[:-1]
