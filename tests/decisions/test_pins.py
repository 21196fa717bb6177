import json
import random
import shutil
from pathlib import Path

import pytest

from pydevmap import PydevmapError, _core
from pydevmap.decisions.pin_file import EarlierPins
from pydevmap.decisions.records import read_records

pytestmark = pytest.mark.usefixtures("project")
CLEAN = """{"schema": 1, "decisions": [
  {"id": "é.c:f#0", "decision": 4},
  {"id": "k.cl:g#0", "rule": [{"max_transfer": 65536, "decision": "cpu"}, {"decision": "gpu"}]}
]}
"""


def load(content):
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    Path("pins.json").write_bytes(content.encode() if isinstance(content, str) else content)
    return _core.Pins(b"pins.json")


def answer(pins, file, hash=""):
    index = pins.find("threads", b"m.c:f#0", str(file).encode(), hash)
    return None if index is None else pins.entries()[index]["decision"]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace("decision", "Decision").replace("gpu", "GPU").replace('"id"', '"ID"'),
        CLEAN.replace(": 4", ': " 4"').replace("65536", "6.5536e4"),
        json.loads(CLEAN)["decisions"],
    ],
    ids=["bom", "crlf", "utf-16", "utf-16-be", "no-bom", "case", "numbers", "bare-list"],
)
def test_saved_in_other_ways(saved):
    kinds = "threads", "device"
    expected = [
        {"file": "", "decision": None, "rule": None, "kind": kinds[at], "position": at, **pin}
        for at, pin in enumerate(json.loads(CLEAN)["decisions"])
    ]
    assert load(saved).entries() == expected[::-1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (CLEAN[:-9], r"not valid JSON \[3:"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("[" * 100_000, "nested"),
        ({"schema": 2, "decisions": []}, "schema 1"),
        ({"a.c:f#0": 2}, '"decisions" list'),
        ([{"decision": 2}], 'pin 1: needs an "id"'),
        ([{"id": "a.c:f#0"}], 'needs a "decision" or a "rule"'),
        ([{"id": "a.c:f#0", "decision": 0}], r"\(a.c:f#0\): .* thread count"),
        ([{"id": "a.c:f#0", "decision": 2.5}], "thread count"),
        ([{"id": "a.c:f#0", "decision": True}], "thread count"),
        ([{"id": "a.c:f#0", "decision": "four"}], "thread count"),
        ([{"id": "a.cl:f#0", "decision": 2}], "device name"),
        ([{"id": "a.c:f#0", "rule": []}], "one or more steps"),
        ([{"id": "a.c:f#0", "rule": [{"max_wgsize": 1, "decision": 1}]}], "step 1: unknown bound"),
        ([{"id": "a.c:f#0", "rule": [{"max_iterations": -1, "decision": 1}]}], "0 or more"),
        ([{"id": "a.c:f#0", "rule": [{"decision": 1}] * 2}], "step 2 is never reached"),
        ([{"id": "a.c:f#0", "decision": n} for n in (1, 2)], "pinned twice"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_name_the_file_and_cause(content, cause):
    with pytest.raises(PydevmapError, match=f"^pins.json: .*{cause}"):
        load(content)


def test_rewriting_a_file_keeps_other_pins_as_they_were_written():
    own = [{"ID": "z.c:f#0", "decision": 4, "Comment": "é", "file": None}]
    load(json.dumps({"Decisions": own}).encode("utf-16"))
    EarlierPins(Path("pins.json")).update([], None, print)
    assert json.dumps(json.loads(Path("pins.json").read_text())["decisions"]) == json.dumps(own)


def test_rule_without_a_last_step_leaves_larger_sizes_alone():
    (pin,) = load([{"id": "a.c:f#0", "rule": [{"max_iterations": 9, "decision": 1}]}]).entries()
    assert [bool(step.get("abstained")) for step in pin["rule"]] == [False, True]


def test_file_and_hash_tell_equal_ids_apart(project):
    pins = load(
        [
            {"id": "m.c:f#0", "decision": 1},
            {"id": "m.c:f#0", "decision": 2, "file": "..\\x\\m.c", "hash": "AA"},
            {"id": "m.c:f#0", "decision": 3, "file": "y/m.c", "hash": "aa"},
            {"id": "m.c:f#0", "decision": 4, "file": "y/m.c", "hash": "bb"},
        ]
    )
    assert answer(pins, project / "xx" / "m.c") == 1
    assert answer(pins, project / "x" / "m.c", "edited") == 2
    assert [answer(pins, "src/y/m.c", hash) for hash in ("aa", "bb", "cc")] == [3, 4, None]


def test_absolute_paths_follow_a_copied_checkout(project, monkeypatch):
    pins = load([{"id": "m.c:f#0", "decision": 2, "file": str(project / "x" / "m.c")}])
    assert [answer(pins, project / name) for name in ("x/m.c", "y/m.c", "m.c")] == [2, None, None]
    copy = shutil.copytree(project, project.with_name("copy"))
    monkeypatch.chdir(copy)
    assert [answer(pins, copy / name) for name in ("x/m.c", "y/m.c")] == [2, None]


def test_pins_outlive_edits_and_stale_ones_warn(clang, run, write_pins):
    flag = write_pins({"a.c:scale#0": 3, "a.c:Scale#0": 2, "a.c:gone#0": 2, "other.c:f#0": 2})
    Path("a.c").write_text("int first(void) { return 1; }\n\n" + Path("a.c").read_text())
    result = run(f"pydevmap-cc {clang} -O2 -Werror -fopenmp -c {Path('a.c').absolute()} {flag}")
    assert [each.decision for each in read_records("a.o")] == [3]
    wrong_case, gone = (line for line in result.stderr.splitlines() if "warning: " in line)
    assert "letter case" in wrong_case and "a.c:gone#0" in gone


def test_damaged_files_load_or_are_refused():
    chance, outcomes = random.Random(0), set()
    for _ in range(500):
        damaged = bytearray(CLEAN.encode(chance.choice(["utf-8", "utf-16"])))
        start = chance.randrange(len(damaged))
        damaged[start : start + chance.randrange(4)] = chance.randbytes(chance.randrange(3))
        try:
            entries = load(bytes(damaged)).entries()
        except PydevmapError as error:
            assert str(error).startswith("pins.json: ")
            outcomes.add("refused")
        else:
            assert all((pin["decision"] is None) != (pin["rule"] is None) for pin in entries)
            outcomes.add("loaded")
    assert outcomes == {"loaded", "refused"}


@pytest.mark.parametrize("written", ["src/a.c", "src\\a.c", "a"])
def test_an_id_that_no_file_can_have_is_reported(written, run, write_pins):
    result = run(f"pydevmap-cc -fopenmp -c a.c {write_pins({f'{written}:scale#0': 2})}")
    assert "an id starts with 'a.c:'" in result.stderr
