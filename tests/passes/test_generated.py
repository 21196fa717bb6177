"""Generated programs, with plain clang as the oracle. PYDEVMAP_TEST_SEEDS asks for more."""

import json
import os
import runpy
import subprocess
from pathlib import Path

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

generate = runpy.run_path(str(Path(__file__).with_name("programs.py")))["generate"]
FUNCTIONS = 24
RULE = [
    {"max_iterations": 4, "decision": 1},
    {"max_iterations": 60, "decision": 2},
    {"decision": 3},
]
LEVELS = [["-O0"], ["-O2", "-g"], ["-O1", "-fno-inline"]]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PYDEVMAP_TEST_SEEDS", 2))))
def test_annotate_keeps_the_code_and_apply_keeps_the_result(seed, tmp_path):
    def run(*command, **options):
        return subprocess.check_output(command, cwd=tmp_path, timeout=300, **options)

    def loaded(name):
        run("llvm-objcopy-19", "--strip-debug", "--remove-section=.pydevmap", name, "rest.o")
        return run("llvm-objdump-19", "--full-contents", "--reloc", "--section-headers", "rest.o")

    (tmp_path / "a.cpp").write_text(generate(seed, FUNCTIONS))
    pins = [{"id": f"a.cpp:f{n}#0", "rule": RULE} for n in range(FUNCTIONS)]
    (tmp_path / "pins.json").write_text(json.dumps({"decisions": pins}))
    compile_it = ["clang++-19", "-fopenmp", "-w", *LEVELS[seed % len(LEVELS)], "a.cpp", "-c"]
    run(*compile_it, "-o", "plain.o")
    run(WRAPPER, *compile_it, "-o", "annotated.o")
    assert loaded("annotated.o") == loaded("plain.o")
    records = read_records(tmp_path / "annotated.o")
    assert {record.id for record in records} >= {pin["id"] for pin in pins}
    assert not any("not analysed" in (record.abstained or "") for record in records)

    apply = ["-fdevmap=apply", "-fdevmap-decisions=pins.json", "-fverify-intermediate-code"]
    run(WRAPPER, *compile_it, *apply, "-o", "applied.o")
    assert sum(record.applied for record in read_records(tmp_path / "applied.o")) >= FUNCTIONS / 4
    outputs = []
    for name in ("plain", "applied"):
        run("clang++-19", "-fopenmp", f"{name}.o", "-o", name)
        environment = os.environ | {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "passive"}
        outputs.append(run(f"./{name}", env=environment))
    assert outputs[0] == outputs[1]
