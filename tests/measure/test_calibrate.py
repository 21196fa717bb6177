import pytest

from pydevmap import load_model, read_table
from pydevmap.cli.main import main
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.openmp import calibration


def test_sizes_reach_well_past_the_cache():
    assert calibration.default_sizes(32 << 20) == [512 << 3 * step for step in range(7)]
    assert calibration.default_sizes(3 << 20)[-1] == 16 << 20
    assert calibration.default_sizes(1 << 30)[-1] == calibration.LARGEST_BYTES


def test_calibrate_runs_the_kernels_and_trains_on_them(tmp_path, monkeypatch, capsys):
    time_program, real, sizes = calibration.time_program, [], {}

    def lawful(program, counts, rounds):
        """Run the kernel, but report times that do not depend on this machine's load."""
        real.append(time_program(program, counts, rounds))
        work = sizes[program] = sizes.get(program, 1e-7) * 1000
        return {count: [work / count + 1e-3 * count] * rounds for count in counts}

    monkeypatch.setattr(calibration, "time_program", lawful)
    path = tmp_path / "here.safetensors"
    options = ["--kernels=3", "--sizes=512,32K,2M", "--threads=1,3", "--repeats=2"]
    assert main(["calibrate", "-o", str(path), *options]) == 0
    assert "best fixed choice" in capsys.readouterr().out
    assert all(len(seconds[count]) == 2 for seconds in real for count in (1, 3))
    table = read_table(tmp_path / "here.csv")
    assert len(table) == len(real) == 6, "a call would take too long at the third size"
    assert (table.sizes["iterations"][:3] < table.sizes["iterations"][3:]).any()
    model = load_model(path)
    assert (model.choices, model.card["hardware"]) == ((1, 3), table.card["hardware"])


def test_kernels_that_need_the_maths_library_run(tmp_path):
    samples = [s for s in calibration.calibration_kernels() if s.program == "cholesky_f32"]
    table = GrowingTable(tmp_path / "t.csv", [1, 2])
    assert calibration.calibrate(samples, [512], [1, 2], table, repeats=2) == {}
    assert len(table.rows) == 1


def test_sizes_that_the_kernels_cannot_take_are_refused(tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main(["calibrate", "-o", str(tmp_path / "m"), "--sizes=8"])
