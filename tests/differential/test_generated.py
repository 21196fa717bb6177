"""Generated programs, with plain clang and GCC as the oracles. benchmarks/ has the long run."""

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

from .comparison import CHECKS, MODELS, PINS, Batch, catch_without
from .execution import HANG, Setting, results
from .programs import APART, Program, generate


@pytest.mark.parametrize(("cpp", "flags"), [(True, ["-O0"]), (False, ["-O2", "-g"])])
def test_annotate_keeps_the_code(cpp, flags, tmp_path):
    batch = Batch(generate(0, 40, cpp), cpp, tmp_path)
    contents = []
    for compiler in (["clang-19"], [WRAPPER, "clang-19"]):
        batch.run(*compiler, "-fopenmp", "-w", *flags, "-c", batch.sources[0], "-o", "a.o")
        batch.run("llvm-objcopy-19", "--strip-debug", "a.o", "b.o")
        contents.append(batch.run("llvm-objdump-19", "--full-contents", "--reloc", "-h", "b.o"))
    assert contents[0] == contents[1]
    records = read_records(tmp_path / "a.o")
    assert len(records) >= len(batch.programs)
    assert not any("not analysed" in (record.abstained or "") for record in records)


def test_each_hang_and_crash_is_blamed_on_its_own_program(tmp_path):
    bodies = ["abort();", "for (volatile int k = 1; k;) {}", "pause();", 'printf("last ");']
    programs = [
        Program(f"p{k}", None, [], {"needs_team"}, f"void p{k}(int n) {{ if (!n) {{ {body} }} }}")
        for k, body in enumerate(bodies)
    ]
    batch = Batch(programs, False, tmp_path)
    batch.run("clang-19", "-fopenmp", "near.c", "harness.c", "-o", "all")
    found = dict(results(tmp_path / "all", range(4), Setting(2, patience=1)))
    assert [found[k] for k in range(3)] == ["crash (SIGABRT)", HANG, HANG]
    assert found[3].startswith("last = ")


def _assert_same(batch, route, level="-O0", flags=()):
    assert "\n".join(map(str, batch.differences(route, level, flags))) == ""


@pytest.mark.parametrize(
    ("cpp", "count", "level", "teams", "layout"),
    [
        (False, 80, "-O2", [2, 7], "archive"),
        (False, 100, "-O0", [4, 16], "shared"),
        (True, 50, "-O0", [3, 5], "objects"),
    ],
)
def test_replay_changes_no_result(cpp, count, level, teams, layout, tmp_path):
    batch = Batch(generate(layout, count, cpp), cpp, tmp_path, teams, layout)
    _assert_same(batch, "replay", level, ["-g"])
    assert batch.wrong_carriers() == []
    # Refusing everything would change no result either.
    threadless = batch.threadless()
    # A guard lets some of those that need their team start alone.
    need_team = {each.name for each in batch.programs if "needs_team" in each.traits}
    assert len(threadless) >= 0.9 * len(batch.changeable() - need_team)
    for kinds in [{None}, {"identity", "carried", "repeated", "slots", "rounding"}]:
        names = {each.name for each in batch.programs if each.kind in kinds}
        assert len(threadless & names) >= 0.6 * len(names)


def test_a_build_that_does_not_replay_is_noticed(tmp_path):
    batch = Batch(generate(0, 4, False, "slots"), False, tmp_path, [3])
    _assert_same(batch, "replay", flags=["-fdevmap=annotate"])
    assert len(batch.wrong_carriers()) == 2
    assert batch.changeable()
    assert not batch.threadless()


@pytest.mark.parametrize(
    ("cpp", "count", "routes"),
    [(False, 70, [*MODELS, *PINS, "source"]), (True, 60, ["rules", "source"])],
)
def test_no_other_route_changes_a_result(cpp, count, routes, tmp_path):
    batch = Batch(generate(1, count, cpp), cpp, tmp_path, [3, 6])
    harmless = {each.name for each in batch.programs if each.kind is None}
    for route in routes:
        _assert_same(batch, route, "-O2" if route in ("default model", "recruits") else "-O0")
        least = 0.6 if route in PINS else 0.1
        assert len(batch.applied[route] & harmless) >= least * len(harmless), route


@pytest.mark.parametrize("kind", APART)
def test_what_belongs_to_a_real_thread_survives(kind, tmp_path):
    batch = Batch(generate(2, 16, False, kind), False, tmp_path, [3])
    _assert_same(batch, "replay")
    if kind != "worker-state":
        _assert_same(batch, "source")


@pytest.mark.parametrize("check", CHECKS)
def test_a_check_that_is_switched_off_is_missed(check, tmp_path):
    assert catch_without(check, tmp_path)
