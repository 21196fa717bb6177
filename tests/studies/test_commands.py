import csv

import numpy as np
import pytest

from pydevmap import align


def test_similarity_reports_each_kernel_once(cli_json, own_csv, own_table, tmp_path):
    outputs = "-o", tmp_path / "matrix.csv", "--plot", tmp_path / "suites.svg"
    result = cli_json("similarity", own_csv, "--max-tokens", 12, *outputs)
    streams = [kernel.tokens[:12] for kernel in own_table.kernels[::2]]
    matrix = np.array([[align.similarity(a, b) for b in streams] for a in streams])
    assert result["kernels"] == [f"all.cl:k{number}#0" for number in range(24)]
    assert result["matrix"] == matrix.tolist()
    assert result["self_similarity"] == pytest.approx(matrix[np.triu_indices(24, 1)].mean())
    assert result["suites"]["b"] == pytest.approx(
        {
            "kernels": 12,
            "self_similarity": matrix[12:, 12:][np.triu_indices(12, 1)].mean(),
            "cross_similarity": matrix[12:, :12].mean(),
        }
    )
    with (tmp_path / "matrix.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header[1:] == result["kernels"]
    assert [[*map(float, row[1:])] for row in rows] == result["matrix"]
    assert "<svg" in (tmp_path / "suites.svg").read_text()


def test_similarity_of_one_kernel_without_costs(cli, cli_json, own_csv, tmp_path):
    table = tmp_path / "one.csv"
    table.write_text(f"file,kernel\n{own_csv.parent / 'all.cl'},k0\n")
    assert cli_json("similarity", table)["self_similarity"] is None
    assert cli("similarity", table).stdout.splitlines()[-1].split() == ["all", "kernels", "1"]


def test_similarity_aligns_a_pair(cli, cli_json, own_csv, own_table):
    result = cli_json("similarity", own_csv, "--pair", "k0", "all.cl:k1#0")
    a, b = own_table.kernels[0].tokens, own_table.kernels[2].tokens
    left, _, right = zip(*result["alignment"], strict=True)
    assert ([*filter(None, left)], [*filter(None, right)]) == (a, b)
    assert result["score"] == align.score(a, b)
    missing = cli("similarity", own_csv, "--pair", "k0", "k99", status=1)
    assert "no kernel is named 'k99'" in missing.stderr


def test_reproduce_gives_the_same_with_any_jobs(cli_json, own_csv, tmp_path):
    options = "--repeats", 0, "--headline-repeats", 1, "--peer-repeats", 0
    one, two = (
        cli_json(
            "reproduce", "device-mapping", own_csv, "-o", tmp_path / jobs, "-j", jobs, *options
        )
        for jobs in "12"
    )
    assert one == two
    assert one["own"]["experiments"]["siamese-d"]["accuracy"]["mean"] > 0.85


def test_reproduce_says_what_it_needs(cli, own_csv, tmp_path):
    def failure(*arguments, status=1):
        return cli("reproduce", "device-mapping", *arguments, status=status, cwd=tmp_path).stderr

    assert "pydevmap data fetch devmap" in failure("-o", "out")
    (tmp_path / "taken").touch()
    assert "not a folder" in failure(own_csv, "-o", "taken")
    assert "-o/--output" in failure(own_csv, status=2)
    (tmp_path / "bare.csv").write_text("file,transfer,wgsize\nall.cl,1,1\n")
    assert "needs a cost column" in failure("bare.csv", "-o", "out")


def test_the_energy_study_needs_a_thread_table(cli, own_csv, tmp_path):
    result = cli("reproduce", "pulp-energy", own_csv, "-o", tmp_path, status=1)
    assert "needs a table of thread counts" in result.stderr
