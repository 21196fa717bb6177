"""Tokens and features of the DevMap IR files, beside IR2Vec's symbolic encoding.

Needs `pip install ir2vec`. The peer runs in a process of its own, since it brings another LLVM.
"""

import argparse
import subprocess
import sys
import time

from _inputs import add_data_option

import pydevmap

PEER = """
import sys, time, ir2vec
start = time.process_time()
for file in sys.argv[1:]:
    ir2vec.initEmbedding(file, "sym", "p").getProgramVector()
print(time.process_time() - start)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    files = sorted((parser.parse_args().data / "devmap" / "kernels_ir").glob("*.ll"))
    load = pydevmap.load
    start = time.process_time()
    for file in files:
        load(file)
    ours = (time.process_time() - start) / len(files)

    # The peer's LLVM rejects this file's untyped byval.
    readable = [file for file in files if "lavaMD" not in file.name]
    output = subprocess.check_output([sys.executable, "-c", PEER, *readable], text=True)
    peer = float(output.split()[-1]) / len(readable)
    print(f"{len(files)} files: {ours * 1e3:.2f} ms each; ir2vec {peer * 1e3:.2f} ms")
    print(f"{peer / ours:.1f}x faster (target: 4x)")


if __name__ == "__main__":
    main()
