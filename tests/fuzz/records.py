"""libFuzzer over the reader of object records, which is Python: pip install atheris.

python tests/fuzz/records.py -max_total_time=30
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pydevmap"]):
    from pydevmap import PydevmapError
    from pydevmap.decisions import records
    from pydevmap.decisions.rules import describe
    from pydevmap.emit.header import render_header

PATH = Path("fuzz")
OPENING = b"pydevmap-record:1:{'id':'a.c:f#0','kind':'threads','function':'f','file':'a.c',"
# Random bytes rarely get past the outer layers, so also start inside them.
FRAMES = [
    (b"", b""),
    (OPENING, b"};"),
    (OPENING + b"'decision':2,'function':'", b"'};"),
    (OPENING + b"'confidence':", b"};"),
    (OPENING + b"'rule':[{'decision':1,'max_iterations':", b"}]};"),
]


def read_one(data):
    for before, after in FRAMES:
        with suppress(PydevmapError):
            decisions = records.merge(records.parse_records(before + data + after, PATH))
            json.dumps([each.to_json() for each in decisions], allow_nan=False)
            render_header(decisions).encode()
            for each in decisions:
                describe(each.steps)
    with suppress(PydevmapError):
        records._check_elf_is_whole(b"\x7fELF" + data, PATH)
    for name in (b"", b"//".ljust(48), b"/".ljust(48)):
        list(records._thin_members(b"!<thin>\n" + name + data, PATH))


if __name__ == "__main__":
    atheris.Setup(sys.argv, read_one)
    atheris.Fuzz()
