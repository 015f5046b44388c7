"""Budgets, rules, column choice, augmentation, and the user's own estimators."""

import numpy as np
import pandas as pd
import pytest
from generated import RIDGE, codes, messy, nested, plan_of, select, table
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, TargetEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from fitgraph import InputError, ModelSelector
from fitgraph.flows.flags import given_settings, parse
from fitgraph.search import session, trial
from fitgraph.settings.definition import make_settings


@pytest.mark.defaults
def test_studies_start_alike_and_go_on_by_their_own_scores():
    def tried(frame):
        trials = select(frame, families=["boosting"], trials=9).trials.drop_duplicates(["study", "trial"])
        settings = trials.set_index(["trial", "study"]).drop(columns=["rounds", "train", "validation", "error"])
        return settings.agg(tuple, axis=1).unstack()

    signal, noise = tried(table(rows=100, noise=0)), tried(table(rows=100, noise=50))
    assert (pd.concat([signal, noise], axis=1).nunique(axis=1)[:6] == 1).all() and not signal[6:].equals(noise[6:])
    assert (signal.nunique() == 9).all()


def test_a_time_limit_cuts_even_the_first_path_short():
    result = select(table(noise=0.01), families=["boosting"], time_limit=1e-3)
    assert result.trials["rounds"].max() == 30 and np.isfinite(nested(result))


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_time_limit_that_has_passed_still_gives_every_study_one_model(jobs):
    result = select(table(), time_limit=1e-3, diagnose=True, jobs=jobs)
    assert "time_limit" in codes(result) and np.isfinite(nested(result))
    assert any("before any trial of 'boosting'" in finding.message for finding in result.findings)
    assert result.trials.groupby("study", sort=False)["trial"].nunique().tolist() == [1] * 6


def test_under_a_time_limit_the_quickest_model_comes_before_more_promising_ones():
    families = {"boosting": {"rounds": [100]}, "tree": {"min_leaf": 5}}
    assert set(select(table(rows=1000), families=families, time_limit=1e-3).trials["family"]) == {"tree"}


def test_one_se_takes_the_simplest_model_within_a_standard_error():
    frame, families = table(rows=200, noise=1.5), {"ridge": {"degree": [1, 2, 3]}}
    best, simple = (select(frame, families=families, rule=rule, metric="mse") for rule in ("best", "one_se"))
    losses = (
        select(frame, families=families, metric="mse", nested=False)
        .predictions.query("part != 'test'")
        .eval("(actual - prediction) ** 2")
    )
    within = best.trials.query("study == 'final'").loc[lambda t: t["validation"] <= losses.mean() + losses.sem()]
    expected = within.sort_values(["degree", "lambda"], ascending=[True, False]).iloc[0]
    assert (
        simple.to_dict()["selected"]["params"]
        == expected[["degree", "lambda"]].to_dict()
        != best.to_dict()["selected"]["params"]
    )


@pytest.mark.parametrize("families", [{"ridge": {"degree": 1, "features": [1, 2, 5, 40]}}, {"lasso": {"degree": 1}}])
def test_the_columns_that_the_outer_folds_agree_on(families):
    record = select(table(rows=200, columns=40), families=families, rule="one_se").to_dict()
    assert [name for name, folds in record["columns_kept"].items() if folds == 5] == ["x0000", "x0001"]


def test_refit_all_changes_only_the_shipped_copy():
    frame = table()
    tested, refitted = (select(frame, families=RIDGE, refit=how) for how in ("development", "all"))
    assert tested.to_dict()["test"] == refitted.to_dict()["test"]
    np.testing.assert_allclose(refitted.model.predict(frame), clone(tested.model).fit(frame, frame["y"]).predict(frame))
    assert not np.allclose(refitted.model.predict(frame), tested.model.predict(frame))


def test_an_average_is_chosen_where_it_pays_and_ships_as_scored():
    frame = table(rows=1500, columns=12, noise=0.2)
    frame["y"] += 2 * (frame["x0002"] > 0.5) + frame.iloc[:, 3:11].sum(axis=1) * 0.4
    search = {"families": {"ridge": {"degree": 1}, "tree": {}}}
    averaged, single = (select(frame, **search, average=flag).to_dict() for flag in (True, False))
    assert averaged["selected"]["family"] == "average" and averaged["best_single"] == single["selected"]
    assert all(averaged[part]["estimate"] < single[part]["estimate"] for part in ("nested", "test"))


def test_a_sampled_search_still_estimates_and_ships_on_all_rows(monkeypatch):
    search = {"families": {"ridge": {"degree": 2, "lambda": 1}}}
    whole = select(table(rows=15_000), **search)
    monkeypatch.setattr(session, "SEARCH_ROWS", 3000)
    monkeypatch.setattr(session, "_SCORED_ROWS", 1000)
    sampled = select(table(rows=15_000), **search)
    assert "search_sampled" in codes(sampled)
    pd.testing.assert_frame_equal(sampled.predictions, whole.predictions)


def test_in_a_sampled_search_only_a_lagging_family_is_ranked_on_the_sample(monkeypatch):
    search = {"families": {"ridge": {"degree": 2, "lambda": 1}, "knn": {"neighbors": 5}}}
    whole = select(table(rows=6000), **search).leaderboard.set_index("family")["nested"]
    monkeypatch.setattr(session, "SEARCH_ROWS", 500)
    monkeypatch.setattr(session, "_SCORED_ROWS", 500)
    result = select(table(rows=6000), **search)
    sampled = result.leaderboard.set_index("family")["nested"]
    assert sampled["ridge"] == whole["ridge"] and sampled["knn"] > 1.05 * whole["knn"]
    assert "on the sample alone" in codes(result)["search_sampled"]


@pytest.mark.parametrize(("limit", "share"), [(None, "100%"), (600, "50%"), (150, "25%")])
def test_a_shorter_time_limit_searches_a_large_table_on_fewer_rows(monkeypatch, limit, share):
    for name, value in {"_SCORED_ROWS": 1000, "_TIMED_ROWS": 3000, "_ROWS_PER_SECOND": 10}.items():
        monkeypatch.setattr(session, name, value)
    result = select(table(rows=12_000), families={"ridge": {"degree": 2, "lambda": 1}}, test_size=0, time_limit=limit)
    assert f"trained on {share}" in codes(result)["search_sampled"]


def test_reading_a_path_in_steps_stops_at_the_same_point(monkeypatch):
    search = {"families": {"boosting": {"leaves": 4, "lambda": 1}, "mlp": {"width": 8, "layers": 1, "lambda": 1}}}
    at_once = select(table(noise=2), **search)
    monkeypatch.setattr(trial, "_SLOW_ROWS", 0)
    pd.testing.assert_frame_equal(select(table(noise=2), **search).trials, at_once.trials)


def test_augmentation_sees_training_rows_only():
    frame, seen = table().assign(fold=np.arange(240) % 5), []

    def mirrored(x, y):
        seen.append(set(x["x0"]))
        return pd.concat([x, -x]), pd.concat([y, y])

    result = select(frame, families=RIDGE, fold_column="fold", augment={"function": mirrored})
    test_values = set(frame["x0"][result.predictions["part"] == "test"])
    assert len(seen) == 16 and not any(values & test_values for values in seen)
    assert sorted(frame[frame["x0"].isin(values)]["fold"].nunique() for values in seen) == [3] * 10 + [4] * 5 + [5]
    np.testing.assert_allclose(result.model.predict(frame), result.model.predict(-frame))


def test_input_noise_is_searched_like_any_setting():
    result = select(
        table(rows=70, columns=30, noise=2), families={"ridge": {"degree": 1, "lambda": 0}}, augment={"noise": [0, 1]}
    )
    assert result.to_dict()["selected"]["params"]["noise"] == 1 and "ridge_noise" in result.figures


def test_the_users_own_pipeline_gets_named_columns():
    prepare = make_column_transformer((OneHotEncoder(), ["colour"]), (SimpleImputer(), ["x0", "x1"]))
    pipeline, frame = make_pipeline(prepare, Ridge()), messy()
    result = select(
        frame, families={"mine": {"estimator": pipeline, "ridge__alpha": {"low": 0.1, "high": 1000}}}, test_size=0
    )
    expected = clone(pipeline).set_params(**result.to_dict()["selected"]["params"]).fit(frame, frame["y"])
    np.testing.assert_allclose(result.model.predict(frame), expected.predict(frame))
    assert "mine_ridge__alpha" in result.figures


class Witness(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.seen_, self.guess_ = X.dtypes, np.mean(y)
        return self

    def predict(self, X):
        assert X.dtypes.equals(self.seen_)
        return np.full(len(X), self.guess_)


def test_an_estimator_always_gets_named_columns_and_raw_ones_if_it_asks():
    def seen(**options):
        result = select(messy()[["x0", "colour", "y"]], families={"mine": {"estimator": Witness(), **options}})
        return result.model.members_[0].predictor.estimator.seen_

    prepared, raw = seen(), seen(raw_columns=True)
    assert prepared.index[0] == "x0" and sum("colour" in name for name in prepared.index) > 1
    assert all(kind.kind == "f" for kind in prepared)
    assert raw.index.tolist() == ["x0", "colour"] and raw["colour"].kind == "O"


def test_a_target_encoder_of_the_users_own_is_seeded():
    families = {"mine": {"estimator": make_pipeline(TargetEncoder(), Ridge())}}
    assert len({nested(select(messy()[["colour", "y"]], families=families)) for _ in range(2)}) == 1


def test_a_bare_estimator_gets_prepared_columns_and_probabilities():
    result = select(
        messy("multiclass"), families={"margin": {"estimator": LinearSVC(), "C": [0.01, 1]}}, drop=["day", "note"]
    )
    assert nested(result) < 0.9 * result.to_dict()["baseline"]["nested"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"famlies": ["ridge"]}, "Did you mean 'families'"),
        ({"families": ["rigde"]}, "Did you mean 'ridge'"),
        ({"families": {"ridge": {"alpha": 1}}}, "no parameter 'alpha'"),
        ({"families": {"ridge": {"degree": 1.5}}}, "whole number"),
        ({"families": {"ridge": {"lambda": {"low": 0, "high": 1}}}}, "logarithmic"),
        ({"families": {"ridge": {"degree": 6}}}, "will not fit in memory"),
        ({"families": {"m": {"estimator": "no.such.Thing"}}}, "Cannot import"),
        ({"families": {"m": {"estimator": KNeighborsRegressor()}}, "weight": "w"}, "sample_weight"),
        ({"weight": "x0001"}, "0 or more"),
        ({"metric": "f1"}, "does not suit"),
        ({"gap": "3d"}, "gap needs a time"),
        ({"time": "x0001", "gap": "3d"}, "time column's units"),
        ({"costs": {"over": 1}}, "over and under"),
        ({"positive": 1}, "two classes"),
        ({"test_size": 1.5}, "less than 1"),
    ],
)
def test_an_unknown_or_idle_setting_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        plan_of(table(rows=60, columns=200).assign(w=1), **settings)


def test_a_default_space_leaves_out_what_would_not_fit():
    assert set(select(table(rows=60, columns=200), families=["ridge"]).trials["degree"]) == {1}


def test_flags_beat_the_file_and_both_read_as_typed(tmp_path):
    (config := tmp_path / "c.yaml").write_text(
        "data: t.csv\ntarget: y\npositive: yes\nseed: 1\nfamilies: {logistic: {lambda: 1e-4}}"
    )
    settings = make_settings(given_settings(parse(["run", "--seed", "2", "--drop", "a, b", "--nested", "no"]), config))
    assert (settings.data, settings.positive, settings.seed) == (str(tmp_path / "t.csv"), "yes", 2)
    assert (settings.families, settings.drop, settings.nested) == ({"logistic": {"lambda": 1e-4}}, ["a", "b"], False)


@pytest.mark.parametrize(
    ("labels", "asked", "positive"),
    [("ab", None, "b"), ("ab", "a", "a"), ((1, 0), None, 1), (("Yes", "No"), True, "Yes")],
)
def test_the_positive_class(labels, asked, positive):
    frame = table().assign(y=[labels[0]] * 200 + [labels[1]] * 40)
    assert plan_of(frame, positive=asked).data.target.labels[1] == positive


QUICK = {"diagnose": False, "nested": False, "folds": 2, "jobs": 1}


@parametrize_with_checks(
    [
        ModelSelector(task="regression", families={"ridge": {"degree": 1}}, **QUICK),
        ModelSelector(task="classification", families={"logistic": {"degree": 1}}, **QUICK),
        ModelSelector(families=["tree"], trials=1, diagnose=False),
    ]
)
def test_model_selector_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_model_selector_in_cross_validation():
    frame = messy("binary")
    selector = ModelSelector(task="classification", families=["logistic"], trials=1, diagnose=False)
    assert cross_val_score(selector, frame.drop(columns="y"), frame["y"], cv=3, scoring="roc_auc").mean() > 0.8


@pytest.mark.parametrize("settings", [{"average": True}, {"rule": "one_se"}])
def test_of_many_tied_trials_the_simplest_is_chosen(settings):
    frame = table("binary").assign(x0=lambda frame: frame["x0"] + 20 * frame["y"])
    result = select(frame, families={"tree": {"min_leaf": [1, 2, 3, 4, 20]}}, diagnose=True, **settings)
    assert result.to_dict()["selected"]["params"]["min_leaf"] == 20
