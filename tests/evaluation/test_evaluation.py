from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import matthews_corrcoef

from pydevmap.errors import PydevmapError, PydevmapWarning
from pydevmap.evaluation import scores
from pydevmap.evaluation.loop import Outcome, cross_validate
from pydevmap.evaluation.splits import Fold, make_folds, strictest_split
from pydevmap.methods.estimator import Estimator


class Guesser(Estimator):
    fits = 0
    fails_after = None

    def __init__(self, seed=0, bias=0.5):
        self.seed = seed
        self.bias = bias

    def fit(self, table, y=None):
        if Guesser.fits == Guesser.fails_after:
            raise KeyboardInterrupt
        Guesser.fits += 1
        return super().fit(table)

    def predict_proba(self, table):
        assert table.costs.size == 0
        first = np.random.default_rng(self.seed).random(len(table)) * 2 * self.bias
        return np.column_stack([first, 1 - first])


@pytest.mark.parametrize(
    ("split", "field", "count"),
    [
        ("row", None, 10),
        ("kernel", "source_ids", 10),
        ("program", "programs", 10),
        ("suite", "suites", 2),
    ],
)
def test_folds_test_each_row_once_and_keep_groups_apart(lawful, split, field, count):
    folds = make_folds(lawful, split)
    groups = getattr(lawful, field) if field else np.arange(len(lawful))
    assert len(folds) == count
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(lawful)))
    for fold in folds:
        assert len(fold.train) + len(fold.test) == len(lawful)
        assert not set(groups[fold.train]) & set(groups[fold.test])


def test_row_folds_are_stratified_and_differ_by_repeat_and_seed(lawful):
    folds = make_folds(lawful, "row", repeats=2)
    assert {count for f in folds for count in np.bincount(lawful.labels[f.test])} == {7, 8}
    assert folds[0].test.tolist() == make_folds(lawful, "row")[0].test.tolist()
    assert folds[0].test.tolist() != folds[10].test.tolist()
    assert folds[0].test.tolist() != make_folds(lawful, "row", seed=1)[0].test.tolist()


def test_training_on_eight_folds_leaves_one_whole_fold_unused(lawful):
    folds = make_folds(lawful, "row", training_folds=8)
    tests = [set(fold.test) for fold in folds]
    for fold in folds:
        assert set(range(len(lawful))) - set(fold.train) - set(fold.test) in tests


def test_benchmark_folds_take_one_program_a_suite_and_are_balanced(lawful):
    costs = lawful.costs.copy()
    costs[lawful.programs == "p0"] = [1, 2]
    table = replace(lawful, costs=costs)
    folds = make_folds(table, "benchmark-fold", repeats=5)
    for fold in folds:
        test = table.take(fold.test)
        assert len(set(test.programs)) == len(set(test.suites)) == 2
        assert "p0" not in test.programs, "with p0, a fold is 75/25"
        assert not set(test.programs) & set(table.programs[fold.train])
    assert len({tuple(fold.test) for fold in folds}) > 10


@pytest.mark.parametrize(
    ("change", "split", "cause"),
    [
        (lambda t: t.take(t.labels == 1), "row", "one class only: gpu"),
        (lambda t: t.take(range(6)), "row", "at least 10 rows .* has 6"),
        (lambda t: t.take(range(36)), "program", "at least 10 programs .* has 3"),
        (lambda t: replace(t, names_programs=False), "program", "needs a `program` column"),
        (lambda t: t.take(t.suites == "s0"), "suite", "at least 2 suites"),
        (lambda t: t.take(range(48)), "benchmark-fold", "10-20% of the rows"),
    ],
)
def test_an_impossible_split_says_what_it_needs(lawful, change, split, cause):
    with pytest.raises(PydevmapError, match=cause):
        make_folds(change(lawful), split)


def test_the_default_split_is_the_strictest_possible(lawful):
    splits = [strictest_split(lawful.take(range(rows))) for rows in (120, 60, 54)]
    assert splits == ["program", "kernel", "row"]


def _with_copies(table, copies):
    """Give kernel k{a} the canonical form of k{b}, for each a: b, as if copied with a new name."""
    forms = {kernel.name: kernel.hash for kernel in table.kernels}
    forms |= {f"k{copy}": forms[f"k{original}"] for copy, original in copies.items()}
    return replace(table, kernels=[replace(k, hash=forms[k.name]) for k in table.kernels])


@pytest.mark.parametrize("split", ["program", "kernel", "suite"])
def test_no_fold_trains_on_a_twin_of_a_kernel_that_it_tests(lawful, split):
    table = _with_copies(lawful, {2: 0, 7: 0, 23: 12})
    plain = make_folds(table, split, repeats=2, keep_twins=True)
    dropped = 0
    for fold, whole in zip(make_folds(table, split, repeats=2), plain, strict=True):
        tested = {table.kernels[row].hash for row in fold.test}
        assert list(fold.train) == [r for r in whole.train if table.kernels[r].hash not in tested]
        assert list(fold.test) == list(whole.test)
        dropped += len(whole.train) - len(fold.train)
    assert dropped


def test_programs_that_share_all_their_code_are_not_taken_for_unseen(lawful):
    table = _with_copies(lawful, dict.fromkeys(range(24), 0))
    assert strictest_split(table) == "row"
    with pytest.warns(PydevmapWarning, match="say nothing of unseen code"):
        assert all(len(fold.train) for fold in make_folds(table, "program"))


def test_scores_of_a_worked_example(lawful):
    table = replace(lawful.take(range(4)), costs=np.array([[1, 2], [4, 1], [1, 1.04], [8, 1]]))
    outcome = Outcome(
        Fold(0, 0, np.arange(0), np.arange(4), 0),
        choices=np.array([0, 1, 1, 0]),
        confidence=np.array([0.95, 0.85, 0.65, 0.55]),
        abstained=np.array([False, False, False, True]),
        fallback=1,
    )
    result = scores.score(table, [outcome])
    expected = {
        "accuracy": 0.5,
        "mcc": 0,
        "of_oracle": (1.04 * 8) ** -0.25,
        "speedup": (2 / 8) ** 0.25,
        "wasted": (0.04 + 7) / 4,
        "worst_slowdown": 8,
        "coverage": 0.75,
        "covered_accuracy": 2 / 3,
        "calibration_error": (0.05 + 0.15 + 0.65 + 0.55) / 4,
    }
    assert {name: result[name]["mean"] for name in expected} == pytest.approx(expected)
    assert [result["within"][limit]["mean"] for limit in ("0.02", "0.05")] == [0.5, 0.75]
    assert [result["accuracy_by_coverage"][share]["mean"] for share in ("0.5", "1")] == [1, 0.5]
    assert result["with_fallback"]["worst_slowdown"]["mean"] == 1.04
    assert result["best_single"]["of_oracle"]["mean"] == pytest.approx((2 * 1.04) ** -0.25)


def test_statistics_agree_with_scikit_learn_and_scipy():
    random = np.random.default_rng(0)
    labels = random.integers(4, size=200)
    choices = np.where(random.random(200) < 0.6, labels, random.integers(3, size=200))
    assert scores.matthews_correlation(labels, choices) == pytest.approx(
        matthews_corrcoef(labels, choices)
    )
    assert scores.matthews_correlation(labels, choices * 0) == 0
    values = random.random(10)
    summary = scores.summarise(values)
    high = stats.t.interval(0.95, 9, values.mean(), stats.sem(values))[1]
    assert summary["mean"] + summary["ci95"] == pytest.approx(high)


def test_the_fallback_comes_from_the_training_rows_alone(lawful):
    costs = np.where((lawful.suites == "s0")[:, None], [1.0, 2.0], [2.0, 1.0])
    table = replace(lawful, costs=costs)
    outcomes = cross_validate(Guesser(), table, make_folds(table, "suite"))
    assert scores.score(table, outcomes)["best_single"]["accuracy"]["mean"] == 0


def test_an_interrupted_run_resumes_with_the_same_answers(lawful, tmp_path, monkeypatch):
    folds = make_folds(lawful, "kernel")

    def run(estimator, table=lawful, **options):
        monkeypatch.setattr(Guesser, "fits", 0)
        outcomes = cross_validate(estimator, table, folds, **options)
        return scores.score(table, outcomes), Guesser.fits

    expected, _ = run(Guesser())
    monkeypatch.setattr(Guesser, "fails_after", 4)
    with pytest.raises(KeyboardInterrupt):
        run(Guesser(), keep_in=tmp_path)
    monkeypatch.setattr(Guesser, "fails_after", None)
    next(tmp_path.iterdir()).write_text("{")
    assert run(Guesser(), keep_in=tmp_path) == (expected, 7)
    assert run(Guesser(), keep_in=tmp_path) == (expected, 0)
    assert run(Guesser(bias=0.4), keep_in=tmp_path)[1] == 10
    assert run(Guesser(), replace(lawful, costs=lawful.costs + 1), keep_in=tmp_path)[1] == 10
