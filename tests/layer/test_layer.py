import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pydevmap import read_table
from pydevmap.cli import measure
from pydevmap.cli.main import main
from pydevmap.measure.opencl import journal
from pydevmap.measure.opencl.journal import Build, Key, keeping_journal
from pydevmap.measure.opencl.program import counterparts

HERE = Path(__file__).parent
DEVICES = ("cpu_basic", "cpu_pthread")

pytestmark = pytest.mark.skipif(not journal.LAYER.exists(), reason="needs OpenCL's headers")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    program = tmp_path_factory.mktemp("host") / "host"
    subprocess.run(["gcc", HERE / "host.c", "-lOpenCL", "-pthread", "-o", program], check=True)
    return program


@pytest.fixture
def host(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POCL_DEVICES", "basic pthread")
    shutil.copy(HERE / "host.cl", tmp_path)
    return str(built)


def measured(capsys, *arguments):
    assert main(["measure", "--json", "--repeats=2", "-o", "t.csv", *arguments]) == 0
    output = capsys.readouterr()
    return json.loads(output.out), output.err


def run(host, *habits, **variables):
    return subprocess.check_output([host, *habits], env=os.environ | variables, text=True)


def test_a_program_cannot_tell_that_it_is_recorded(host):
    habits = ("second", "threads", "gate")
    plain = run(host, *habits)
    with keeping_journal() as seen:
        assert run(host, *habits, **seen.variables) == plain
        assert run(host, *habits, **seen.variables | {"PYDEVMAP_LAYER_FOLDER": "missing"}) == plain
    tallies = {(key.name, *tally.ranges): tally for key, tally in seen.tallies.items()}
    assert {size: (each.launches, 1 + each.later) for size, each in tallies.items()} == {
        ("scale", 96): (1, 1),
        ("scale", 4096): (4, 4),
        ("place", 64): (1, 1),
        ("scale", 512): (2000, 2000),
    }
    assert tallies["scale", 512].bytes == 4 * 12 * 512


def test_a_launch_takes_the_time_that_the_program_sees(host):
    with keeping_journal() as seen:
        seconds = float(run(host, "slow", **seen.variables).split()[-1])
    (slow,) = (tally for key, tally in seen.tallies.items() if key.name == "slow")
    assert slow.kernel_seconds == pytest.approx(seconds, abs=1.1e-4)


def test_a_program_that_wants_a_gpu_is_timed_on_each_device(host, capsys):
    result, _ = measured(capsys, "--", host, "gpu")
    names = ("kernel", "items", "calls", "transfer", "wgsize")
    assert [tuple(row[name] for name in names) for row in result["rows"]] == [
        ("scale", 96, 1, 12 * 96, 8),
        ("scale", 4096, 4, 12 * 4096 // 4, 8),
        ("place", 64, 1, 4, 8),
    ]
    assert result["rows"][0]["flags"] == ["-DFACTOR=3", "-cl-mad-enable"]
    ran = [line.partition("-")[0] for line in Path("devices.log").read_text().splitlines()]
    assert ran.count("basic") == ran.count("pthread") >= 3
    table = read_table("t.csv")
    assert table.choices == DEVICES and table.kernels[0].id == "host.cl:scale#0"
    assert not Path("t.kernels").exists()


def test_a_failing_device_is_named_and_an_assembled_source_is_kept(host, capsys):
    result, notes = measured(capsys, "--kernel=scale", "--", host, "second", "picky", "assemble")
    assert "cpu_basic fails scale: the program exited with status 3" in notes
    assert [row["runtime_cpu_basic"] for row in result["rows"]] == [None, None]
    (source,) = Path("t.kernels").iterdir()
    assert source.read_text() == Path("host.cl").read_text() + "// assembled\n"
    assert main(["pin", "t.csv", "-o", "pins.json"]) == 0
    capsys.readouterr()
    flags = ["-DFACTOR=3", "-fdevmap-decisions=pins.json"]
    assert main(["annotate", "--json", str(source), *flags]) == 0
    scale = json.loads(capsys.readouterr().out)["decisions"][0]
    assert (scale["model"], scale["decision"]) == ("pinned", "cpu_pthread")


def test_a_kernel_from_a_string_goes_by_the_file_that_holds_it(host, capsys):
    text = Path("host.cl").read_text()
    Path("a_namesake.cpp").write_text(f'auto s = R"({text.replace("+=", "-=")})";')
    Path("main.cpp").write_text(f'\nauto s = R"({text})";')
    measured(capsys, "--kernel=scale", "--device=basic", "--", host, "assemble", "wary")
    kernel = read_table("t.csv", need_costs=False).kernels[0]
    assert (kernel.id, kernel.file, kernel.line) == ("main.cpp:scale#0", "main.cpp", 2)


def test_only_kernels_that_cannot_see_their_group_are_regrouped(host, capsys):
    options = ["--knob=wgsize", "--wgsize=32,64", "--device=basic"]
    result, _ = measured(capsys, *options, "--", host)
    assert list(result["left_out"]) == ["place"]
    assert [(row["items"], "failed_64" in row) for row in result["rows"]] == [
        (96, True),
        (4096, False),
    ]
    assert read_table("t.csv").choices == (32, 64)
    forced = ["measure", "-o", "t.csv", *options, "--force=place", "--", host]
    assert main(forced) == 1 and "last != 7" in capsys.readouterr().err


def test_a_loader_that_a_python_package_brings_takes_the_layer(host):
    pytest.importorskip("pyopencl")
    script = "import pyopencl as cl; print(*(d.name for d in cl.Context().devices))"
    with keeping_journal() as seen:
        shown = run(sys.executable, "-c", script, **seen.variables, PYDEVMAP_LAYER_DEVICE="1")
    assert shown.strip() == seen.devices["cpu_pthread"]


def test_launches_that_a_program_fits_to_the_device_are_paired():
    def key(name, local, buffer):
        return Key(name, Build(f"#define GROUP {local}", "", ""), (local,), 80, buffer)

    cpu = [key("same", 8, 1), key("tuned", 8, 1), key("tuned", 8, 2), key("resized", 8, 1)]
    gpu = [key("tuned", 64, 2), key("same", 8, 1), key("tuned", 64, 1), key("resized", 64, 2)]
    assert counterparts(cpu, gpu) == {cpu[0]: gpu[1], cpu[1]: gpu[2], cpu[2]: gpu[0]}


def test_a_package_without_the_layer_says_so(host, capsys, monkeypatch):
    for module in (journal, measure):
        monkeypatch.setattr(module, "LAYER", Path("missing.so"))
    assert main(["measure", "-o", "t.csv", "--", host]) == 1
    assert "apt-get install opencl-c-headers" in capsys.readouterr().err
