"""Generated programs, with plain clang and GCC as the oracles. benchmarks/ has the long run."""

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

from .comparison import PINS, ROUTES, Batch, catch_without
from .execution import HANG, results
from .programs import RULES, THREAD_DATA, Program, generate


@pytest.mark.parametrize(("cpp", "flags"), [(True, ["-O0"]), (False, ["-O2", "-g"])])
def test_annotate_keeps_the_code(cpp, flags, tmp_path):
    batch = Batch(generate(0, 40, cpp), cpp, tmp_path)
    contents = []
    for compiler in (["clang-19"], [WRAPPER, "clang-19"]):
        batch.run(*compiler, "-fopenmp", "-w", *flags, "-c", batch.sources[0], "-o", "a.o")
        batch.run("llvm-objcopy-19", "--strip-debug", "--remove-section=.pydevmap", "a.o", "b.o")
        contents.append(batch.run("llvm-objdump-19", "--full-contents", "--reloc", "-h", "b.o"))
    assert contents[0] == contents[1]
    records = read_records(tmp_path / "a.o")
    assert len(records) >= len(batch.programs)
    assert not any("not analysed" in (record.abstained or "") for record in records)


def test_each_hang_and_crash_is_blamed_on_its_own_program(tmp_path):
    bodies = ["abort();", "for (volatile int k = 1; k;) {}", "pause();", 'printf("last ");']
    programs = [
        Program(
            f"p{k}", None, [], {"needs_team"}, f"void p{k}(int n) {{ if (!n) {{ {body} }} }}", ""
        )
        for k, body in enumerate(bodies)
    ]
    batch = Batch(programs, False, tmp_path)
    batch.run("clang-19", "-fopenmp", "near.c", "harness.c", "-o", "all")
    found = dict(results(tmp_path / "all", range(4), 2))
    assert [found[k] for k in range(3)] == ["crash (SIGABRT)", HANG, HANG]
    assert found[3].startswith("last = ")


@pytest.mark.parametrize(("cpp", "count"), [(False, 120), (True, 60)])
def test_no_route_changes_a_result(cpp, count, tmp_path):
    batch = Batch(generate(1, count, cpp), cpp, tmp_path)
    harmless = {each.name for each in batch.programs if each.rule is None}
    for route in ROUTES:
        flags = ["-O2", "-g"] if route in ("default model", "rules") else ["-O0"]
        assert "\n".join(map(str, batch.differences(route, flags))) == ""
        # Refusing everything would change no result either.
        least = 0.6 if route in PINS else 0.1
        assert len(batch.applied[route] & harmless) >= least * len(harmless), route


@pytest.mark.parametrize("rule", THREAD_DATA)
@pytest.mark.parametrize("route", ["pin 1", "source"])
def test_thread_data_survives(rule, route, tmp_path):
    batch = Batch(generate(2, 12, False, rule), False, tmp_path)
    assert "\n".join(map(str, batch.differences(route))) == ""


@pytest.mark.parametrize("rule", [*RULES, "thread-data"])
def test_a_rule_that_is_switched_off_is_missed(rule, tmp_path):
    assert catch_without(rule, tmp_path)
