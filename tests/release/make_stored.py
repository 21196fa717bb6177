"""Make stored/ with the release itself: RELEASE/bin/python tests/release/make_stored.py

The files stand for those that users keep. Never make them again with a later version.
"""

import ast
import csv
import gzip
import inspect
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path

import observe

import pydevmap
from pydevmap.cli.main import COMMANDS

HERE = Path(__file__).resolve().parent
PACKAGE = Path(pydevmap.__file__).parent
WRAPPER = str(Path(sys.executable).with_name("pydevmap-cc"))
SHIPPED = ("amd-tahiti", "nvidia-gtx970", "pulp-8c4f")
DEVICE_METHODS = ("forest", "cnn", "siamese", "size-mlp", "size-tree", "grewe", "constant")
THREAD_METHODS = ("threads", "size-tree-raw")
PULP = "-fdevmap-model=pulp-8c4f"

# Commands whose values must stay.
ANSWERS = [
    *(f"predict devices.csv --model {name}.safetensors" for name in DEVICE_METHODS),
    *(f"predict threads.csv --model {name}.safetensors" for name in THREAD_METHODS),
    "predict measured-regions.csv --model threads.safetensors",
    "predict measured-kernels.csv --model forest.safetensors",
    "models forest.safetensors threads.safetensors",
    "report multigrid.o",
    "report libmultigrid.a kernels.bc",
    "report multigrid.o --check reported-pins.json",
    "annotate kernels.cl -fdevmap-model=nvidia-gtx970 -fdevmap-transfer=1048576 -fdevmap-wgsize=64",
    "annotate kernels.cl -fdevmap-model=cnn.safetensors -fdevmap-wgsize=64",
    "annotate kernels.cl -fdevmap-model=amd-tahiti -fdevmap-decisions=edited-pins.json",
    f"annotate multigrid.c {PULP} -fdevmap-decisions=edited-pins.json",
    f"annotate multigrid.c {PULP} -fdevmap-decisions=measured-pins.json",
    f"annotate multigrid.c {PULP} -fdevmap-decisions=reported-pins.json",
    "annotate multigrid.c -fdevmap-model=threads.safetensors",
    "tokens kernels.cl multigrid.c",
    "features kernels.cl multigrid.c",
    "similarity devices.csv --pair saxpy matvec",
]
# Commands whose fields must stay, though their values may improve.
FIELDS = [
    "train devices.csv --method size-tree --folds 2 -o new.safetensors",
    "train readings.csv --no-score -o new.safetensors",
    "evaluate devices.csv --method grewe --folds 2",
    "pin measured-regions.csv",
    "pin devices.csv",
    "similarity devices.csv",
    "explain kernels.cl --kernel matvec --model forest.safetensors --table devices.csv",
    f"annotate multigrid.c {PULP} --emit source",
    "annotate kernels.cl --emit header",
    "simulate pulp/dsp/fir.c --cores 2 -DBYTES=512 --energy energy.toml",
    "label pulp/dsp/fir.c --bytes 512 --no-check --energy energy.toml -o new.csv",
    "flags",
]
HEADER = f"annotate kernels.cl multigrid.c -fdevmap-model=amd-tahiti {PULP} --emit header"


def sh(*command):
    subprocess.run(command, check=True)


def copy_pulp_kernels():
    kernels = PACKAGE / "pulp" / "kernels"
    shutil.copytree(PACKAGE / "pulp" / "runtime" / "include", "include")
    for path in {kernels / "kernel.h", kernels / "dsp/fir.c", *sorted(kernels.glob("*/*.c"))[::3]}:
        copy = "pulp" / path.relative_to(kernels)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def make_up_tables():
    """The costs are made up: they only have to give each method something to learn."""
    rows = ["file,kernel,program,transfer,wgsize,runtime_cpu,runtime_gpu"]
    for number, kernel in enumerate(pydevmap.load("kernels.cl")[:8]):
        for size in (2**power for power in range(10, 28, 4)):
            cpu, gpu = size * 3**number, 5e6 + size * 1.5**number
            rows.append(f"kernels.cl,{kernel.name},p{number},{size},{32 << size % 3},{cpu},{gpu}")
    Path("devices.csv").write_text("\n".join(rows) + "\n")
    rows = ["file,kernel,iterations,runtime_1,runtime_2,runtime_4"]
    for number, kernel in enumerate(pydevmap.load("multigrid.c"), 1):
        for size in (4**power for power in range(1, 10)):
            costs = [size * number / threads + 900 * (threads - 1) for threads in (1, 2, 4)]
            rows.append(f"multigrid.c,{kernel.name},{size},{','.join(map(str, costs))}")
    Path("threads.csv").write_text("\n".join(rows) + "\n")


def make_files():
    copy_pulp_kernels()
    make_up_tables()
    for table, methods in (("devices.csv", DEVICE_METHODS), ("threads.csv", THREAD_METHODS)):
        for name in methods:
            observe.run(f"train {table} --method {name} --no-score -o {name}.safetensors")
    build = (WRAPPER, "-O2", "-fopenmp", "multigrid.c")
    sh(*build, "-fdevmap=apply", PULP, "-c")
    sh("ar", "rcD", "libmultigrid.a", "multigrid.o")
    sh(WRAPPER, "-O2", "--target=spir64", "-emit-llvm", "-c", "kernels.cl")
    Path("reported-pins.json").write_text(json.dumps(observe.run("report multigrid.o")))
    observe.run(f"{HEADER} -o decisions.h")
    sh(*build, "-fdevmap=measure", "-lm", "-o", "instrumented")
    os.environ["POCL_DEVICES"] = "basic pthread"
    measured = [
        observe.run(
            "measure --threads 1,2 --repeats 2 -o measured-regions.csv -- ./instrumented 12"
        ),
        observe.run(
            "measure kernels.cl --spec kernels.toml --kernel logistic --kernel matvec "
            "--sizes 256,1024 --repeats 2 -o measured-kernels.csv"
        ),
    ]
    observe.run("pin measured-regions.csv -o measured-pins.json")
    Path("instrumented").unlink()
    # The same `reading` cells with costs that no load on the machine can spoil.
    with Path("measured-regions.csv").open() as file:
        rows = [
            f"{row['file']},{row['kernel']},{size},{size},{size / 2 + 500},{row['reading']}\n"
            for row in csv.DictReader(file)
            if (size := int(row["iterations"]))
        ]
    header = "file,kernel,iterations,runtime_1,runtime_2,reading\n"
    Path("readings.csv").write_text(header + "".join(rows))
    return measured


def defined_names(module):
    """Return the public names that a module defines, with the parameters of what can be called."""
    names = {}
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            for name in (part for target in targets for part in ast.walk(target)):
                if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                    names[name.id] = None
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            value = getattr(module, node.name)
            names[node.name] = observe.parameters(value)
            for member in node.body if isinstance(node, ast.ClassDef) else ():
                if isinstance(member, ast.FunctionDef):
                    method = getattr(value, member.name)
                    described = observe.parameters(method) if callable(method) else None
                    names[f"{node.name}.{member.name}"] = described
    names |= {name: None for name in getattr(module, "__all__", ()) if name not in names}
    return {name: value for name, value in names.items() if "._" not in f".{name}"}


def python_names():
    found = pkgutil.walk_packages(pydevmap.__path__, "pydevmap.")
    modules = ["pydevmap", *(module.name for module in found if "._" not in module.name)]
    return {name: defined_names(import_module(name)) for name in modules}


def save(name, content, folder):

    text = json.dumps(content, indent=0).replace(f"{folder}/", "").replace(str(PACKAGE), "PACKAGE")
    (HERE / "stored" / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def anonymous(entry):
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


def main(folder):
    shutil.copytree(HERE / "inputs", folder, dirs_exist_ok=True)
    os.chdir(folder)
    measured = make_files()
    made = sorted({*Path().iterdir()} - {Path(path.name) for path in (HERE / "inputs").iterdir()})
    (HERE / "stored").mkdir(exist_ok=True)
    with tarfile.open(HERE / "stored" / "files.tar.gz", "w:gz") as archive:
        for path in made:
            archive.add(path, filter=anonymous)
    models = {name: pydevmap.load_model(name) for name in SHIPPED}
    sources = ["kernels.cl", "multigrid.c", *map(str, sorted(Path().glob("pulp/*/*.c")))]
    save("readings", {source: observe.reading(source, models) for source in sources}, folder)
    commands = {
        "answers": {command: observe.run(command) for command in ANSWERS},
        "fields": {command: observe.run(command) for command in FIELDS},
        "header": HEADER,
        "measure": measured,
    }
    save("commands", commands, folder)
    save("flags", {command: observe.flags(command) for command in COMMANDS}, folder)
    save("names", python_names(), folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
