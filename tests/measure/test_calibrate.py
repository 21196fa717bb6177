import pytest

from pydevmap import load_model, read_table
from pydevmap.cli.main import main
from pydevmap.decisions.records import read_records
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.openmp import calibration


def test_sizes_reach_well_past_the_cache():
    assert calibration.default_sizes(32 << 20) == [512 << 3 * step for step in range(7)]
    assert calibration.default_sizes(3 << 20)[-1] == 16 << 20
    assert calibration.default_sizes(1 << 30)[-1] == calibration.LARGEST_BYTES


@pytest.fixture
def calibrate(tmp_path, monkeypatch):
    """Run the command and its kernels, but report the times of `law(work, count)`."""
    time_program, path = calibration.time_program, tmp_path / "here.safetensors"

    def run(law, *options):
        works = {}

        def lawful(program, counts, rounds):
            assert all(
                len(each) == rounds for each in time_program(program, counts, rounds).values()
            )
            work = works[program] = works.get(program, 1e-7) * 1000
            return {count: [law(work, count)] * rounds for count in counts}

        monkeypatch.setattr(calibration, "time_program", lawful)
        assert main(["calibrate", "-o", str(path), "--threads=1,3", "--repeats=2", *options]) == 0
        return read_table(path.with_suffix(".csv")), load_model(path)

    return run


def amdahl(work, count):
    return work / count + 1e-3 * count


def test_calibrate_runs_the_kernels_and_trains_on_them(calibrate, capsys):
    table, model = calibrate(amdahl, "--kernels=3", "--sizes=512,2M,8M")
    assert "best fixed choice" in capsys.readouterr().out
    assert len(table) == 6, "a call would take too long at the third size"
    assert (table.choices, model.choices) == ((1, 3), (1, "all"))
    assert model.card["hardware"] == table.card["hardware"]
    exact = [kernel for kernel in table.kernels if kernel.demand["exact"]]
    decisions = [model.decide(kernel).decision for kernel in exact]
    assert decisions == [1] * (len(exact) // 2) + ["all"] * (len(exact) // 2)


def test_calibrate_can_still_choose_among_counts(calibrate):
    _, model = calibrate(amdahl, "--kernels=2", "--sizes=512,32K", "--method=threads")
    assert model.choices == (1, 3)


@pytest.mark.parametrize(("power", "winner"), [(1, 1), (-1, "all")])
def test_one_choice_may_always_win(calibrate, power, winner):
    table, model = calibrate(lambda _, count: count**power, "--kernels=2", "--sizes=512")
    assert model.decide(table.kernels[1]).decision == winner
    assert model.decide(table.kernels[1], demand=10**9).decision == "all"


def test_a_count_of_one_is_timed_as_the_serial_copy(tmp_path):
    sample = calibration.calibration_kernels()[1]
    calibration._clang("-c", calibration.DRIVER, "-o", tmp_path / "driver.o")
    program = calibration._build(tmp_path / "driver.o", 512, sample)[2]
    [record] = read_records(program.with_suffix(".o"))
    assert (record.function, record.decision, record.applied) == ("serial_kernel", 1, True)


def test_kernels_that_need_the_maths_library_run(tmp_path):
    samples = [s for s in calibration.calibration_kernels() if s.program == "cholesky_f32"]
    table = GrowingTable(tmp_path / "t.csv", [1, 2])
    assert calibration.calibrate(samples, [512], [1, 2], table, repeats=2) == {}
    assert len(table.rows) == 1


def test_sizes_that_the_kernels_cannot_take_are_refused(tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main(["calibrate", "-o", str(tmp_path / "m"), "--sizes=8"])
