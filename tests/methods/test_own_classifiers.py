"""Users' scikit-learn classifiers: exported, the C++ core gives what scikit-learn gives."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import ensemble, linear_model
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from pydevmap.errors import PydevmapError, UsageError
from pydevmap.methods.adapters.classifier import Classifier
from pydevmap.methods.baselines import SizeTree
from pydevmap.methods.guard import Guard
from pydevmap.methods.inputs import Inputs

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::UserWarning", "ignore::RuntimeWarning"
)

TREE = DecisionTreeClassifier(max_depth=6)
LOGISTIC = linear_model.LogisticRegression(max_iter=30)
CLASSIFIERS = {
    "tree": TREE,
    "random forest": ensemble.RandomForestClassifier(5),
    "extra trees": ensemble.ExtraTreesClassifier(5),
    "gradient boosting": ensemble.GradientBoostingClassifier(n_estimators=5),
    "histogram boosting": ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3),
    "adaboost": ensemble.AdaBoostClassifier(TREE, n_estimators=5),
    "bagging": ensemble.BaggingClassifier(n_estimators=5, max_features=0.6, max_samples=0.2),
    "logistic": LOGISTIC,
    "discriminant": LinearDiscriminantAnalysis(),
    "ridge": linear_model.RidgeClassifier(),
    "linear svm": LinearSVC(fit_intercept=False),
    "perceptron": linear_model.Perceptron(),
    "mlp": MLPClassifier((12, 6), max_iter=15),
    "mlp, identity": MLPClassifier((5, 4), "identity", max_iter=15),
    "mlp, tanh": MLPClassifier((20,), "tanh", max_iter=15),
    "mlp, logistic": MLPClassifier((6,), "logistic", max_iter=15),
    "search": GridSearchCV(TREE, {"max_depth": [1, 3]}, cv=2),
}
STEPS = {
    "none": "passthrough",
    "standard": pre.StandardScaler(),
    "standard, uncentred": pre.StandardScaler(with_mean=False),
    "min-max": pre.MinMaxScaler((-1, 2), clip=True),
    "max-abs": pre.MaxAbsScaler(),
    "robust": pre.RobustScaler(),
    "power": make_pipeline(pre.StandardScaler(), pre.PowerTransformer()),
    "box-cox": make_column_transformer((pre.PowerTransformer("box-cox"), ["transfer", "mem"])),
    **{norm: pre.Normalizer(norm) for norm in ("l1", "l2", "max")},
    "log1p": pre.FunctionTransformer(np.log1p),
    "sqrt": pre.FunctionTransformer(np.sqrt),
    "polynomial": make_pipeline(SelectKBest(k=3), pre.PolynomialFeatures(2), pre.MaxAbsScaler()),
    "pca": make_pipeline(VarianceThreshold(), PCA(4, whiten=True)),
    "union": make_union(TruncatedSVD(2), SimpleImputer()),
    "columns": make_column_transformer(
        (pre.StandardScaler(), ["wgsize", "comp"]), ("drop", ["mem"]), remainder="passthrough"
    ),
}


@pytest.fixture(scope="module", params=[("cpu", "gpu"), (1, 2, 4, 8)], ids=["devices", "threads"])
def halves(request, make_table):
    """Of thread counts, the second never wins in training."""
    table = make_table(request.param)
    trains = (np.arange(len(table)) % 3 > 0) & ((table.labels != 1) | (table.kind == "device"))
    return table[trains], table[~trains]


def seeded(pipeline):
    names = [name for name in pipeline.get_params() if name.endswith("random_state")]
    return clone(pipeline).set_params(**dict.fromkeys(names, 1))


def assert_export_is_faithful(exported, pipeline, train, test, tolerance=1e-4):
    pipeline = seeded(pipeline)
    got = exported(Classifier(pipeline).fit(train), test)
    # The truth is scikit-learn's own answer, with no adapter between.
    plain = make_pipeline(Inputs(), pipeline).fit(train, train.labels)
    if hasattr(plain, "predict_proba"):
        truth = plain.predict_proba(test)
    else:
        scores = plain.decision_function(test)
        truth = softmax(np.c_[0 * scores, scores] if scores.ndim == 1 else scores, axis=1)
    assert np.abs(got[:, plain.classes_] - truth).max() < tolerance
    clear = np.diff(np.sort(truth)[:, -2:]).ravel() > 2 * tolerance
    assert clear.any() and np.array_equal(got.argmax(axis=1)[clear], plain.predict(test)[clear])


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_is_exported(exported, halves, name):
    assert_export_is_faithful(
        exported, make_pipeline(STEPS["standard"], CLASSIFIERS[name]), *halves
    )


@pytest.mark.parametrize("last", [TREE, LOGISTIC], ids=["tree", "logistic"])
@pytest.mark.parametrize("name", STEPS)
def test_a_step_is_exported(exported, make_table, name, last):
    pipeline = make_pipeline(STEPS[name], last)
    assert_export_is_faithful(exported, pipeline, make_table(), make_table(seed=1))


@pytest.mark.parametrize(
    "last",
    [ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=5), SVC(kernel="linear")],
)
def test_a_classifier_for_two_choices_is_exported(exported, make_table, last):
    assert_export_is_faithful(exported, make_pipeline(last), make_table(), make_table(seed=1))


@pytest.mark.parametrize(
    "step, name",
    [
        ("none", "random forest"),
        ("min-max", "gradient boosting"),
        ("robust", "extra trees"),
        ("power", "logistic"),
        ("standard", "mlp"),
        ("standard", "mlp, tanh"),
    ],
)
def test_exports_are_faithful_on_devmap(exported, devmap, step, name):
    pipeline = make_pipeline(STEPS[step], CLASSIFIERS[name])
    assert_export_is_faithful(exported, pipeline, devmap[::2], devmap[1::2], 1e-3)


def test_histogram_boosting_splits_values_on_a_threshold_as_a_build_does(exported, devmap):
    pipeline = make_pipeline(
        STEPS["standard"], ensemble.HistGradientBoostingClassifier(max_iter=20)
    )
    fitted = Classifier(pipeline).fit(devmap[::2])
    assert np.abs(exported(fitted, devmap) - fitted.predict_proba(devmap)).max() < 1e-5


def test_a_guarded_pipeline_with_its_own_inputs_gives_a_rule(saved, make_table):
    table = make_table()
    pipeline = make_pipeline(Inputs(["log2(transfer * comp)"]), LOGISTIC)
    fitted = Guard(Classifier(pipeline)).fit(table)
    model = saved(fitted)
    assert len(model.inputs) == 1 and fitted.score(table) > 0.9
    for row, expected in list(enumerate(fitted.decide(table)))[::8]:
        rule = model.decide(table.kernels[row])
        assert rule.rule and rule.at(**table.sizes_at(row))[0] == table.choices[expected.choice]


def test_a_table_with_demand_gives_a_model_that_reads_only_that_size(saved, make_table):
    table = make_table((1, "all"))
    table = replace(table, sizes={**table.sizes, "demand": 3 * table.sizes["iterations"]})
    model = saved(Guard(Classifier(LOGISTIC)).fit(table))
    answers = [model.decide(table.kernels[0], demand=size).decision for size in (2**11, 2**29)]
    assert model.sizes == ("demand",) and answers == [1, "all"]


def test_a_search_over_one_of_our_methods_is_exported(exported, make_table):
    table = make_table()
    fitted = Classifier(GridSearchCV(SizeTree(), {"preprocess": [True, False]}, cv=2)).fit(table)
    assert np.array_equal(exported(fitted, table).argmax(axis=1), table.labels)


@pytest.mark.parametrize(
    "steps, culprit",
    [
        ([KNeighborsClassifier()], "KNeighborsClassifier"),
        ([GaussianNB()], "GaussianNB"),
        ([VarianceThreshold(), NearestCentroid()], "NearestCentroid"),
        ([SVC()], "SVC"),
        ([ensemble.BaggingClassifier(LOGISTIC, 2)], "BaggingClassifier"),
        ([pre.QuantileTransformer(n_quantiles=9), TREE], "QuantileTransformer"),
        ([pre.FunctionTransformer(lambda x: x + 1), TREE], "FunctionTransformer"),
        ([MLPClassifier((8, 8), "tanh", solver="lbfgs")], "tanh in a later layer"),
    ],
)
def test_what_cannot_be_exported_is_scored_and_then_refused(saved, make_table, steps, culprit):
    table = make_table()
    fitted = Classifier(make_pipeline(pre.StandardScaler(), *steps)).fit(table)
    assert fitted.score(table) > 0.65
    with pytest.raises(UsageError, match=f"{culprit} can be evaluated, .* A build can run"):
        saved(fitted)


def test_a_subclass_that_predicts_otherwise_is_not_saved(saved, make_table):
    class Contrary(DecisionTreeClassifier):
        def predict_proba(self, rows):
            return 1 - super().predict_proba(rows)

    with pytest.raises(PydevmapError, match="the model file cannot hold"):
        saved(Guard(Classifier(Contrary())).fit(make_table()))


def test_a_fold_with_one_winner_gets_that_choice(exported, make_table):
    table = make_table()
    fitted = Classifier(LOGISTIC).fit(table[table.labels == 1])
    assert fitted.predict(table).all() and exported(fitted, table)[:, 1].all()


def test_the_seed_fills_in_a_missing_random_state(make_table):
    table, forest = make_table(), ensemble.ExtraTreesClassifier(2, max_depth=2)
    first, again, other = (Classifier(forest, s).fit(table).predict_proba(table) for s in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_mistakes_name_their_remedy(saved, make_table):
    table = make_table()
    with pytest.raises(TypeError, match=r"start the pipeline with .*Inputs"):
        clone(TREE).fit(table, table.labels)
    with pytest.raises(UsageError, match="inside a Classifier"):
        saved(make_pipeline(Inputs(), clone(TREE)).fit(table, table.labels))
    with pytest.raises(UsageError, match="'comp \\+' is not a formula"):
        Inputs(["comp +"]).fit(table)
    with pytest.raises(PydevmapError, match="lacks the feature `cmop`"):
        Inputs(["cmop"]).fit_transform(table)
