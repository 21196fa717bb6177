"""Does a kernel get the same device from the data set's IR and from its source?

DevMap's IR is Apple clang 9's optimised x86-64 output. Each source that compiles, and whose sizes
match the IR's (class S for NPB), is compiled for spir64 here. The peer is a forest over plain
opcode counts, which is what most feature extractors offer.
"""

import argparse
import dataclasses
import tempfile
from pathlib import Path

import numpy as np
from _inputs import add_data_option
from sklearn.ensemble import RandomForestClassifier

import pydevmap
from pydevmap.evaluation.splits import make_folds
from pydevmap.methods.device import DeviceForest


def recompile(table, flags):
    """Return the comparable rows, and a table of them read from source."""
    kernels = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernel.cl"
        for row, source in enumerate(table.sources):
            if table.suites[row].startswith("npb") and table.columns["dataset"][row] != "S":
                continue
            path.write_text(source)
            try:
                kernels[row] = pydevmap.load(path, flags)[0]
            except pydevmap.PydevmapError:
                continue
    rows = np.array(list(kernels))
    return rows, dataclasses.replace(table.take(rows), kernels=list(kernels.values()))


def decisions(model, table):
    sizes = zip(table.sizes["transfer"], table.sizes["wgsize"], strict=True)
    return np.array(
        [
            model.decide(kernel, transfer=int(transfer), wgsize=int(wgsize)).decision
            for kernel, (transfer, wgsize) in zip(table.kernels, sizes, strict=True)
        ]
    )


def opcode_counts(table):
    names = [name for name in table.kernels[0].features if name.startswith("op_")]
    counts = [[kernel.features[name] for name in names] for kernel in table.kernels]
    return np.column_stack([counts, *table.sizes.values()])


def held_out_agreement(table, rows, from_source):
    ours, peer = [], []
    for fold in make_folds(table, "kernel"):
        training, held = table.take(fold.train), np.isin(rows, fold.test)
        pair = table.take(rows[held]), from_source.take(held)
        model = DeviceForest(seed=fold.seed).fit(training)
        ours += list(model.predict(pair[0]) == model.predict(pair[1]))
        forest = RandomForestClassifier(64, random_state=0)
        forest.fit(opcode_counts(training), training.labels)
        peer += list(np.equal(*(forest.predict(opcode_counts(side)) for side in pair)))
    return np.mean(ours), np.mean(peer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    folder = parser.parse_args().data / "devmap"
    tables = {
        "amd-tahiti": pydevmap.read_table(folder / "cgo17-amd.csv"),
        "nvidia-gtx970": pydevmap.read_table(folder / "cgo17-nvidia.csv"),
    }
    rows, optimised = recompile(tables["amd-tahiti"], ["-O2"])
    plain_rows, plain = recompile(tables["amd-tahiti"], ["-O0", "-g"])
    assert list(rows) == list(plain_rows)
    readable = np.array([not kernel.doubts for kernel in plain.kernels])
    print(f"{len(rows)} comparable rows; {readable.sum()} have no opaque call at -O0")
    for name, table in tables.items():
        model = pydevmap.load_model(name)
        from_source = decisions(model, optimised)
        shipped = np.mean(decisions(model, table.take(rows)) == from_source)
        levels = np.mean((decisions(model, plain) == from_source)[readable])
        held_out, peer = held_out_agreement(table, rows, optimised)
        print(
            f"{name}: shipped {shipped:.1%}; held-out kernels {held_out:.1%} "
            f"(opcode counts: {peer:.1%}); -O0 -g against -O2 {levels:.1%}"
        )


if __name__ == "__main__":
    main()
