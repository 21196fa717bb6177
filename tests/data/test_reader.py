import base64
import csv
import json
import os
import pickle
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pydevmap import PydevmapError, load, read_table
from pydevmap.cli.main import main
from pydevmap.data import row_kernels, sheet, text
from pydevmap.data.reading_cell import pack_kernel, unpack_kernel
from pydevmap.data.table_writer import write_table
from pydevmap.errors import PydevmapWarning
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.toolchain.versions import PACKAGE

HEADER = "file,kernel,program,transfer,wgsize,runtime_cpu,runtime_gpu\n"
CLEAN = HEADER + (
    "one.ll,,café bar,1024,64,0.25,1.5\n"
    "one.ll,,café bar,1048576,64,1234.5,12.75\n"
    "two.ll,edge,images,65536,256,3.125,2.5\n"
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",").replace(",ll", ".ll")
NEW_ROW = {"transfer": 8, "wgsize": 1, "runtime_cpu": 0.5, "runtime_gpu": 0.25}
REGIONS = """#include "size.h"
float a[4096];
void fill(int n) {
#pragma omp parallel for
  for (int i = 0; i < SIZE * SCALE; i++) a[i] = i;
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] *= 2;
}
"""
quick = settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def read(folder, content, **options):
    path = folder / "t.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, **options)


def rewritten(lines, change):
    return "".join(change(line.split(",")) + "\n" for line in lines.splitlines())


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(content, id=name)
        for name, content in {
            "clean": CLEAN,
            "decimal commas": SEMICOLONS,
            "thousands": SEMICOLONS.replace("1234,5", "1.234,5").replace("1048576", "1.048.576"),
            "quoted thousands": CLEAN.replace("1024", '"1,024"').replace("1234.5", '"1,234.5"'),
            "semicolons with points": CLEAN.replace(",", ";"),
            "tabs": CLEAN.replace(",", "\t"),
            "BOM": CLEAN.encode("utf-8-sig"),
            "UTF-16": CLEAN.encode("utf-16"),
            "UTF-16 without a BOM": CLEAN.encode("utf-16-be"),
            "Windows-1252": CLEAN.encode("cp1252"),
            "CRLF": CLEAN.replace("\n", "\r\n"),
            "CR": CLEAN.replace("\n", "\r"),
            "header case": CLEAN.replace(HEADER, HEADER.upper().replace("_", " ")),
            "value case": CLEAN.replace("edge", "Edge").replace("é bar,10485", "É\xa0bar,10485"),
            "units": CLEAN.replace("_cpu", "_cpu (ms)").replace("_gpu", "_gpu (ms)"),
            "a row of units": CLEAN.replace(HEADER, f"{HEADER},,,bytes,,[ms],ms\n"),
            "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,\n"),
            "title": f'sep=,\nTimings, "May\nFile,t.csv\n\n{CLEAN}# the end\n',
            "joined files": CLEAN.replace("two.ll", f"\ufeff{HEADER}two.ll"),
            "spaces": rewritten(CLEAN, " , ".join),
            "quotes": rewritten(CLEAN, lambda cells: ",".join(f'"{c}"' for c in cells)),
            "column order": rewritten(CLEAN, lambda cells: ",".join(cells[::-1])),
            "empty columns": rewritten(CLEAN, lambda cells: ",".join(["", *cells, "", ""])),
            "exponents": CLEAN.replace("1024", "1.024E+03").replace("0.25", "2.5e-1"),
        }.items()
    ],
)
def test_each_way_of_saving_reads_the_same(folder, content):
    table = read(folder, content)
    assert (table.kind, table.choices, table.objective) == ("device", ("cpu", "gpu"), "runtime")
    assert [kernel.name for kernel in table.kernels] == ["saxpy", "saxpy", "edge"]
    assert table.programs.tolist() == ["café bar", "café bar", "images"]
    assert table.sizes["transfer"].tolist() == [1024, 1048576, 65536]
    assert table.costs.tolist() == [[0.25, 1.5], [1234.5, 12.75], [3.125, 2.5]]
    assert table.labels.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("units", "cause"), [("byte,,usecond,msecond", "one unit"), ("Kbyte,,s,s", "must be in bytes")]
)
def test_a_row_of_units_that_would_change_the_numbers_is_refused(folder, units, cause):
    with pytest.raises(PydevmapError, match=cause):
        read(folder, CLEAN.replace(HEADER, f"{HEADER},,,{units}\n"))


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        (CLEAN, ',"12,000"'),
        (CLEAN, ",12000.0"),
        (CLEAN, ",1.2E+04"),
        (CLEAN, ",12 000"),
        (SEMICOLONS, ";12.000"),
        (SEMICOLONS, ";1,2E+04"),
    ],
)
def test_the_details_of_a_measurement_read_as_its_costs_do(folder, content, cells):
    names = ["iterations", "demand", "max_demand", "calls", "change_1"]
    header, *rows = content.splitlines()
    lines = [cells[0].join([header, *names]), *(row + cells * len(names) for row in rows)]
    table = read(folder, "\n".join(lines))
    GrowingTable(table.path, table.choices).save([{**NEW_ROW, "file": folder / "one.ll"}])
    for each in (table, read_table(table.path)):
        assert [each.numbers(name)[0] for name in names] == [12_000] * len(names)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the table is empty"),
        (HEADER, "no rows"),
        (b"PK\x03\x04", "save it as CSV"),
        (b"file\n\0\x81\0", "not a text file"),
        (CLEAN.replace("file", "path"), "no header with a `file` column"),
        (CLEAN.replace("transfer", "bytes"), "needs a `transfer` column"),
        (CLEAN.replace("runtime_gpu", "gpu"), "two or more choices.* only `runtime_cpu`"),
        (CLEAN.replace("runtime_gpu", "runtime_4"), "a table holds one kind"),
        (CLEAN.replace("runtime_gpu", "Runtime CPU"), "two columns are named `runtime_cpu`"),
        (CLEAN.replace("_cpu", "_cpu (s)").replace("_gpu", "_gpu (ms)"), "one unit"),
        (CLEAN.replace("_cpu", "_1").replace("_gpu", "_2"), ":2: one.ll has no OpenMP region"),
        (CLEAN.replace("12.75", ""), ":3: `runtime_gpu` is missing"),
        (CLEAN.replace("12.75", "0"), ":3: `runtime_gpu` is '0': .* above zero"),
        (CLEAN.replace("12.75", "1e999"), ":3: .* not a number"),
        (CLEAN.replace("12.75", "12,75"), ":3: 8 cells under 7 column names"),
        (CLEAN.replace("12.75", '"12,75"'), ":3: .* other cells have '.' as the decimal mark"),
        (CLEAN.replace("1024", "10.5"), ":2: `transfer` is '10.5', not a whole number"),
        (CLEAN.replace("1024", "-1"), ":2: .* not a possible size"),
        (HEADER.replace(",", ";") + "one.ll;;p;1;1;1.500;2", ":2: .* or a thousands separator"),
        (HEADER + 'one.ll,,p,1,1,"1,500",2', ":2: .* or a thousands separator"),
        (CLEAN.replace("café", '"café', 1), ":2: a quote is never closed"),
        (CLEAN.replace("two.ll", "three.ll"), ":4: .*three.ll: No such file"),
        (CLEAN.replace("two.ll", ""), ":4: the `file` cell is empty"),
        (CLEAN.replace("edge", ""), ":4: .* which of two.ll:blur#0, two.ll:edge#0"),
        (CLEAN.replace("edge", "sharpen"), ":4: two.ll has no OpenCL kernel 'sharpen'"),
    ],
)
def test_bad_input_names_its_line_and_cause(folder, content, cause):
    with pytest.raises(PydevmapError, match=f"t.csv.*{cause}"):
        read(folder, content)


def test_limits_refuse_a_table_just_past_them(folder, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_ROWS", 3)
    assert len(read(folder, CLEAN)) == 3
    with pytest.raises(PydevmapError, match="limit of 3 rows"):
        read(folder, CLEAN + "one.ll,,p,1,1,1,2\n")
    with (folder / "t.csv").open("wb") as sparse:
        sparse.truncate(text.MAX_BYTES + 1)
    with pytest.raises(PydevmapError, match="limit of 512 MiB"):
        read_table(folder / "t.csv")


def test_each_distinct_file_is_read_once(folder, monkeypatch):
    loaded = []

    def counting(path, flags, keep_ir):
        loaded.append(path.name)
        return load(path, flags)

    monkeypatch.setattr(row_kernels, "load", counting)
    table = read(folder, CLEAN + "two.ll,two.ll:blur#0,p,1,1,1,2\n")
    assert sorted(loaded) == ["one.ll", "two.ll"]
    assert table.kernels[0] is table.kernels[1]
    assert table.kernels[3].name == "blur"


def test_regions_take_flags_relative_to_the_table_and_their_constant_trip_count(
    folder, monkeypatch
):
    (folder / "my include").mkdir()
    (folder / "my include/size.h").write_text("#define SIZE 100\n")
    (folder / "fill.c").write_text(REGIONS)
    monkeypatch.chdir(folder.parent)
    table = read(
        Path(folder.name),
        "file,kernel,flags,iterations,energy_10,energy_2,runtime_2,runtime_10\n"
        "fill.c,fill#0,-I 'my include' -DSCALE=1,,5,7,1,2\n"
        "fill.c,fill#0,-I 'my include' -DSCALE=3,,5,7,1,2\n"
        "fill.c,fill#1,-I 'my include' -DSCALE=3,42,5,7,1,2\n"
        "fill.c,fill#1,-I 'my include' -DSCALE=3,,5,7,1,2\n",
        objective="energy",
    )
    assert (table.kind, table.choices, table.costs[0].tolist()) == ("threads", (2, 10), [7, 5])
    np.testing.assert_array_equal(table.sizes["iterations"], [100, 300, 42, np.nan])
    assert table.source_ids.tolist() == [0, 0, 1, 1]
    assert table.sources[0] == REGIONS


def test_copies_of_a_kernel_share_a_source_id(folder):
    (folder / "renamed.ll").write_text((folder / "one.ll").read_text().replace("saxpy", "axpy"))
    table = read(folder, CLEAN + "renamed.ll,,p,1,1,1,2\n")
    assert table.source_ids.tolist() == [0, 0, 1, 0]


def test_predicting_needs_only_files(folder):
    table = read(folder, "file\none.ll\n", need_costs=False)
    assert (table.kind, table.costs.shape) == ("device", (1, 0))
    assert np.isnan(table.sizes["transfer"][0])


@pytest.mark.parametrize("file", ["kernels/dsp/fir.c", "shapes/blend.c"])
def test_a_bundled_kernel_is_found_at_its_released_path(folder, file):
    row = f"{PACKAGE}/pulp/{file},kernel#0,-DBYTES=2048,"
    assert read(folder, f"file,kernel,flags,demand\n{row}\n", need_costs=False).kernels


def test_a_packed_reading_stands_in_for_its_file(folder):
    [kernel] = load(folder / "one.ll")
    row = {"file": "gone.ll", "transfer": 1, "wgsize": 1, "runtime_a": 1, "runtime_b": 2}
    write_table(folder / "t.csv", [{**row, "reading": pack_kernel(kernel)}])
    assert vars(read_table(folder / "t.csv").kernels[0]) == vars(kernel)
    write_table(folder / "t.csv", [{**row, "reading": pack_kernel(kernel)[:-40]}])
    with pytest.raises(PydevmapError, match=":2: the `reading` cell is damaged"):
        read_table(folder / "t.csv")


def read_packed(folder, **changes):
    """Read a cell with the fields of the first release, and `changes`."""
    fields = {"id": "a.c:f#0", "kind": "threads", "name": "f", "file": "a.c", "line": 1}
    fields |= {"hash": "", "tokens": [], "features": {"op": 1}, "sizes": {}, "doubts": []}
    cell = base64.b64encode(zlib.compress(json.dumps(fields | changes).encode())).decode()
    return read(folder, f"file,demand,reading\na.c,,{cell}\n", need_costs=False)


def test_a_reading_keeps_its_version_demand_and_refusal(folder):
    [old] = read_packed(folder).kernels
    assert (old.feature_version, old.needs, old.refusal, old.demand) == (1, None, None, None)
    refusal = {"cause": "c", "file": None, "line": None, "remedy": "r", "callees": ["log"]}
    demand = {"formula": "640", "bounds": [], "exact": True, "follows_iterations": True}
    table = read_packed(folder, needs="pin", refusal=refusal, demand=demand)
    new = unpack_kernel(pack_kernel(table.kernels[0]))
    assert (new.needs, new.refusal, new.demand) == ("pin", refusal, demand)
    assert table.sizes["demand"].tolist() == [640]
    with pytest.raises(PydevmapError, match=r":2: .* features of version 999.* upgrade"):
        read_packed(folder, feature_version=999)


@quick
@given(
    name=st.sampled_from(["kind", "line", "features", "sizes", "needs", "refusal", "demand"]),
    value=st.recursive(
        st.none() | st.floats() | st.text(max_size=2),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.fixed_dictionaries(dict.fromkeys(["formula", "bounds", "exact"], inner))
        ),
        max_leaves=4,
    ),
)
def test_any_field_of_a_reading_is_read_or_refused_in_one_line(folder, name, value):
    try:
        assert len(read_packed(folder, **{name: value})) == 1
    except PydevmapError as error:
        assert ":2: the `reading` cell is damaged" in str(error)


def test_a_written_table_moves_with_its_folder(folder, tmp_path_factory):
    row = {"file": folder / "one.ll", "transfer": 2**40 + 1, "wgsize": 1, "note": 'a,"b"\nc'}
    write_table(folder / "t.csv", [{**row, "runtime_a": 1e-9, "runtime_b": 0.1, "noisy": True}])
    moved = shutil.move(folder, tmp_path_factory.mktemp("elsewhere"))
    table = pickle.loads(pickle.dumps(read_table(Path(moved, "t.csv")))).take([0, 0])
    assert table.costs.tolist() == [[1e-9, 0.1]] * 2
    assert table.sizes["transfer"][1] == 2**40 + 1
    assert table.columns["note"][1] == row["note"]
    assert table.noisy.all()


@quick
@given(costs=st.lists(st.integers(1, 10**12), min_size=2, max_size=2), places=st.integers(0, 6))
def test_numbers_are_never_misread(folder, costs, places):
    values = [cost / 10**places for cost in costs]
    for delimiter, marks in ((",", ",."), (";", ".,"), (";", " ,"), (";", "'."), ("\t", ",.")):
        cells = [f"{value:,.{places}f}".translate(str.maketrans(",.", marks)) for value in values]
        lines = [HEADER.strip().split(","), ["one.ll", "", "p", "1", "1", *cells]]
        content = "\n".join(delimiter.join(f'"{cell}"' for cell in line) for line in lines)
        try:
            assert read(folder, content).costs.tolist() == [values]
        except PydevmapError as error:
            assert "thousands separator" in str(error)


@quick
@given(edits=st.lists(st.tuples(st.integers(0, len(CLEAN)), st.binary(max_size=3)), max_size=4))
def test_damaged_tables_are_read_or_refused_in_one_line(folder, edits):
    content = bytearray(CLEAN.encode())
    for position, replacement in edits:
        content[position : position + 1] = replacement
    try:
        assert (read(folder, bytes(content)).costs > 0).all()
    except PydevmapError as error:
        assert str(error).startswith(str(folder / "t.csv"))


@pytest.fixture
def regions(folder):
    (folder / "size.h").write_text("enum { SIZE = 100, SCALE = 1 };\n")
    (folder / "fill.c").write_text(REGIONS)
    return folder


def test_a_thread_table_may_have_demand_and_the_programs_own_team(regions):
    header = "file,kernel,iterations,demand,runtime_all,runtime_16,runtime_1\n"
    table = read(regions, header + "fill.c,fill#1,42,900,1,2,3\nfill.c,fill#1,7,,4,5,6\n")
    assert (table.choices, table.costs[0].tolist()) == ((1, 16, "all"), [3, 2, 1])
    np.testing.assert_array_equal(table.sizes["demand"], [900, np.nan])
    released = read(regions, "file,kernel,runtime_1,runtime_2\nfill.c,fill#0,1,2\n")
    assert list(released.sizes) == ["iterations"]


def with_column(name, *cells):
    lines = CLEAN.splitlines()
    return "".join(f"{line},{cell}\n" for line, cell in zip(lines, (name, *cells), strict=True))


def test_a_kind_column_overrules_the_guess(folder):
    numbered = with_column("Kind", "Device", "", "device").replace("_cpu", "_0")
    table = read(folder, numbered.replace("_gpu", "_1"))
    assert (table.kind, table.choices) == ("device", ("0", "1"))
    with pytest.raises(PydevmapError, match=r":2: one\.ll has no OpenMP region"):
        read(folder, "file,kind\none.ll,threads\n", need_costs=False)


@pytest.mark.parametrize(
    ("kinds", "cause"),
    [
        (("device", "device", "threads"), ":4: `kind` is 'threads': a table holds one kind"),
        (("", "devices", ""), ":3: `kind` is 'devices': write device or threads"),
        (("threads",) * 3, "`kind` asks for a thread count and `runtime_cpu` names a device"),
    ],
)
def test_a_wrong_kind_is_refused(folder, kinds, cause):
    with pytest.raises(PydevmapError, match=cause):
        read(folder, with_column("kind", *kinds))


@pytest.mark.parametrize(
    ("column", "said"),
    [
        *(
            (f"runtime_{name}", f"ignoring `runtime_{name}`")
            for name in ("cpu_std", "ratio", "std_gpu", "gpu_min", "best", "cpu_ci95", "4_stddev")
        ),
        ("Runtime CPU StdDev (%)", "ignoring `runtime_cpu_stddev"),
        ("kind", "ignoring `kind`: '0.001' is not device or threads"),
    ],
)
def test_columns_that_only_look_like_ours_are_ignored_aloud(folder, column, said):
    with pytest.warns(PydevmapWarning, match=said):
        assert read(folder, with_column(column, *["0.001"] * 3)).choices == ("cpu", "gpu")


@pytest.mark.parametrize("name", ["cpu_streuung", "quotient"])
def test_an_odd_device_is_taken_aloud(folder, name):
    with pytest.warns(PydevmapWarning, match=f"taking `runtime_{name}` for a device"):
        assert name in read(folder, with_column(f"runtime_{name}", 1, 1, 1)).choices


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("names", [("cpu_basic", "cpu_pthread"), ("cpu_mean", "gpu_mean")])
def test_usual_device_names_pass_in_silence(folder, names):
    content = CLEAN.replace("_cpu,runtime_gpu", f"_{names[0]},runtime_{names[1]}")
    assert read(folder, content).choices == names


def test_a_command_prints_a_warning_as_one_line(folder, capsys):
    (folder / "t.csv").write_text(with_column("runtime_ratio", 1, 1, 1))
    assert main(["pin", str(folder / "t.csv"), "-o", str(folder / "pins.json")]) == 0
    [line] = [line for line in capsys.readouterr().err.splitlines() if "ratio" in line]
    assert line.startswith("pydevmap: warning: ")
    assert '"ratio"' not in (folder / "pins.json").read_text()


@pytest.mark.parametrize("words", ["FALSE TRUE", "No Yes", "0 1", "0.0 1.0", "n/a x"])
def test_noisy_is_read_as_people_write_it(folder, words):
    assert read(folder, with_column("noisy", *words.split(), "")).noisy.tolist() == [0, 1, 0]


@pytest.mark.parametrize("word", ["FALSCH", "ИСТИНА", "a bit", "2"])
def test_another_word_for_noisy_stops_only_what_needs_it(folder, word):
    table = read(folder, with_column("noisy", "", word, ""))
    with pytest.raises(PydevmapError, match=f"t.csv: `noisy` holds '{word}': write yes or no"):
        _ = table.noisy


def test_an_encoding_that_is_only_assumed_is_named(folder):
    with pytest.warns(PydevmapWarning, match="t.csv: not UTF-8, so it is read as Windows-1252"):
        read(folder, CLEAN.encode("mac-roman"))


@pytest.mark.parametrize("text", ["=1+1", "+x", "-2+3", "@SUM(A1)", "'=1", "'quoted'", "-1.5"])
def test_text_stays_text_in_a_spreadsheet_and_reads_back(folder, text):
    row = {"file": folder / "one.ll", "program": text, "flags": ["-DX=1", "-DF(x)=x"]}
    write_table(folder / "t.csv", [row, {**row, "flags": ["-DF(x)=x"]}])
    cells = [cell for row in csv.reader((folder / "t.csv").open()) for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@")) and cell != "-1.5"]
    table = read_table(folder / "t.csv", need_costs=False)
    assert table.programs.tolist() == [text] * 2
    assert table.columns["flags"].tolist() == ["-DX=1 '-DF(x)=x'", "'-DF(x)=x'"]


def test_latin_1_file_names_read_back_beside_utf_8(folder):
    (folder / "größe").mkdir()
    path = (folder / "one.ll").rename(folder / "größe" / os.fsdecode(b"caf\xe9\x81.ll"))
    write_table(folder / "t.csv", [{"file": path, "program": "naïve"}])
    table = read_table(folder / "t.csv", need_costs=False)
    assert (table.kernels[0].name, table.programs[0]) == ("saxpy", "naïve")
