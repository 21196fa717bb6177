"""Make stored/COMMIT with that release itself: python tests/release/make_stored.py COMMIT

The files stand for those that users keep. Never make them again with a later version.
"""

import contextlib
import csv
import gzip
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import observe

import pydevmap
from pydevmap.cli.main import COMMANDS

RELEASE, FIRST = sys.argv[1], "5439430"
STORED = observe.HERE / "stored" / RELEASE
PACKAGE = Path(pydevmap.__file__).parent
WRAPPER = "pydevmap-cc"
DEVICE_METHODS = ("forest", "cnn", "siamese", "size-mlp", "size-tree", "grewe", "constant")
# A later release's `siamese` file has the form of its `cnn`, and would only take up room.
DEVICE_METHODS = [name for name in DEVICE_METHODS if name != "siamese" or RELEASE == FIRST]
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
HEADER = f"annotate kernels.cl multigrid.c -fdevmap-model=amd-tahiti {PULP} --emit header -o"
HEADERS = {"decisions.h": HEADER}
if RELEASE != FIRST:
    ANSWERS += [
        *(f"predict devices.csv --model {m}" for m in ("profile.json", "corrected.safetensors")),
        "predict measured-kernels.csv --model profile.json",
        "predict measured-regions.csv --model cpu.safetensors",
        "predict demands.csv --model cpu.safetensors",
        "models profile.json corrected.safetensors cpu.safetensors",
        "report regions.o solver.o saxpy.bc",
        "report regions.o solver.o --check extended-pins.json",
        "annotate regions.c solver.c -fdevmap-decisions=extended-pins.json",
        "annotate saxpy.cu -fdevmap-model=profile.json",
    ]
    FIELDS += [
        "simulate pulp/dsp/fir.c --cores 16 -DBYTES=512 --cluster cluster.toml",
        "train demands.csv --method cpu --no-score -o new.safetensors",
    ]
    HEADERS["bounds.h"] = "report regions.o solver.o saxpy.bc --header"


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
    shutil.copy(PACKAGE / "shipped" / "pulp-8c4f.safetensors", ".")
    make_up_tables()
    for table, methods in (("devices.csv", DEVICE_METHODS), ("threads.csv", THREAD_METHODS)):
        for name in methods:
            observe.run(f"train {table} --method {name} --no-score -o {name}.safetensors")
    build = (WRAPPER, "-O2", "-fopenmp", "multigrid.c")
    sh(*build, "-fdevmap=apply", PULP, "-c")
    sh("ar", "rcD", "libmultigrid.a", "multigrid.o")
    sh(WRAPPER, "-O2", "--target=spir64", "-emit-llvm", "-c", "kernels.cl")
    Path("reported-pins.json").write_text(json.dumps(observe.run("report multigrid.o")))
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


def make_later_files():
    """Make the kinds of file that the first release did not have."""
    shutil.copy(PACKAGE / "shipped" / "nvidia-a100.json", "profile.json")
    observe.run(
        "train devices.csv --method profile=profile.json --no-score -o corrected.safetensors"
    )
    with Path("measured-regions.csv").open() as file:
        rows = [
            f"{row['file']},{row['kernel']},{row['iterations']},"
            f"{demand},{demand},{demand / 2 + 500},{row['reading']}\n"
            for row in csv.DictReader(file)
            if (demand := float(row["demand"]))
        ]
    header = "file,kernel,iterations,demand,runtime_1,runtime_all,reading\n"
    Path("demands.csv").write_text(header + "".join(rows))
    observe.run("train demands.csv --method cpu --no-score -o cpu.safetensors")
    build = (WRAPPER, "-O2", "-fopenmp", "-fdevmap=apply", "-c")
    sh(*build, "-g", "-fdebug-compilation-dir=.", "regions.c")
    sh(*build, "-fopenmp-targets=x86_64-pc-linux-gnu", "-fdevmap-model=profile.json", "solver.c")
    observe.run("annotate saxpy.cu --offload-arch=sm_80 --emit ir -o saxpy.bc")
    pins = observe.run("report regions.o solver.o")
    pins["decisions"] = [pin for pin in pins["decisions"] if not pin["refusal"]]
    Path("extended-pins.json").write_text(json.dumps(pins))


def amendments():
    """Return where this release's answers on the first one's files differ from the first's."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        observe.unpack(FIRST, folder)
        models = observe.shipped_models()
        found = {
            source: observe.changes(observe.facts(old), observe.reading(source, models))
            for source, old in observe.stored(FIRST, "readings").items()
        }
        for command, old in observe.stored(FIRST, "commands")["answers"].items():
            new = observe.run(observe.with_stored_model(command))
            found[command] = observe.changes(observe.facts(old), new)
    return {name: changed for name, changed in found.items() if changed}


def save(name, content, folder):
    text = json.dumps(content, indent=0).replace(f"{folder}/", "").replace(str(PACKAGE), "PACKAGE")
    (STORED / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def anonymous(entry):
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


def main(folder):
    inputs = observe.HERE / "inputs"
    shutil.copytree(inputs, folder, dirs_exist_ok=True)
    os.chdir(folder)
    measured = make_files()
    STORED.mkdir(exist_ok=True)
    if RELEASE != FIRST:
        make_later_files()
        save("amendments", amendments(), folder)
    for header, command in HEADERS.items():
        observe.run(f"{command} {header}")
    made = sorted({*Path().iterdir()} - {Path(path.name) for path in inputs.iterdir()})
    with tarfile.open(STORED / "files.tar.gz", "w:gz") as archive:
        for path in made:
            archive.add(path, filter=anonymous)
    models = observe.shipped_models()
    sources = ["kernels.cl", "multigrid.c", *map(str, sorted(Path().glob("pulp/*/*.c")))]
    if RELEASE != FIRST:
        sources += ["regions.c", "saxpy.cu"]
    save("readings", {source: observe.reading(source, models) for source in sources}, folder)
    commands = {
        "answers": {each: observe.run(observe.with_stored_model(each)) for each in ANSWERS},
        "fields": {command: observe.run(command) for command in FIELDS},
        "headers": HEADERS,
        "measure": measured,
    }
    save("commands", commands, folder)
    save("flags", {command: observe.flags(command) for command in COMMANDS}, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
