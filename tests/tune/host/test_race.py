import math
import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from pydevmap.measure.outputs import STDOUT, CheckedCommand, Comparison, Outcome
from pydevmap.toolchain.processes import Ending
from pydevmap.tune.host.final_race import FinalRace
from pydevmap.tune.host.race import Race, paired_speedup


@pytest.mark.parametrize("rounds", [7, 20])
def test_the_interval_holds_the_true_ratio_95_times_in_100(rounds):
    before, after = np.exp(np.random.default_rng(0).standard_t(3, (2, 2000, rounds)) / 10)
    found = [paired_speedup(1.3 * slow, fast) for slow, fast in zip(before, after, strict=True)]
    assert 0.935 < np.mean([each.low <= 1.3 <= each.high for each in found]) < 0.98
    assert np.median([each.value for each in found]) == pytest.approx(1.3, rel=0.01)


def test_a_race_drops_the_slow_and_the_faulty_and_outlasts_drift():
    noise, runs = np.random.default_rng(0), []

    def variant(name, seconds):
        def run():
            runs.append(name)
            drift = 1 + len(runs) / 100
            return seconds and [seconds * drift * math.exp(noise.normal(0, 0.03))]

        return run

    times = {"near": 1.1, "best": 1, "slow": 3, "faulty": None}
    race = Race({name: variant(name, seconds) for name, seconds in times.items()})
    race.run()
    assert race.running == ["best"]
    assert runs.count("faulty") == 1 < runs.count("slow") < runs.count("near")


def fault(plain, text, status=0, **comparison):
    def outcome(text, status=0):
        return Outcome(Ending(status, 1, f"exited with status {status}"), {STDOUT: text.encode()})

    command = CheckedCommand([], Comparison(**comparison))
    for each in plain:
        command.learn(outcome(each))
    return command.fault(outcome(text, status))


def test_outputs_are_compared_line_by_line():
    assert fault(["a\nb\n"], "a\nb\n") is None
    assert "line 2 of the output is 'c', not 'b'" in fault(["a\nb\n"], "a\nc\n")
    assert "is nothing, not 'b'" in fault(["a\nb\n"], "a\n")
    assert "status 4" in fault(["a\n"], "a\n", status=4)
    assert fault(["a\ntook 1\n"], "a\ntook 2\n", ignored=[re.compile("^took")]) is None
    assert fault(["a\n1\n", "a\n2\n"], "a\n3\n") is None
    assert fault(["a\n1\n", "a\n2\n"], "b\n3\n")


def test_a_tolerance_covers_rounding_and_not_counts():
    assert "--tolerance" in fault(["sum 1.0000001\n"], "sum 1.0000002\n")
    assert fault(["sum 1.0000001, 1e-3\n"], "sum 1.0000002, 0.001\n", tolerance=1e-6) is None
    assert fault(["sum 1.0000001\n"], "sum 1.00001\n", tolerance=1e-6)
    assert fault(["10000000 hits\n"], "10000001 hits\n", tolerance=1e-6)


def final(gains, noise):
    """Made-up runs, each with the pins' speed-up over a rival that is twice as fast as plain."""
    random, installed = np.random.default_rng(2), []

    def baseline(gain):
        def run(variables):
            seconds = (
                2 if variables["PYDEVMAP"] == "off" else 1 / gain if installed[-1] == "tuned" else 1
            )
            return seconds * math.exp(random.normal(0, noise)), None

        return SimpleNamespace(name=f"the run that gains {gain}", checked_run=run)

    tuned, rival = (
        SimpleNamespace(install=partial(installed.append, n)) for n in ("tuned", "rival")
    )
    made = FinalRace([baseline(gain) for gain in gains], tuned, rival, [1], 7)
    made.run()
    return made


def test_pins_are_kept_only_for_a_sure_gain_that_slows_no_run():
    assert final([1.2, 1], 0.02).objection is None
    assert "no sure gain" in final([0.995], 0.02).objection
    assert "for the run that gains 0.9" in final([3, 0.9], 0.02).objection


def test_noise_matters_only_where_it_hides_the_answer():
    assert "too noisy to time" in final([1], 0.8).noise
    assert final([10], 0.8).noise is final([1], 0.02).noise is None
