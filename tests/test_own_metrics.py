"""The user's metric, folds and spaces."""

import numpy as np
import pandas as pd
import pytest
from generated import LOGISTIC, RIDGE, codes, linear, plan_of, select, table
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)

import fitgraph
from benchmarks.after import counts, prices
from fitgraph import InputError


def profit(y_true, y_pred):
    return np.mean((y_pred == "buys") * np.where(y_true == "buys", 9, -1))


def mean_rank_gap(y_true, y_proba):
    return metrics.roc_auc_score(y_true, y_proba)


def buyers(rows=400, seed=0):
    frame = table("regression", rows, seed=seed, noise=1)
    return frame.assign(y=np.where(frame["y"] > 1.5, "buys", "leaves"))


def on_test_rows(result):
    return result.predictions.query("part == 'test'")


@pytest.mark.parametrize(
    ("metric", "task", "peer"),
    [
        ("neg_median_absolute_error", "regression", metrics.median_absolute_error),
        ("explained_variance", "regression", metrics.explained_variance_score),
        ("neg_mean_absolute_error", "regression", metrics.mean_absolute_error),
        ("sklearn.metrics.max_error", "regression", metrics.max_error),
        (lambda y, p: np.mean(np.abs(y - p) ** 1.5), "regression", lambda y, p: np.mean(np.abs(y - p) ** 1.5)),
        (lambda model, X, y: -np.abs(model.predict(X) - y).mean(), "regression", metrics.mean_absolute_error),
        ("jaccard", "binary", metrics.jaccard_score),
        (metrics.make_scorer(metrics.fbeta_score, beta=2), "binary", lambda y, p: metrics.fbeta_score(y, p, beta=2)),
        ("f1_weighted", "multiclass", lambda y, p: metrics.f1_score(y, p, average="weighted")),
        (metrics.cohen_kappa_score, "multiclass", metrics.cohen_kappa_score),
    ],
)
@pytest.mark.defaults
def test_a_scorer_or_a_function_selects_and_scores_as_scikit_learn_does(metric, task, peer):
    result = select(table(task), metric=metric, families=linear(task))
    rows, record = on_test_rows(result), result.to_dict()
    assert result.test.low < result.test.estimate == pytest.approx(peer(rows["actual"], rows["prediction"]))
    assert result.test.estimate < result.test.high and record["beats_baseline"]
    assert (result.nested.estimate > record["baseline"]["nested"]) == record["metric_scale"]["higher_is_better"]


@pytest.mark.parametrize("metric", [mean_rank_gap, metrics.get_scorer("roc_auc"), metrics.roc_auc_score])
def test_a_metric_that_asks_for_probabilities_gets_those_of_the_positive_class(metric):
    result = select(buyers(), metric=metric, families=LOGISTIC)
    rows = on_test_rows(result)
    expected = metrics.roc_auc_score(rows["actual"] == "buys", rows["probability_buys"])
    assert 0.7 < result.test.estimate == pytest.approx(expected) and "probabilities" in codes(result)["metric_inferred"]


@pytest.mark.defaults
def test_a_profit_sees_the_users_labels_and_gets_its_best_threshold(tmp_path):
    result, new = select(buyers(800), metric=profit, families=LOGISTIC, diagnose=True), buyers(5000, 1)
    at_even_odds = np.where(result.model.predict_proba(new)[:, 0] > 0.5, "buys", "leaves")
    earned = profit(new["y"], result.model.predict(new))
    assert result.nested.low < earned < result.nested.high and earned > 1.3 * profit(new["y"], at_even_odds)
    assert fitgraph.evaluate(result.model, new).estimate == pytest.approx(earned)
    assert "profit, higher is better" in repr(fitgraph.load(result.save(tmp_path)))


def test_resampling_units_gives_the_interval_that_the_known_influence_does():
    random, shop = np.random.default_rng(0), np.arange(1200) // 12
    frame = table(rows=1200).assign(shop=shop, w=random.uniform(1, 3, 1200))
    frame["y"] += random.normal(size=100)[shop]
    roles = {"families": {"ridge": {"degree": 1, "lambda": 1}}, "group": "shop", "weight": "w"}
    own = select(frame, metric=metrics.mean_absolute_error, **roles).to_dict()["metrics"]
    resampled, known = (own[name]["nested"] for name in ("mean_absolute_error", "mae"))
    assert resampled["estimate"] == pytest.approx(known["estimate"])
    assert resampled["high"] - resampled["low"] == pytest.approx(known["high"] - known["low"], rel=0.2)


def test_a_quantiles_loss_moves_the_predictions_to_that_quantile():
    scorer = metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False)
    model, new = select(table(rows=600), metric=scorer, families=RIDGE).model, table(rows=3000, seed=1)
    assert np.mean(model.predict(new) > new["y"]) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("metric", ["jaccard", mean_rank_gap])
def test_on_noise_an_own_metric_finds_no_signal(metric):
    frame = table("binary", 400).assign(y=np.random.default_rng(1).integers(0, 2, 400))
    record = select(frame, metric=metric, families=["tree"], trials=1).to_dict()
    assert not record["beats_baseline"] and record["nested"]["estimate"] < record["baseline"]["nested"] + 0.06


@pytest.mark.parametrize("family", ["ridge", "boosting"])
@pytest.mark.parametrize(
    ("metric", "kind", "peer"),
    [
        ("mape", prices, metrics.mean_absolute_percentage_error),
        ("rmsle", counts, metrics.root_mean_squared_log_error),
        ("poisson", counts, lambda y, p: metrics.mean_poisson_deviance(y, np.maximum(p, 1e-3))),
    ],
)
@pytest.mark.defaults
def test_a_model_that_is_fitted_for_a_relative_metric_does_better_by_it(metric, kind, peer, family):
    frame, new = kind(np.random.default_rng(0), 600), kind(np.random.default_rng(1), 5000)
    search = {"families": {family: {"link": "identity"}}, "trials": 1, "task": "regression"}
    usual = select(frame, **search).model
    own = select(frame, metric=metric, **search | {"families": [family], "trials": 2})
    assert peer(new["y"], own.model.predict(new)) < peer(new["y"], usual.predict(new))
    rows = on_test_rows(own)
    assert own.test.estimate == pytest.approx(peer(rows["actual"], rows["prediction"]))


def test_boosting_for_the_poisson_deviance_ships_what_was_scored():
    frame = counts(np.random.default_rng(0), 300)
    result = select(frame, metric="poisson", families={"boosting": {"rounds": 30}}, trials=1, test_size=0)
    assert result.model.members_[0].predictor.poisson
    assert result.model.predict(frame).mean() == pytest.approx(frame["y"].mean(), rel=0.1)
    np.testing.assert_allclose(clone(result.model).fit(frame, frame["y"]).predict(frame), result.model.predict(frame))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "rmes"}, "Did you mean 'rmse'"),
        ({"metric": "mape"}, "needs a target above 0"),
        ({"metric": "jaccard"}, "cannot score this regression task"),
        ({"metric": lambda y, p: np.abs(y - p).sum()}, "grows with the number of rows"),
        ({"metric": lambda y, p: np.mean(p - y)}, "above or below all poor ones"),
        ({"metric": lambda y, p: np.abs(y - p).mean(), "weight": "w"}, "sample_weight"),
        ({"top": 0.1}, "top is for two classes"),
        ({"top": 0.1, "threshold": 0.2}, "drop one"),
        ({"cv": 3}, "set folds"),
        ({"cv": KFold(), "folds": 3}, "would do nothing"),
        ({"cv": GroupKFold()}, "set group"),
        ({"cv": LeaveOneOut()}, "past the limit"),
        ({"cv": KFold(shuffle=True), "group": "shop"}, "divide a group"),
        ({"cv": KFold(), "time": "shop"}, "later than those it scores"),
        ({"families": {"ridge": {"lambda": stats.expon(scale=3)}}}, "SciPy's expon"),
        ({"slices": "y"}, "cannot name the target"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(settings, message):
    with pytest.raises(InputError, match=message):
        plan_of(table().assign(w=2.0, shop=np.arange(240) // 6), **settings)


@pytest.mark.parametrize("cv", [KFold(4, shuffle=True, random_state=1), KFold(3), "sklearn.model_selection:KFold(6)"])
def test_the_users_folds_give_scikit_learns_predictions(cv):
    frame, least_squares = table(), {"own": {"estimator": LinearRegression()}}
    result = select(frame, cv=cv, families=least_squares, test_size=0)
    expected = cross_val_predict(
        LinearRegression(), frame.drop(columns="y"), frame["y"], cv=6 if type(cv) is str else cv
    )
    np.testing.assert_allclose(result.predictions["prediction"], expected)
    again = select(frame, cv=result._record.settings["cv"], families=least_squares, test_size=0)
    assert again.nested == result.nested


@pytest.mark.parametrize(
    ("cv", "roles"),
    [
        (ShuffleSplit(5, train_size=0.5, test_size=0.2), {}),
        (RepeatedKFold(n_splits=4, n_repeats=2), {}),
        (StratifiedKFold(shuffle=True), {}),
        (GroupKFold(4), {"group": "shop"}),
        (TimeSeriesSplit(4), {}),
        (TimeSeriesSplit(4), {"time": "shop", "gap": 1}),
    ],
)
@pytest.mark.defaults
def test_no_study_reads_a_row_outside_its_own_training_rows(cv, roles):
    frame = table("binary").assign(shop=np.random.default_rng(0).permutation(240) // 7)
    plan, again = (plan_of(frame if roles else frame.drop(columns="shop"), cv=cv, **roles) for _ in range(2))
    assert len(plan.outer) == cv.get_n_splits() and np.array_equal(plan.outer[0].rows, again.outer[0].rows)
    order = frame["shop"].to_numpy() - 1 if roles else np.arange(240)
    for study in plan.outer:
        for split in study.splits:
            assert set(split.train) | set(split.scored) <= set(study.outer.train) - set(plan.test)
            if isinstance(cv, TimeSeriesSplit):
                assert (
                    order[split.train].max() + roles.get("gap", 0) < order[split.scored].min() < order[plan.test].min()
                )
    record = select(frame, cv=cv, families=LOGISTIC, diagnose=True, **roles).to_dict()
    assert record["metrics"]["roc_auc"]["nested"]["low"] > 0.5


def test_scipys_distributions_and_logarithmic_ranges_are_searched_as_they_say():
    space = {"alpha": stats.loguniform(1e-3, 100), "tol": stats.uniform(0.1, 0.2), "max_iter": stats.randint(5, 8)}
    tried = select(table(), families={"own": {"estimator": Ridge(), **space}}, trials=12, nested=False).trials
    assert tried["alpha"].min() < 0.1 < 5 < tried["alpha"].max() <= 100 and set(tried["max_iter"]) <= {5, 6, 7}
    assert tried["tol"].between(0.1, 0.3001).all()
    ranged = {"own": {"estimator": Ridge(), "alpha": {"low": 0.001, "high": 100, "log": True}}}
    assert pd.Series(select(table(), families=ranged, trials=8, nested=False).trials["alpha"]).median() < 5


@pytest.mark.parametrize(
    ("labels", "metric", "peer"),
    [
        ((1, 2), metrics.f1_score, "f1"),
        ((1, 0), metrics.make_scorer(metrics.fbeta_score, beta=1), "f1"),
        ((1, 0), metrics.make_scorer(metrics.f1_score, pos_label=0), "f1"),
        (
            (1, 0),
            metrics.make_scorer(metrics.average_precision_score, response_method="predict_proba", pos_label=0),
            "average_precision",
        ),
    ],
)
def test_an_own_metric_is_for_the_positive_class_however_that_is_numbered(labels, metric, peer):
    frame = buyers().assign(y=lambda frame: np.where(frame["y"] == "buys", labels[1], labels[0]))
    result = select(frame, metric=metric, positive=labels[1], families={"logistic": {"degree": 1, "lambda": 1}})
    assert result.test.estimate == pytest.approx(result.to_dict()["metrics"][peer]["test"]["estimate"])


def test_a_named_scorer_sees_the_labels_of_many_classes_and_a_maximum_is_called_one():
    frame = table("multiclass").assign(y=lambda frame: np.array([0, 5, 20])[frame["y"]])
    result = select(frame, metric="neg_mean_squared_log_error", task="multiclass", families=LOGISTIC)
    rows = on_test_rows(result)
    assert result.test.estimate == pytest.approx(metrics.mean_squared_log_error(rows["actual"], rows["prediction"]))
    for metric, is_extreme in (("neg_max_error", True), ("neg_median_absolute_error", False)):
        assert ("too narrow" in codes(plan_of(table(), metric=metric))["metric_inferred"]) == is_extreme
