"""Whole runs with default settings and only the target named, judged on rows that they never saw."""

import numpy as np
import ordinary
import pandas as pd
import pytest
from generated import codes, nested, plan_of, rows_of
from sklearn.datasets import make_blobs
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error

import fitgraph
from benchmarks.limits import many_classes
from fitgraph import InputError
from fitgraph.search.budget import Budget, StudySearch
from fitgraph.search.session import open_session

pytestmark = pytest.mark.defaults


def run(frame, target="y", **settings):
    return fitgraph.select(frame, target, **{"jobs": 1, "diagnose": False, **settings})


def rmse(result, rows, target="y"):
    return root_mean_squared_error(rows[target], result.model.predict(rows))


def holds(result, truth):
    return result.to_dict()["nested"]["low"] <= truth <= result.to_dict()["nested"]["high"]


NO_SIGNAL = {
    "patient_id": lambda: ordinary.visits(60, 8, 0, "patient_id", alike=0.8)[0],
    "usubjid": lambda: ordinary.visits(90, 4, 1, "usubjid", "01-{}", alike=0.5)[0],
    "age and height": lambda: ordinary.visits(60, 8, 2, vitals=True)[0],
    "age and height, more patients": lambda: ordinary.visits(120, 4, 3, vitals=True, alike=0.5)[0],
    "rounded to four places": lambda: ordinary.rounded_twice(250, 5, 4, 4)[0],
    "rounded to two places": lambda: ordinary.rounded_twice(150, 12, 5, 2)[0],
    "runs of 50": lambda: ordinary.in_runs(400, 50, 6, "ref", 9),
    "runs of 20": lambda: ordinary.in_runs(300, 20, 7, "Beleg", 200),
}


@pytest.mark.parametrize("name", NO_SIGNAL)
def test_noise_is_at_chance(name):
    record = run(NO_SIGNAL[name]()).to_dict()
    assert record["metrics"]["roc_auc"]["nested"]["low"] < 0.5 and not record["beats_baseline"]


@pytest.mark.parametrize("form", [(600, 0, "cancellation_reason", 0.85), (400, 1, "grund", 0.6, "keiner")], ids=str)
def test_churn_is_estimated_for_customers_who_have_not_left_yet(form):
    result, new = run(ordinary.churn(*form)), ordinary.churn(20_000, 9, *form[2:]).assign(**{form[2]: None})
    assert holds(result, log_loss(new["y"], result.model.predict_proba(new)))


@pytest.mark.parametrize(("rows", "rate"), [(600, 0.0), (400, -0.5)])
def test_claims_add_up(rows, rate):
    result, new = run(ordinary.claims(rows, rows, rate)), ordinary.claims(20_000, 1, rate)
    predicted = result.model.predict(new)
    assert predicted.sum() == pytest.approx(new["y"].sum(), rel=0.15) and predicted.min() >= 0


@pytest.mark.parametrize(("rows", "spread"), [(250, 0.35), (600, 0.2)])
def test_prices_are_nearly_as_good_as_ridge_on_the_logarithm(rows, spread):
    new, ratios, held = ordinary.prices(20_000, 9, spread), [], []
    for seed in range(3):
        result, inputs = run(frame := ordinary.prices(rows, seed, spread)), new.columns[:-1]
        trained = frame.iloc[rows_of(result, "development")]
        peer = np.exp(RidgeCV().fit(trained[inputs], np.log(trained["y"])).predict(new[inputs]))
        ratios.append(rmse(result, new) / root_mean_squared_error(new["y"], peer))
        held.append(holds(result, rmse(result, new)))
        assert result.model.predict(new).min() > 0
    # A 95% interval misses now and then. Its rate is measured in benchmarks/defaults.py.
    assert np.mean(ratios) < 1.1 and sum(held) >= 2


@pytest.mark.parametrize(("rows", "seed"), [(200, 0), (120, 1)])
def test_skewed_inputs_give_no_wild_value(rows, seed):
    frame, new = ordinary.skewed_inputs(rows, seed), ordinary.skewed_inputs(20_000, 9)
    result = run(frame)
    assert np.abs(result.model.predict(new)).max() < 2 * frame["y"].abs().max()
    assert rmse(result, new) < 1.3 * result.to_dict()["nested"]["high"]


@pytest.mark.parametrize(("rows", "seed"), [(2000, seed) for seed in range(14)] + [(700, 20)])
def test_no_house_in_california_is_priced_wildly(datasets, rows, seed):
    houses = pd.read_csv(datasets / "tables/california_housing.csv.gz").rename(columns={"median_house_value": "y"})
    frame = houses.sample(rows, random_state=seed)
    result, new = run(frame, families=["ridge"]), houses.drop(frame.index)
    assert 0 <= result.model.predict(new).min() < result.model.predict(new).max() < 1.5e6
    assert rmse(result, new) < 1.15 * nested(result)


@pytest.mark.parametrize(("days", "seed"), [(600, 0), (300, 1)])
@pytest.mark.parametrize("shape", ["growth", "line", "walk"])
def test_the_interval_holds_over_the_stated_horizon(shape, days, seed):
    frame = ordinary.series(2 * days, seed, shape)
    result = run(frame[:days], diagnose=True, **({"time": "day"} if seed else {}))
    record = result.to_dict()
    assert holds(result, rmse(result, frame[days:][: round(record["horizon"]["folds"] / 86_400)]))
    assert "\nHorizon     Each model was scored for up to " in repr(result)
    assert (record["diagnosis"]["verdict"] == "no_signal") == (shape == "walk")
    if shape == "walk":
        assert "beat the naive forecast" in record["diagnosis"]["evidence"]


@pytest.mark.parametrize(("days", "step"), [(730, 1.5), (300, 3.0)])
def test_sales_whose_level_wanders_are_estimated_for_later_dates(days, step):
    held = []
    for seed in range(days, days + 3):
        frame = ordinary.wandering_sales(days + days // 8, seed, step=step)
        result = run(frame[:days])
        held.append(holds(result, rmse(result, frame[days:])))
        assert rmse(result, frame[days:]) < result.to_dict()["nested"]["high"]
    assert sum(held) >= 2  # the next period may happen to be a calm one


def test_bike_sharing_is_estimated_for_later_dates(datasets):
    frame = pd.read_csv(datasets / "tables/bike_sharing_hourly.csv.gz")
    result = run(frame.query("dteday < '2012-07-01'"), "cnt", families=["boosting"], trials=2)
    assert holds(result, rmse(result, frame.query("'2012-07-01' <= dteday < '2012-09-01'"), "cnt"))


def test_bike_demand_a_day_ahead_is_held_against_the_same_hour_last_week(datasets):
    frame = pd.read_csv(datasets / "tables/bike_sharing_hourly.csv.gz")
    result = run(frame, "cnt", time="dteday", gap="1d", metric="mae", families=["tree"], trials=1)
    record, counts = result.to_dict(), frame.set_index([pd.to_datetime(frame["dteday"]), "hr"])["cnt"]
    tested = counts.iloc[rows_of(result, "test")]
    week_before = counts.reindex([(day - pd.Timedelta(weeks=1), hour) for day, hour in tested.index]).to_numpy()
    assert "week" in record["baseline_is"]
    assert record["baseline"]["test"] == pytest.approx((tested - week_before).abs().mean(), rel=0.03)


@pytest.mark.parametrize(("rows", "columns", "seed"), [(600, 60, 0), (800, 25, 1)])
def test_both_columns_of_a_product_are_important(rows, columns, seed):
    frame = ordinary.noise(2 * rows, columns, seed)
    frame["y"] = 3 * frame["m17"] * frame["m22"] + frame["m0"] + 0.3 * ordinary.noise(2 * rows, 1, 99)["m0"]
    importance = run(frame, diagnose=True).to_dict()["diagnosis"]["importance"]
    assert set(list(importance)[:2]) == {"m17", "m22"}


def test_a_forest_is_not_ranked_by_one_poor_setting(datasets):
    path = datasets / "tables/telco_churn.csv.gz"
    board = {row["family"]: row for row in run(path, "Churn").to_dict()["leaderboard"]}
    assert board["forest"]["nested"] < 0.45


def test_nearly_perfect_classes_are_a_good_fit():
    x, y = make_blobs(600, 10, centers=5, cluster_std=3, random_state=1)
    record = run(pd.DataFrame(x).assign(y=y), diagnose=True).to_dict()
    assert record["nested"]["estimate"] < 0.05 and record["diagnosis"]["verdict"] == "good_fit"


def test_a_search_that_the_clock_cut_short_says_so():
    x, y = make_blobs(4000, 20, centers=100, cluster_std=5, random_state=0)
    result = run(pd.DataFrame(x).assign(y=y), diagnose=True, time_limit=0.01)
    diagnosis = result.to_dict()["diagnosis"]
    assert diagnosis["verdict"] == "cut_short" and diagnosis["advice"][0]["code"] == "more_time"
    skipped = " ".join(one["message"] for one in result.to_dict()["findings"] if one["code"] == "skipped")
    assert "learning curves" in skipped and "raise time_limit" in codes(result)["family_left_out"]


def test_a_machine_for_each_pair_of_400_classes_is_left_out_or_refused():
    frame = many_classes()
    with open_session(plan := plan_of(frame, time_limit=36_000)) as session:
        search = StudySearch(plan, session.validators[-1], Budget.of(plan, 6400, 15, 2), None)
    assert search.left_out == ["svm"]
    with pytest.raises(InputError, match="coefficients of svm"):
        plan_of(frame, families=["svm"])
