"""Write decisions as a C99 and C++ header that needs no other header or library."""

import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from pydevmap.decisions.decision import ALL, Decision
from pydevmap.decisions.rules import Step
from pydevmap.emit.comments import comment_text

_PREFACE = """\
/* Written by pydevmap; a new run replaces any edit.
 *
 * Each function returns the best choice for a kernel at the given sizes, or `fallback` where the
 * model abstains. `transfer` counts the bytes copied to and from the device, and `wgsize` the
 * work-items in a group.
 */
"""
_UNUSED = """\
#ifndef PYDEVMAP_INLINE
#if defined(__GNUC__)
#define PYDEVMAP_INLINE static inline __attribute__((unused))
#else
#define PYDEVMAP_INLINE static inline
#endif
#endif
"""
_SIZES = {"device": ("transfer", "wgsize"), "threads": ("iterations",)}
_USUAL_DEVICES = {"cpu": 0, "gpu": 1}


def _identifier(text: str) -> str:
    spelled = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in text)
    # C++ reserves names with two underscores in a row.
    return re.sub(r"[^A-Za-z0-9]+", "_", spelled).strip("_")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:8]


def _device_macro(name: str) -> str:
    return f"PYDEVMAP_{_identifier(name).upper()}"


def _device_definition(name: str) -> str:
    """A device's number depends only on its name, so that any two headers agree."""
    macro = _device_macro(name)
    number = _USUAL_DEVICES.get(name, 2 + zlib.crc32(macro.encode()) % 2**30)
    return f"#define {macro} {number}\n"


def _candidate_names(decision: Decision, position: int) -> list[str]:
    """From the name that people expect to one that is unique whatever the others are."""
    prefix, name = "pydevmap_device", decision.function
    if decision.kind == "threads":
        prefix, name = "pydevmap_threads", f"{name}_{decision.id.rpartition('#')[2]}"
    path = PurePath(decision.file)
    in_file = f"{path.stem}_{name}"
    in_folder = f"{path.parent.name}_{in_file}"
    names = (name, in_file, in_folder, f"{in_file}_{_digest(name + decision.hash)}")
    return [f"{prefix}_{_identifier(each)}" for each in (*names, f"{names[-1]}_{position}")]


def function_names(decisions: Sequence[Decision]) -> list[str]:
    candidates = [_candidate_names(each, position) for position, each in enumerate(decisions)]
    while True:
        uses = Counter(names[0] for names in candidates)
        clashing = [names for names in candidates if uses[names[0]] > 1 and len(names) > 1]
        if not clashing:
            return [names[0] for names in candidates]
        for names in clashing:
            del names[0]


def _statement(step: Step) -> str:
    condition = " && ".join(f"{size} <= {bound}ULL" for size, bound in step.bounds.items())
    if step.abstained:
        result = f"return fallback; /* {comment_text(f'{step.choice}? {step.abstained}')} */"
    elif step.choice == ALL:
        result = "return fallback;"
    else:
        choice = step.choice
        result = f"return {_device_macro(choice) if isinstance(choice, str) else choice};"
    return f"  if ({condition})\n    {result}\n" if condition else f"  {result}\n"


def _function(name: str, decision: Decision) -> str:
    sizes = _SIZES[decision.kind]
    about = f"{decision.id}, by {decision.model or 'no model'}"
    steps = decision.steps
    if decision.abstained or decision.extended_rule or not steps:
        about += f"; abstained: {decision.abstained}"
        body = "  return fallback;\n"
    else:
        body = "".join(map(_statement, steps))
    parameters = "".join(f"unsigned long long {size}, " for size in sizes)
    unused = " ".join(f"(void){parameter};" for parameter in (*sizes, "fallback"))
    return (
        f"/* {comment_text(about)} */\n"
        f"PYDEVMAP_INLINE int {name}({parameters}int fallback) {{\n  {unused}\n{body}}}\n"
    )


def render_header(decisions: Sequence[Decision]) -> str:
    choices = {step.choice for decision in decisions for step in decision.steps} - {ALL}
    devices = sorted({*_USUAL_DEVICES, *(name for name in choices if isinstance(name, str))})
    functions = map(_function, function_names(decisions), decisions)
    body = "\n".join([_UNUSED, "".join(map(_device_definition, devices)), *functions])
    guard = f"PYDEVMAP_DECISIONS_{_digest(body).upper()}"
    return f"{_PREFACE}#ifndef {guard}\n#define {guard}\n\n{body}\n#endif\n"
