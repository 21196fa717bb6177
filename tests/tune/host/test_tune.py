import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pandas
import pytest

from pydevmap import PydevmapError
from pydevmap.decisions.records import read_records
from pydevmap.measure.outputs import Comparison
from pydevmap.toolchain.guardian import guarded
from pydevmap.tune.host.baseline import Baseline
from pydevmap.tune.host.build import Build
from pydevmap.tune.host.tree import build_folders
from pydevmap.tune.host.tuner import Tuner

WRAP = "-Wl,--wrap=__kmpc_for_static_init_4"
MAKEFILE = f"""
CFLAGS = -O1 -fopenmp -MD $(EXTRA)
naps: naps.o team.o runtime.o
\t$(CC) -fopenmp {WRAP} $^ -o $@
runtime.o: runtime.c
\tclang-19 -fopenmp -c $<
-include *.d
"""
CMAKE = f"""
cmake_minimum_required(VERSION 3.20)
project(naps C)
add_executable(naps naps.c team.c runtime.c)
target_compile_options(naps PRIVATE -fopenmp)
target_link_options(naps PRIVATE -fopenmp "{WRAP}")
"""
TEAM = "#include <omp.h>\nint team_size(void) { return omp_get_num_threads(); }\n"
OWN_PINS = """[{"ID": "other.cl:saxpy", "decision": "gpu", "why": "mine"},
 {"id": "naps.c:heavy#0", "decision": 1}]"""
ONE_REGION = """
#include <stdio.h>
#include <unistd.h>
int a[64];
int main(int count, char **words) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) a[i] = i;
  %s
}
"""
UNEVEN = """
int steps[256];
double a[256];
int main(void) {
  for (int i = 0; i < 128; i++) steps[i] = 200000;
#pragma omp parallel for
  for (int i = 0; i < 256; i++)
    for (int k = 0; k < steps[i]; k++) a[i] = a[i] * 0.5 + k;
}
"""
COMPILE = "$CC -fopenmp a.c -o a"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for name in ("naps.c", "runtime.c"):
        shutil.copy(Path(__file__).with_name(name), tmp_path)
    for name, text in {"Makefile": MAKEFILE, "CMakeLists.txt": CMAKE, "team.c": TEAM}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    for name in ("CC", "CXX", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)


def is_instrumented(path):
    return b"PYDEVMAP_MEASURE" in Path(path).read_bytes()


def test_make_is_tuned_and_what_depends_on_its_team_keeps_it(cli):
    subprocess.run(["make", "CC=clang-19"], check=True)
    sources = {path: path.stat().st_mtime_ns for path in Path().glob("*.c")}
    Path("pins.json").write_text(OWN_PINS)
    # A build that already applies the pins must still be measured.
    build = "make EXTRA='-fdevmap=apply -fdevmap-decisions=pins.json'"
    options = ["--json", "--html=t.html", "--build", build, "-o", "pins.json"]
    finished = cli("tune", *options, "--", "./naps", "8")
    result = json.loads(finished.stdout)
    assert result["interval"][0] <= result["speedup"] <= result["interval"][1]
    assert result["interval"][0] > 1
    regions = {each["id"].removeprefix("naps.c:"): each for each in result["regions"]}
    assert next(iter(regions)) == "tiny#0"
    # The model already runs it alone, so a pin has nothing to add.
    assert regions["tiny#0"]["decision"] == regions["heavy#0"]["decision"] == "no pin"
    assert "is '120 1 1', not '120 2 1'" in regions["hidden#0"]["blocked"]
    assert "thread-local" in regions["by_thread#0"]["blocked"]
    assert regions["linked#0"]["blocked"] is None
    assert "OMP_NUM_THREADS=1 is not compared" in finished.stderr

    ran = subprocess.run(["./naps", "8"], capture_output=True, text=True)
    assert (ran.stdout, ran.returncode) == ("120 2 1\n", 3)
    assert not is_instrumented("naps")
    assert "naps.c:tiny#0" in {each.id for each in read_records("naps") if each.applied}
    assert subprocess.run(["make", "-q"]).returncode == 0
    assert sources == {path: path.stat().st_mtime_ns for path in sources}
    pins = json.loads(Path("pins.json").read_text())
    assert json.loads(OWN_PINS)[0] in pins["decisions"]
    assert pins["unpinned"] == "model" and 'added "unpinned"' in finished.stderr
    assert pins["machine"] == result["machine"]
    assert Path("pins.json.old").read_text() == OWN_PINS
    assert Path("t.html").read_text().count("<svg") == 4


def test_the_summary_has_no_verdict_on_a_count_that_was_not_timed(cli):
    said = cli("tune", "--build=make", "-o", "pins.json", "--", "./naps", "8").stdout
    assert "No pin was surely faster than -fdevmap=apply alone" in said
    assert "OMP_NUM_THREADS=1 did not give the same results" in said
    assert "than the default" not in said


def test_saved_builds_take_turns_and_keep_their_dates(tmp_path_factory):
    build, saved, states = Build("make"), [], []
    for mode in ("measure", "annotate"):
        build.run(f"-fdevmap={mode}")
        saved.append(build.save(tmp_path_factory.mktemp("saved")))
        states.append((Path("naps").read_bytes(), Path("naps").stat().st_mtime_ns))
    for each, state in zip(saved, states, strict=True):
        each.install()
        assert (Path("naps").read_bytes(), Path("naps").stat().st_mtime_ns) == state


def test_a_schedule_is_pinned_where_it_beats_the_model(monkeypatch):
    Path("a.c").write_text(UNEVEN)
    raced = Tuner._race

    def race(self, tuned, rival, counts=()):
        """The machine may be busy, so the verdict is made up."""
        final = raced(self, tuned, rival, counts)
        is_even = counts or '"even"' in self._unchecked.read_text()
        return SimpleNamespace(**vars(final), fault=final.fault, objection=not is_even and "no")

    monkeypatch.setattr(Tuner, "_race", race)
    result = Tuner("$CC -O1 -fopenmp a.c -o a", [["./a"]], Path("p.json"), rounds=1).tune()
    assert [region.decision for region in result.regions] == ["even schedule"]
    assert "1 of 1 regions pinned" in result.conclusions()[0]
    assert ("schedule", "even", True) in {
        (d.kind, d.decision, d.applied) for d in read_records("a")
    }


def test_pin_leaves_a_region_of_unknown_size_to_the_clock(cli):
    Path("a.c").write_text(UNEVEN)
    earlier = [{"id": "a.c:main#0", "decision": 1, "model": "measured"}]
    Path("p.json").write_text(json.dumps(earlier))
    Build("$CC -O1 -fopenmp a.c -o a").run("-fdevmap=measure")
    cli("measure", "--repeats=2", "-o", "t.csv", "--", "./a")
    pandas.read_csv("t.csv").assign(runtime_1=1, runtime_2=2, noisy="").to_csv("t.csv", index=False)
    assert "not known at the fork" in cli("pin", "t.csv", "-o", "p.json").stderr
    pins = json.loads(Path("p.json").read_text())
    assert (pins["unpinned"], pins["decisions"]) == ("model", [])


@pytest.mark.skipif(not shutil.which("ninja"), reason="needs Ninja")
def test_ninja_rebuilds_for_each_mode_in_a_folder_elsewhere(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    Build(f"cmake -G Ninja -B {folder} && cmake --build {folder}").run()
    build = Build(f"ninja -C{folder}")
    assert build_folders(build.command) == [Path.cwd(), folder]
    for mode in ("measure", "annotate"):
        build.run(f"-fdevmap={mode}")
        assert is_instrumented(folder / "naps") == (mode == "measure")
        assert "team.c.o" not in [path.name for path in build.remade]


def test_an_earlier_build_without_openmp_is_remade_and_other_files_keep_their_dates():
    Path("a.c").write_text(ONE_REGION % "")
    Path("Makefile").write_text("a: a.c\n\t$(CC) $(if $(findstring clang,$(CC)),-fopenmp) a.c -o a")
    subprocess.run(["make", "CC=gcc"], check=True)
    os.utime(shutil.copy("a", "bought"), (5000, 5000))
    Build("make").run_first("-fdevmap=annotate")
    assert [each.id for each in read_records("a")] == ["a.c:main#0"]
    assert Path("bought").stat().st_mtime == 5000


@pytest.mark.parametrize(
    ("build", "body", "cause"),
    [
        (COMPILE, "oops;", "the build failed: it exited with status 1: a.c:8:3: error"),
        ("gcc -fopenmp a.c -o a", "", "the build ignored the wrapper for a: make the build use"),
        ("$CC a.c -o a", "", "has no OpenMP parallel region"),
        (f"{COMPILE} && mv a b && cp /bin/true a", "", "reached no OpenMP region, though b"),
        (COMPILE, 'printf("%d", getpid());', "the output differs between plain runs"),
        (COMPILE, "__builtin_trap();", "./a: crashed"),
        ("true", "", "./a: cannot run"),
    ],
)
def test_bad_input_gets_its_cause_and_loses_nothing(cli, build, body, cause):
    Path("a.c").write_text(ONE_REGION % body)
    Path("pins.json").write_text(OWN_PINS)
    result = cli("tune", "--build", build, "-o", "pins.json", "--", "./a", status=1)
    assert cause in result.stderr.splitlines()[-1]
    assert Path("pins.json").read_text() == OWN_PINS
    assert not any(map(is_instrumented, Path().glob("[ab]")))


def test_a_file_that_is_no_pin_file_is_not_overwritten(cli):
    Path("notes.txt").write_text("precious")
    result = cli("tune", "--build=touch built", "-o", "notes.txt", "--", "true", status=1)
    assert "notes.txt: not valid JSON" in result.stderr
    assert (Path("notes.txt").read_text(), Path("built").exists()) == ("precious", False)


def test_after_an_interruption_the_next_build_drops_the_timers():
    script = "[ -z $PYDEVMAP_MEASURE ] || { kill -INT $PPID; exec sleep 600; }; exec ./naps 8"
    result = subprocess.run(
        [sys.executable, "-m", "pydevmap", "tune", "--build=make", "-o", "p.json", "--run", script],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert result.returncode == 130
    assert "may still be instrumented" in result.stderr
    assert is_instrumented("naps") and not Path("p.json").exists()
    subprocess.run(["make", "CC=clang-19"], check=True)
    assert not is_instrumented("naps")


def test_a_run_that_is_too_short_is_refused(monkeypatch):
    monkeypatch.setattr("pydevmap.tune.host.baseline._SHORTEST_SECONDS", 1000)
    Path("a.c").write_text(ONE_REGION % "")
    with pytest.raises(PydevmapError, match=r"too short to time.*larger input"):
        Tuner(COMPILE, [["./a"]], Path("pins.json")).tune()
    assert not is_instrumented("a") and not Path("pins.json").exists()


def test_files_that_the_run_writes_are_results_too():
    run = "./naps 8 > result.txt; echo $$ > pid.txt"
    Path("p.json").write_text('[{"id": "naps.c:hidden#0", "decision": 1}]')
    Path("p.json.old").write_text("older still")
    notes = []
    result = Tuner("make", [["sh", "-c", run]], Path("p.json"), rounds=4, note=notes.append).tune()
    blocked = {region.kernel.name: region.blocked for region in result.regions}
    assert "of result.txt is '120 1 1'" in blocked["hidden"]
    assert blocked["tiny"] is None
    assert Path("result.txt").read_text() == "120 2 1\n"
    assert Path("p.json.old").read_text() == "older still" and Path("p.json.old1").exists()
    assert any(note.startswith("pid.txt differs") for note in notes)


def test_a_late_failure_brings_the_earlier_pins_back():
    Path("pins.json").write_text(OWN_PINS)
    build = 'case "$PYDEVMAP_OVERRIDE" in *apply*) echo no room >&2; exit 2;; esac; make'
    with pytest.raises(PydevmapError, match="status 2: no room"):
        Tuner(build, [["./naps", "8"]], Path("pins.json"), rounds=2).tune()
    assert Path("pins.json").read_text() == OWN_PINS
    assert not is_instrumented("naps") and not Path("pins.json.old").exists()


def test_every_file_that_a_run_writes_is_compared():
    script = "for n in $(seq 150); do echo same > $n.txt; done; echo $SEED > last.txt"
    baseline = Baseline(["sh", "-c", script], Comparison(), [], None, print)
    assert len(baseline.program.command.files) == 151
    assert "last.txt" in baseline.program.command.fault(
        baseline.program.command.run({"SEED": "2"}, 9)
    )


def test_a_second_run_in_the_tree_is_refused(cli, tmp_path):
    Path("inner").mkdir()
    with guarded([tmp_path]):
        tune = ["tune", "--build=touch built", "-o", "p.json", "--", "true"]
        assert "another pydevmap" in cli(*tune, status=1, cwd="inner").stderr
    assert not Path("inner/built").exists()


def programs_running_in(folder):
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink() == folder:
                yield (process / "cmdline").read_bytes()


KILLS = int(os.environ.get("PYDEVMAP_TEST_KILLS", 3))


@pytest.mark.parametrize("seed", range(KILLS))
def test_after_a_kill_the_users_own_build_makes_the_tree_right(seed, tmp_path):
    subprocess.run(["make", "CC=clang-19"], check=True)
    plain = Path("naps").read_bytes()
    os.utime(shutil.copy("naps", "bought"), (5000, 5000))
    Path("pins.json").write_text(OWN_PINS)
    stages = ["building as", "running as", "building with timers", "timing", "building with the"]
    command = [sys.executable, "-m", "pydevmap", "tune", "--build=make", "-o", "pins.json"]
    with subprocess.Popen([*command, "./naps", "8"], stderr=subprocess.PIPE, text=True) as tune:
        assert any(stages[2 * seed % len(stages)] in line for line in tune.stderr)
        time.sleep(random.Random(seed).uniform(0, 0.3))
        tune.kill()
    with guarded([tmp_path]):  # It waits for the guardian.
        assert not [each for each in programs_running_in(tmp_path) if b"naps" in each]
    subprocess.run(["make", "CC=clang-19"], check=True)
    assert Path("naps").read_bytes() == plain
    assert (Path("pins.json").read_text(), Path("bought").stat().st_mtime) == (OWN_PINS, 5000)


def test_a_kill_leaves_no_timers_outside_the_tree_and_no_child_without_our_variables(
    tmp_path, tmp_path_factory
):
    Path("out").symlink_to(tmp_path_factory.mktemp("elsewhere"))
    Path("a.c").write_text(ONE_REGION % "")
    Path("Makefile").write_text("out/a: a.c\n\t$(CC) -fopenmp a.c -o out/a")
    run = (
        "grep -q PYDEVMAP_MEASURE out/a || exec out/a; exec env -i sh -c 'kill -9 $PPID; sleep 77'"
    )
    tune = [sys.executable, "-m", "pydevmap", "tune", "--build=make", "-o", "p.json", "--run", run]
    assert subprocess.run(tune).returncode == -signal.SIGKILL
    with guarded([tmp_path]):
        time.sleep(0.1)
        assert not [each for each in programs_running_in(tmp_path) if b"77" in each.split(b"\0")]
    subprocess.run(["make", "CC=clang-19"], check=True)
    assert not is_instrumented("out/a")
