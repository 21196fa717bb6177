"""`calibrate` measures a profile that builds can read, and checks one against this machine."""

import json

import pytest

pytest.importorskip("pyopencl")

from pydevmap import load, load_model
from pydevmap.cli.main import main
from pydevmap.measure.opencl import profile, profile_check, profile_sides


class Ideal(profile_sides.Side):
    """A GPU whose launches take just what its figures say."""

    title, units, warp, cache_bytes, copies = "ideal", 10, 32, 1 << 20, True

    def seconds(self, launch, with_copies=False):
        items, trips = launch.width * launch.height, launch.n
        running = {
            "stream": 8 * items / 200e9,
            "lines": trips * max(30e-9, 32 * items / 500e9),
            "steps": trips * profile.STEP_OPERATIONS * 3e-9,
            "floats": trips * items * 128 / 4000e9,
            "doubles": trips * items * 64 / 125e9,
        }
        copying = 2 * 20e-6 + 8 * launch.elements / 12e9
        return 9e-6 + running.get(launch.kernel, 0) + with_copies * copying


def test_the_probes_recover_a_known_machine():
    figures = {"units": 10, "warp": 32, "launch_us": 9, "buffer_us": 20, "copy_gb_s": 12}
    figures |= {"memory_gb_s": 200, "cache_gb_s": 500, "cache_mib": 1, "float_gflops": 4000}
    figures |= {"double_gflops": 125, "step_ns": 3, "line_ns": 30}
    assert profile.measure_side(Ideal()) == pytest.approx(figures, rel=0.02)


def test_the_probes_do_the_work_that_they_are_credited_with():
    read = {kernel.name: kernel.features for kernel in load(profile_sides.SOURCE, ["-xcl"])}
    assert read["steps"]["work"] // 128 == profile.STEP_OPERATIONS
    assert (
        read["floats"]["work_float"] // 128 == 128 and read["doubles"]["work_double"] // 128 == 64
    )


def test_calibrate_writes_a_profile_and_check_rejects_a_false_one(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("KMP_BLOCKTIME", "1")
    monkeypatch.setattr(profile, "_LONG_ENOUGH_SECONDS", 1e-4)
    monkeypatch.setattr(profile, "_STREAMED_BYTES", 4 << 20)
    monkeypatch.setattr(profile_sides, "_MOST_RUNS", 3)
    monkeypatch.setattr(profile_check, "_SIDES", (32,))
    path, device = tmp_path / "mine.json", next(iter(profile_sides.find_devices()))
    assert main(["calibrate", "--gpu", device, "-o", str(path)]) == 0
    model = load_model(path)
    assert model.is_profile and model.card["scores"]["launches"] == len(profile_check.KERNELS)

    # The host is said to take a second to start, and really takes no time.
    false = json.loads(path.read_text())
    false["cpu"]["launch_us"] = 1e6
    path.write_text(json.dumps(false))
    monkeypatch.setattr(profile_sides.Host, "seconds", lambda *_, **__: 1e-9)
    capsys.readouterr()
    assert main(["calibrate", "--json", "--gpu", device, "--check", str(path)]) == 1
    result = json.loads(capsys.readouterr().out)
    assert (result["fits"], result["right"]) == (False, 0)
    assert main(["calibrate", "--gpu", "absent", "--check", str(path)]) == 1
    assert "no OpenCL device is named absent" in capsys.readouterr().err
