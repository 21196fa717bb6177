"""`tune --simulate`, and the rows that `label` gives each region."""

import csv
import json
from itertools import product

import numpy as np
import pytest

from pydevmap.tune.cluster.search import Goal, Search

# A tiny region and a large one, both of run-time size.
TWO_REGIONS = """
  for (int round = 0; round < 3; round++) {
#pragma omp parallel for
    for (int i = 0; i < few; i++) a[i] += round;
#pragma omp parallel for
    for (int i = 0; i < many; i++) a[i] = a[i] * a[i] / 3 + i;
  }
"""
SIZES = "int few = 4, many = N;"


def test_pins_give_the_energy_that_tune_reports(cli_json, kernel_file, tmp_path):
    source, pins, plot = kernel_file(TWO_REGIONS, SIZES), tmp_path / "p.json", tmp_path / "p.svg"
    inputs = ["--input=BYTES=32", "--input=BYTES=8192", "--builds=4", "--plot", plot]
    result = cli_json("tune", "--simulate", source, "-o", pins, *inputs)

    for each in result["inputs"]:
        plain = cli_json("simulate", source, *each["flags"])
        pinned = cli_json(
            "simulate", source, *each["flags"], "-fdevmap=apply", f"-fdevmap-decisions={pins}"
        )
        assert plain["calls"][0]["energy_fj"] == each["default"]["energy_fj"]
        assert pinned["calls"][0]["energy_fj"] == each["tuned"]["energy_fj"]
        assert pinned["stdout"].split()[-1] == plain["stdout"].split()[-1]
        assert each["tuned"]["energy_fj"] < each["default"]["energy_fj"]
    tiny, large = result["regions"]
    assert (tiny["id"], tiny["calls"]) == ("mine.c:kernel#0", 6)
    assert tiny["pin"]["rule"] == [{"max_iterations": 4, "decision": 1}, {"decision": "all"}]
    assert [step["decision"] for step in large["pin"]["rule"]] == [1, "all"]
    whole = sum(each["default"]["energy_fj"] for each in result["inputs"])
    assert tiny["energy_fj"][-1] + large["energy_fj"][-1] == pytest.approx(whole, rel=0.05)
    assert "Time on each core" in plot.read_text()


def test_a_deadline_is_met_or_refused(cli, cli_json, kernel_file, tmp_path):
    source, pins = kernel_file(TWO_REGIONS, SIZES), tmp_path / "p.json"
    command = ["tune", "--simulate", source, "-DBYTES=256", "-o", pins, "--builds=5"]
    assert "no teams meet the deadline" in cli(*command, "--deadline=99", status=1).stderr
    assert not pins.exists()
    [free] = cli_json(*command)["inputs"]
    deadline = free["tuned"]["cycles"] - 1
    [bound] = cli_json(*command, f"--deadline={deadline}")["inputs"]
    assert bound["tuned"]["cycles"] <= deadline


def test_a_region_that_depends_on_its_team_keeps_it(cli_json, source, tmp_path):
    # A false declaration hides the dependence from the compiler, so only the run can show it.
    other = source("#include <omp.h>\nint team(void) { return omp_get_num_threads(); }", "b.c")
    main = source(
        "int team(void), putchar(int), a[4];\nint main(void) {\n#pragma omp parallel for\n"
        "for (int i = 0; i < 4; i++) a[i] = team();\nputchar('0' + a[0]); }"
    )
    pins = tmp_path / "p.json"
    command = ["tune", "--simulate", main, other, "-o", pins]
    [region] = cli_json(*command)["regions"]
    assert "it calls team" in region["obstacle"]
    [region] = cli_json(*command, "-fdevmap-harmless=team")["regions"]
    assert "changes the result" in region["obstacle"]
    assert json.loads(pins.read_text())["decisions"][0]["decision"] == "all"


@pytest.mark.parametrize("goal", [Goal(), Goal("edp"), Goal(deadline=900)])
def test_the_search_matches_an_exhaustive_one(goal):
    teams = np.arange(1, 9)
    cycles = np.array([work / teams + 40 * (teams > 1) for work in (90, 700, 2500)])
    energies = cycles * (12 + 8 * teams) + 400 * teams
    parts = np.stack([energies, cycles, cycles], axis=-1)[:, :, None]

    def costs(plan):
        changes = sum(a != b for a, b in zip(plan, (8, *plan), strict=False) if a > 1)
        return parts[range(3), np.array(plan) - 1].sum(axis=0) + changes * np.array([300, 9, 9])

    default = costs((8, 8, 8))
    best = min(goal.score(costs(plan), default) for plan in product(teams, repeat=3))
    assert goal.score(costs(Search(goal, parts, costs).run(40)), default) == pytest.approx(best)


def test_label_gives_a_row_for_each_region_and_size(cli, cli_json, kernel_file, tmp_path):
    table = tmp_path / "t.csv"
    cli("label", kernel_file(TWO_REGIONS, SIZES), "--bytes=32,8192", "--jobs=1", "-o", table)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [(row["kernel"][-2:], row["iterations"], row["calls"]) for row in rows] == [
        ("#0", "4", "3"),
        ("#1", "8", "3"),
        ("#0", "4", "3"),
        ("#1", "2048", "3"),
    ]
    _, large = cli_json("pin", table)["decisions"]
    assert [step["decision"] for step in large["rule"]] == [1, "all"]


def test_label_fills_in_the_sizes_of_a_lone_region(cli, kernel_file, tmp_path):
    nest = "for (int i = 0; i < 4; i++) for (int k = 0; k < n; k++) a[i] += k ^ a[i];"
    source = kernel_file(f"#pragma omp parallel for\n{nest}", "int n = N;")
    cli("label", source, "--bytes=256,2560", "--jobs=1", "-o", tmp_path / "t.csv")
    small, large = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert small["iterations"] == large["iterations"] == "4"
    assert int(large["demand"]) == pytest.approx(10 * int(small["demand"]), rel=0.1)
