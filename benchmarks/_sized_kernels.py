"""Rewrite a bundled kernel so that its sizes are set at run time, and time builds of it.

Each constant that depends on the bytes becomes a variable, and each array with such an extent
a pointer to the heap, as in a program that reads its sizes from its input.
"""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

from scipy.stats import binom

from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.wrapper import WRAPPER

DRIVER = Path(__file__).with_name("sized_kernel_main.c")
# Without the alignment, where a loop happens to lie in memory outweighs a few percent.
FLAGS = ["-O2", "-fcommon", "-falign-functions=64", "-falign-loops=64"]

_CONSTANTS = re.compile(r"^SQUARE_ROOT\((\w+), (.*)\);\n|^enum \{ (.*) \};\n", re.MULTILINE)
_ARRAY = re.compile(r"(\w+)((?:\[[^]]+\])+) ARRAY")
_FUNCTION = re.compile(r"^(?:void|unsigned) (setup|kernel|checksum)\(void\) ", re.MULTILINE)


def with_run_time_sizes(path):
    """Return C that defines `int resize(int bytes)`, `setup` and `kernel`."""
    head, *parts = _FUNCTION.split(path.read_text())
    bodies = dict(zip(parts[::2], parts[1::2], strict=True))
    sizes, arrays = {}, {}

    def varies(expression):
        return bool({"WORDS", *sizes} & set(re.findall(r"\w+", expression)))

    def constants(match):
        listed = [f"{match[1]} = __builtin_sqrt({match[2]})"] if match[1] else match[3].split(", ")
        text = ""
        for name, value in (each.split(" = ") for each in listed):
            if varies(value):
                sizes[name] = value
            text += f"int {name};\n" if name in sizes else f"enum {{ {name} = {value} }};\n"
        return text

    def array(match):
        if not varies(match[2]):
            return match[0]
        arrays[match[1]] = re.findall(r"\[([^]]+)\]", match[2])
        return f"{match[1]}_element"

    def typed(name, declarator, extents):
        return f"__typeof__({name}_element) {declarator}{''.join(f'[{e}]' for e in extents)}"

    text = "#define BYTES bytes\n" + _ARRAY.sub(array, _CONSTANTS.sub(constants, head))
    text += "".join(f"void *{name};\n" for name in arrays)
    text += "void *allocate(unsigned long bytes);\nint resize(int bytes) {\n"
    text += "".join(f"if (({name} = {value}) < 1) return 0;\n" for name, value in sizes.items())
    for name, extents in arrays.items():
        text += f"if ({' || '.join(f'({extent}) < 1' for extent in extents)}) return 0;\n"
        text += f"{name} = allocate(sizeof({typed(name, '', extents)}));\n"
        whole = f"(*({typed(name, '(*)', extents)}){name})"
        for function, body in bodies.items():
            bodies[function] = re.sub(rf"\b(FILL|HASH)\({name}\b", rf"\1({whole}", body)
    text += "return 1;\n}\n"
    parameters = [f"int {name}" for name in sizes]
    parameters += [typed(name, f"(*{name})", extents[1:]) for name, extents in arrays.items()]
    for function, body in bodies.items():
        result = "unsigned" if function == "checksum" else "void"
        text += f"static {result} sized_{function}({', '.join(parameters)}) {body}\n"
        call = f"sized_{function}({', '.join([*sizes, *arrays])})"
        text += f"{result} {function}(void) {{ return {call}; }}\n"
    return text


def build(sample, variants, folder):
    """Link one program from a build of the kernel for each variant's flags; all share the data."""
    if (folder / "timed").exists():
        return folder / "timed"
    folder.mkdir(exist_ok=True)
    source = folder / sample.path.name
    source.write_text(with_run_time_sizes(sample.path))
    objects = [folder / f"{name}.o" for name in variants]
    for number, (flags, output) in enumerate(zip(variants.values(), objects, strict=True)):
        names = [f"-D{name}={name}{number}" for name in ("resize", "setup", "kernel", "checksum")]
        own = [*FLAGS, *flags, *names, *sample.flags, f"-I{sample.path.parent}"]
        subprocess.run([WRAPPER, find_clang(), *own, "-c", source, "-o", output], check=True)
    link = [find_clang(), "-O2", "-fopenmp", f"-DVARIANTS={len(variants)}", DRIVER, *objects]
    subprocess.run([*link, "-lm", "-o", folder / "timed"], check=True)
    return folder / "timed"


def median_interval(values):
    """Return the order statistics that hold the median with a chance of 95% or more."""
    outside = max(int(binom.ppf(0.025, len(values), 0.5)) - 1, 0)
    return sorted(values)[outside], sorted(values)[-1 - outside]


def time_variants(program, variants, sizes, rounds, environment):
    """Return the seconds a call in each round, by bytes and variant, at the sizes that it takes."""
    command = [program, str(rounds), *map(str, sizes)]
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    seconds = defaultdict(lambda: defaultdict(list))
    for size, number, timing in map(bytes.split, output.splitlines()):
        seconds[int(size)][list(variants)[int(number)]].append(float(timing))
    return seconds
