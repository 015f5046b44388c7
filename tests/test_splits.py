"""One contract over all validation schemes."""

import numpy as np
import pandas as pd
import pytest
from generated import LOGISTIC, RIDGE, codes, nested, plan_of, select, table
from hypothesis import given
from hypothesis import strategies as st

from fitgraph import InputError
from fitgraph.core.arrays import stable_order
from fitgraph.fitting.schedule import schedule
from fitgraph.scoring.metrics import METRICS

SCHEMES = {
    "kfold": {},
    "three folds": {"folds": 3},
    "repeated": {"repeats": 2},
    "holdout": {"validation": "holdout", "nested": True},
    "shuffle": {"validation": "shuffle", "repeats": 3},
    "loo": {"validation": "loo"},
    "groups": {"group": "g"},
    "groups, loo": {"group": "g", "validation": "loo"},
    "groups, shuffle": {"group": "g", "validation": "shuffle"},
    "time": {"time": "t"},
    "time, gap": {"time": "t", "gap": "3d"},
    "time, holdout": {"time": "t", "validation": "holdout", "nested": True},
    "groups and time": {"group": "g", "time": "t", "gap": "2d"},
    "own folds": {"fold_column": "f"},
}


def panel(task="regression", rows=200, seed=0, groups=25):
    random = np.random.default_rng(seed + 50)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 90, rows), unit="D")
    return table(task, rows, seed=seed).assign(g=random.integers(0, groups, rows), t=days, f=np.arange(rows) % 4)


def settings_for(scheme):
    used = SCHEMES[scheme].values()
    return SCHEMES[scheme] | {"drop": [name for name in "gtf" if name not in used]}


@pytest.mark.parametrize("scheme", SCHEMES)
@given(st.integers(0, 10**6), st.sampled_from(["regression", "binary", "multiclass"]), st.integers(15, 60))
def test_no_row_group_or_later_date_is_on_both_sides(scheme, seed, task, groups):
    frame, settings = panel(task, 150, seed, groups), settings_for(scheme)
    plan = plan_of(frame, seed=seed, **settings)
    pairs = [(plan.development, plan.test)]
    for study in plan.studies:
        for split in study.splits:
            assert set(split.train) | set(split.scored) <= set(study.rows) <= set(plan.development)
            pairs.append((split.train, split.scored))
        if study.outer:
            assert set(study.outer.scored) <= set(plan.development)
            pairs.append((study.rows, study.outer.scored))
    groups, times = frame["g"].to_numpy(), frame["t"].to_numpy()
    for train, scored in pairs:
        assert len(train) and len(scored) and not np.isin(scored, train).any()
        if "group" in settings:
            assert not np.isin(groups[scored], groups[train]).any()
        if "time" in settings:
            assert times[train].max() + pd.Timedelta(settings.get("gap", "0d").upper()) < times[scored].min()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_predictions_give_back_the_reported_scores(scheme):
    result = select(panel(rows=120), families=RIDGE, **settings_for(scheme))
    record, rows = result.to_dict(), result.predictions
    assert not rows.duplicated(["row", "repeat"]).any()
    assert rows["row"].nunique() == sum(record["rows"].values())
    for part, key in (("development", "nested"), ("test", "test")):
        errors = rows[rows["part"] == part].eval("actual - prediction").dropna()
        assert record[key]["estimate"] == pytest.approx(np.sqrt((errors**2).mean()))
        assert record[key]["low"] < record[key]["estimate"] < record[key]["high"]


def noise(seed, rows, task="binary"):
    return panel(task, rows, seed).assign(y=table(task, rows, seed=seed + 777)["y"])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_noise_is_at_chance_under_every_scheme(scheme):
    search = {"families": {"knn": {"neighbors": [1, 3, 5, 9]}}, "metric": "balanced_accuracy", "test_size": 0}
    rows, seeds = (50, 8) if scheme == "loo" else (240, 8)
    scores = [nested(select(noise(seed, rows), **search, **settings_for(scheme))) for seed in range(seeds)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.07 if "loo" in scheme or "and" in scheme else 0.04)


@pytest.mark.parametrize("metric", METRICS)
def test_noise_is_at_chance_under_every_metric(metric):
    task = "binary" if METRICS[metric].classification else "regression"
    costs = {"false_positive": 1, "false_negative": 2} if metric == "cost" else None
    search = {"families": ["tree"], "trials": 2, "metric": metric, "costs": costs, "test_size": 0}
    tables = [noise(seed, 400, task) for seed in range(6)]
    tables = [one.assign(y=np.exp(one["y"] / 2)) for one in tables] if METRICS[metric].needs_target else tables
    records = [select(one, **search, drop=list("gtf")).to_dict() for one in tables]
    gains = [(r["baseline"]["nested"] - r["nested"]["estimate"]) for r in records]
    # In a fold of 80 rows, a random order has an average precision 0.03 above the share of positives.
    chance = 0.03 if metric == "average_precision" else 0
    assert np.mean(gains) * (-1 if METRICS[metric].higher_is_better else 1) < chance + 0.02


@pytest.mark.defaults
def test_on_noise_the_inner_best_flatters_and_the_nested_estimate_does_not():
    search = {"families": ["tree", "knn", "logistic"], "trials": 3, "metric": "roc_auc", "test_size": 0}
    records = [select(noise(seed, 150), **search, drop=list("gtf")).to_dict() for seed in range(12)]
    assert np.mean([record["nested"]["estimate"] for record in records]) == pytest.approx(0.5, abs=0.035)
    assert np.mean([record["inner_best"] for record in records]) > 0.56


def test_fold_pairs_and_time_prefixes_are_shared():
    for settings, sets in (("kfold", 15), ("time", 6)):
        plan = plan_of(panel(), **settings_for(settings))
        splits = [split for study in plan.studies for split in [*study.splits, study.outer] if split]
        assert len({part.training_set for part in schedule(splits, 5, 0).values()}) == sets


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_splits_are_stratified(task):
    frame = table(task, 1000)
    plan, y = plan_of(frame), frame["y"].to_numpy()
    assert len(plan.test) == 200
    for rows in (plan.test, *(split.scored for split in plan.final.splits)):
        assert y[rows].mean() == pytest.approx(y.mean(), abs=0.02)  # a random split would be off by about 0.08


def test_own_labels_give_train_validation_and_test():
    frame = table(rows=100).assign(side=["train"] * 60 + ["val"] * 20 + ["test"] * 20)
    result = select(frame, families=RIDGE, split_column="side")
    assert result.to_dict()["nested"] is None
    assert list(result.predictions["prediction"].notna()) == [False] * 60 + [True] * 40


def test_own_folds_may_not_divide_a_group():
    with pytest.raises(InputError, match="divide a group"):
        plan_of(panel(), group="g", fold_column="f")


def test_time_refits_on_all_rows_and_shows_the_last_value():
    days = pd.date_range("2023-01-01", periods=300)
    frame = pd.DataFrame({"day": days.repeat(2), "shop": ["a", "b"] * 300})
    frame["y"] = np.arange(300).repeat(2) * 0.5 + (frame["shop"] == "b") * 100.25
    result = select(frame, time="day", gap="1w", families=RIDGE)
    record = result.to_dict()
    assert record["refit"] == "all"
    tested = select(frame, time="day", gap="1w", families=RIDGE, refit="development")
    assert not np.array_equal(result.model.predict(frame), tested.model.predict(frame))
    assert record["last_value"]["test"] == pytest.approx(8 * 0.5)
    assert codes(result)["rows_between"].startswith("14 ")


def test_dates_become_seasonal_and_weekly_inputs():
    days = pd.date_range("2020-01-01", periods=1200)
    wave = np.sin(2 * np.pi * days.day_of_year / 365.25) + np.cos(2 * np.pi * days.day_of_week / 7)
    result = select(pd.DataFrame({"day": days.strftime("%Y-%m-%d"), "y": wave}), time="day", families=RIDGE)
    assert nested(result) < 0.05


@pytest.mark.defaults
def test_a_store_by_week_panel_runs_with_default_settings():
    record = select("example:sales", "units", time="week", jobs=2).to_dict()
    assert record["columns"]["store"] == "category"
    assert record["nested"]["estimate"] < 0.6 * record["baseline"]["nested"]
    assert "repeated_identifier" not in str(record["findings"])


@pytest.mark.defaults
def test_120_groups_by_8000_columns_run_with_default_settings():
    random = np.random.default_rng(0)
    y = (np.arange(120) < 12).repeat(2)
    x = random.normal(size=(120, 8000)).repeat(2, axis=0) + 0.3 * random.normal(size=(240, 8000))
    x[:, :10] += 2 * y[:, None]
    record = select(pd.DataFrame(x).assign(y=y, g=np.arange(120).repeat(2)), group="g", jobs=2).to_dict()
    assert record["metrics"]["roc_auc"]["nested"]["low"] > 0.6


def test_repeats_do_not_narrow_the_interval():
    once, thrice = (select(table("binary"), families=LOGISTIC, repeats=n).to_dict()["nested"] for n in (1, 3))
    assert thrice["high"] - thrice["low"] > 0.8 * (once["high"] - once["low"])


def test_copies_do_not_cross_a_split_in_time():
    frame = pd.concat([table(rows=150)] * 2).assign(t=np.random.default_rng(0).permutation(300) + 0.5)
    plan, values = plan_of(frame, time="t", drop="t"), frame["x0"].to_numpy()
    for train, scored in [(plan.development, plan.test), *((split.train, split.scored) for split in plan.final.splits)]:
        assert not np.isin(values[scored], values[train]).any()


def test_the_gap_precedes_the_users_own_validation_rows():
    frame = table(rows=200).assign(t=np.arange(200) + 0.5, side=["train"] * 120 + ["val"] * 40 + ["test"] * 40)
    assert plan_of(frame, time="t", gap=10, split_column="side").final.splits[0].train.max() == 109


def test_the_baseline_does_not_fall_below_chance_when_a_class_is_taken_out():
    frame = table(rows=100).assign(g=np.arange(100) % 10, y=np.arange(100) % 2)
    result = select(frame, families=["knn"], group="g", fold_column="g", test_size=0, metric="accuracy")
    assert result.to_dict()["baseline"]["nested"] == 0.5 and not result.to_dict()["beats_baseline"]


@pytest.mark.defaults
def test_auc_on_a_few_positives_shows_no_false_signal():
    frames = (table(rows=120, seed=seed).assign(y=np.arange(120) < 8) for seed in range(40))
    results = [select(frame, metric="roc_auc", families={"logistic": {"degree": 1, "lambda": 1}}) for frame in frames]
    intervals = [result.to_dict()["nested"] for result in results]
    assert np.mean([interval["low"] <= 0.5 <= interval["high"] for interval in intervals]) >= 0.85
    assert np.mean([result.to_dict()["beats_baseline"] for result in results]) <= 0.125
    with pytest.raises(InputError, match="use log_loss"):
        plan_of(table().assign(y=np.arange(240) < 1), metric="roc_auc")


@given(st.lists(st.integers(-3, 3), max_size=200))
def test_the_quick_stable_order_is_numpys(keys):
    keys = np.array(keys) / 2
    np.testing.assert_array_equal(stable_order(keys), np.argsort(keys, kind="stable"))
