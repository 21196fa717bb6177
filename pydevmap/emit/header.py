"""Write decisions as a C99 and C++ header that needs no other header or library."""

import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePath

from pydevmap.data.knobs import ALL, CONSTRUCT, KNOBS, LAUNCH_SIZES
from pydevmap.decisions.decision import PLAIN_SIZES, Decision, Residency, Step
from pydevmap.decisions.expressions import bound_names, in_c, is_arithmetic, plain_names
from pydevmap.emit.comments import comment_text

_PREFACE = """\
/* Written by pydevmap; a new run replaces any edit.
 *
 * Each function returns the best choice for a kernel at the given sizes, or `fallback` where the
 * model abstains. `transfer` counts the bytes copied to and from the device, and `wgsize` the
 * work-items in a group. For a region, pass the program's own team as `fallback`: it is also what
 * the choice "all" returns.
 *
 * A kernel's function whose name ends in `_by_launches` also takes the work-items of one launch,
 * and the launches that share one copy of `transfer` bytes. Pass 0 for either if it is not known.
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
_LOCAL_RANGE = """\
#ifndef PYDEVMAP_LOCAL_RANGE
#define PYDEVMAP_LOCAL_RANGE
/* The side along `axis` of a group of `wgsize` work-items, shaped as it was measured.
 * `items` counts the work-items of a launch. Round its range up to whole groups. */
PYDEVMAP_INLINE int pydevmap_local_range(int wgsize, int axes, int axis) {
  int sides[3] = {1, 1, 1}, least = 1;
  for (sides[0] = wgsize; axes > 1 && sides[0] % 2 == 0 && sides[0] >= 4 * sides[least];) {
    sides[0] /= 2;
    sides[least] *= 2;
    least = axes > 2 && sides[2] < sides[1] ? 2 : 1;
  }
  return sides[axis];
}
#endif
"""
# Each header adds its devices to the test that earlier headers made.
_TYPE_TEST = """\
#ifndef {test}
#define {test}(device) ((device) == {number})
#endif
"""
_SEVERAL_OF_A_TYPE = """\
#ifndef PYDEVMAP_TELLS_{tag}
#define PYDEVMAP_TELLS_{tag}
PYDEVMAP_INLINE int pydevmap_is_{tag}(int device) {{
  return {comparisons} || {test}(device);
}}
#undef {test}
#define {test}(device) pydevmap_is_{tag}(device)
#endif
#if defined(__GNUC__) && !defined({macro}_IS_SEVERAL)
#define {macro}_IS_SEVERAL
enum {{
  pydevmap_unnamed_{type} __attribute__((deprecated(
      "there are several of this type: use {test}(device), or {listed}"))) = {number}
}};
#undef {macro}
#define {macro} pydevmap_unnamed_{type}
#endif
"""
_USUAL_DEVICES = {"cpu": 0, "gpu": 1}
_PARAMETERS = {*PLAIN_SIZES, *KNOBS["wgsize"].sizes}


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
    return f"#ifndef {macro}\n#define {macro} {number}\n#endif\n"


def _type_test(kind: str, choices: Collection[str]) -> str:
    """With two GPUs each has a name of its own, and `== PYDEVMAP_GPU` would never hold."""
    test, number = f"PYDEVMAP_IS_{kind.upper()}", _USUAL_DEVICES[kind]
    text = _TYPE_TEST.format(test=test, number=number)
    macros = sorted(_device_macro(name) for name in choices if re.match(rf"{kind}[\W_\d]", name))
    if not macros:
        return text
    return text + _SEVERAL_OF_A_TYPE.format(
        type=kind,
        test=test,
        number=number,
        macro=_device_macro(kind),
        tag=f"{kind}_{_digest(' '.join(macros))}",
        comparisons=" || ".join(f"device == {macro}" for macro in macros),
        listed=", ".join(macros),
    )


def _candidate_names(decision: Decision, position: int) -> list[str]:
    """From the name that people expect to one that is unique whatever the others are."""
    prefix, name = f"pydevmap_{decision.kind}", decision.function
    # A function can hold several regions, but a kernel stands alone.
    if (ordinal := decision.id.rpartition("#")[2]) != "0" or KNOBS[decision.kind].unit == "thread":
        name = f"{name}_{ordinal}"
    path = PurePath(decision.file)
    in_file = f"{path.stem}_{name}"
    in_folder = f"{path.parent.name}_{in_file}"
    names = (name, in_file, in_folder, f"{in_file}_{_digest(name + decision.hash)}")
    return [f"{prefix}_{_identifier(each)}" for each in (*names, f"{names[-1]}_{position}")]


def function_names(decisions: Sequence[Decision]) -> list[str]:
    candidates = [_candidate_names(each, position) for position, each in enumerate(decisions)]
    while True:
        uses = Counter(names[0] for names in candidates)
        uses.update(f"{name}_by_launches" for name in [*uses])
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


def _define(name: str, about: Sequence[str], parameters: Sequence[str], body: str) -> str:
    parameters = [*parameters, "int fallback"]
    comment = "\n * ".join(map(comment_text, about))
    unused = " ".join(f"(void){parameter.split()[-1]};" for parameter in parameters)
    head = f"PYDEVMAP_INLINE int {name}({', '.join(parameters)})"
    return f"/* {comment} */\n{head} {{\n  {unused}\n{body}}}\n"


def _sizes_read(decision: Decision) -> set[str]:
    return {size for step in decision.steps for size in step.bounds}


def _choose(decision: Decision, can_tell: bool = True) -> str:
    steps = decision.steps if can_tell and not decision.abstained else []
    ending = [] if steps and not steps[-1].bounds else [Step({}, ALL)]
    return "".join(map(_statement, [*steps, *ending]))


def _by_bounds(name: str, decision: Decision) -> str | None:
    """A function that computes a region's work and its condition, as a build does at the fork."""
    known = {size: decision.formula_for(size) for size in ("demand", "iterations")}
    known["allowed"] = decision.only_if
    bounds: dict[str, str] = {}
    meanings: dict[str, str] = {}
    body = ""
    for variable, expression in known.items():
        if expression is None:
            continue
        names = bound_names(expression)
        if names is None or not is_arithmetic(expression):
            return None
        operands = [bounds.setdefault(each, f"b{len(bounds)}") for each in names]
        meanings |= zip(operands, plain_names(expression), strict=False)
        if variable == "allowed":
            barred = in_c(expression, operands, negated=True)
            body += f"  if ({barred})\n    return fallback;\n"
        elif variable in _sizes_read(decision):
            body += f"  const double {variable} = {in_c(expression, operands)};\n"
    if not bounds:
        return None
    given = sorted(_sizes_read(decision) - {size for size, found in known.items() if found})
    about = [f"{decision.id}, from the values at its pragma:"]
    about += [f"  {bound}: {meaning}" for bound, meaning in meanings.items()]
    parameters = [f"unsigned long long {size}" for size in given]
    parameters += [f"double {parameter}" for parameter in bounds.values()]
    body = "" if decision.abstained else body
    return _define(f"{name}_by_bounds", about, parameters, body + _choose(decision))


def _by_residency(residency: Residency) -> str:
    footprint = "(double)transfer"
    if item_bytes := residency["item_bytes"]:
        footprint = f"items ? {float(item_bytes)} * (double)items : {footprint}"
    body = f"  const double footprint = {footprint};\n"
    body += "  const double copied = (double)transfer / (double)(launches ? launches : 1);\n"
    is_sure = f"launches || footprint <= {float(residency['small_footprint'])}"
    body += f"  const int otherwise = {is_sure} ? PYDEVMAP_CPU : fallback;\n"
    body += "  (void)copied; (void)otherwise;\n  if (footprint <= 0)\n    return fallback;\n"
    for step in residency["steps"]:
        bound, needed, choice = step["max_footprint"], step["launches"], "PYDEVMAP_CPU"
        if needed is not None:
            choice = f"{float(needed)} * copied < footprint ? PYDEVMAP_GPU : otherwise"
        body += "" if bound is None else f"  if (footprint <= {float(bound)})\n  "
        body += f"  return {choice};\n"
    return body


def _by_launches(name: str, decision: Decision) -> str:
    """Without a profile's steps, a launch goes by its share of the copies, as measured rows do."""
    if decision.residency:
        body = _by_residency(decision.residency)
    else:
        share = "transfer / launches"
        if (decision.launches or 1) > 1:
            share += f" * {decision.launches}ULL"
        body = f"  return {name}(launches ? {share} : transfer, wgsize, fallback);\n"
    parameters = [f"unsigned long long {size}" for size in ("transfer", "wgsize", *LAUNCH_SIZES)]
    about = [f"{decision.id}, where several launches may share the copies"]
    return _define(f"{name}_by_launches", about, parameters, body)


def _functions(name: str, decision: Decision) -> str:
    sizes = [size for size in KNOBS[decision.kind].sizes if size in _PARAMETERS]
    about = [f"{decision.id}, by {decision.model or 'no model'}"]
    by_bounds = _by_bounds(name, decision)
    can_tell = not decision.only_if and _sizes_read(decision) <= {*sizes}
    if decision.abstained:
        about[0] += f"; abstained: {decision.abstained}"
    elif not can_tell:
        remedy = f"call {name}_by_bounds" if by_bounds else "compile with -g to name its bounds"
        about.append(f"These sizes are not enough to decide: {remedy}.")
    parameters = [f"unsigned long long {size}" for size in sizes]
    by_sizes = _define(name, about, parameters, _choose(decision, can_tell))
    if decision.kind == "device":
        by_sizes += f"\n{_by_launches(name, decision)}"
    return f"{by_sizes}\n{by_bounds}" if by_bounds else by_sizes


def render_header(decisions: Sequence[Decision]) -> str:
    # A target construct asks for itself, under -fdevmap=apply.
    decisions = [each.for_resizing() for each in decisions if each.dialect != CONSTRUCT]
    choices = {step.choice for decision in decisions for step in decision.steps} - {ALL}
    devices = sorted({*_USUAL_DEVICES, *(name for name in choices if isinstance(name, str))})
    shared = [_UNUSED, "".join(map(_device_definition, devices))]
    shared += [_type_test(kind, devices) for kind in _USUAL_DEVICES]
    shared += [_LOCAL_RANGE] * any(decision.kind == "wgsize" for decision in decisions)
    functions = map(_functions, function_names(decisions), decisions)
    body = "\n".join([*shared, *functions])
    guard = f"PYDEVMAP_DECISIONS_{_digest(body).upper()}"
    return f"{_PREFACE}#ifndef {guard}\n#define {guard}\n\n{body}\n#endif\n"
