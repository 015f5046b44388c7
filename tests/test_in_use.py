"""The model in use: decisions, ranges, slices and drivers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from generated import LOGISTIC, RIDGE, SIDES, messy, select, table, with_sides
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.base import clone
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression

import fitgraph
from benchmarks import after
from fitgraph import InputError
from fitgraph.model.bins import Bins
from fitgraph.scoring.intervals import share_with_interval
from fitgraph.scoring.measured import Truth

LINE = {"ridge": {"degree": 1, "lambda": 1e-9}}


def draw(kind, rows, seed=0):
    return kind(np.random.default_rng(seed), rows)


@pytest.mark.defaults
def test_the_top_share_is_chosen_in_the_folds_and_ships(tmp_path):
    frame, new = draw(after.two_classes, 2000), draw(after.two_classes, 10_000, 1)
    result = select(frame, top=0.1, families=LOGISTIC)
    decisions, rows = result.to_dict()["decisions"], result.predictions.query("part == 'test'")
    flagged = result.model.predict(new)
    assert flagged.mean() == pytest.approx(0.1, abs=0.015)
    assert (flagged == (result.model.predict_proba(new)[:, 1] > decisions["threshold"])).all()
    precision = metrics.precision_score(rows["actual"], rows["prediction"])
    assert decisions["test"]["precision"]["estimate"] == pytest.approx(precision)
    assert decisions["test"]["lift"]["estimate"] == pytest.approx(precision / rows["actual"].mean())
    assert decisions["nested"]["recall"]["low"] < metrics.recall_score(new["y"], flagged)
    assert len({choice["threshold"] for choice in result.to_dict()["outer_choices"]}) == 5

    loaded, rows = fitgraph.load(result.save(tmp_path)), result.predictions.query("part == 'development'")
    curve = loaded.figures.chart("roc").table
    area = -np.trapezoid(curve["recall"], curve["false_positive_rate"])
    assert area == pytest.approx(metrics.roc_auc_score(rows["actual"], rows["probability_1"]), abs=0.002)
    assert loaded.figures.chart("gains").details["working"]["flagged"] == pytest.approx(rows["prediction"].mean())
    assert "its own cut-off" in (tmp_path / "figures/confusion_matrix.svg").read_text(encoding="utf-8")


def test_a_fixed_threshold_is_used_whatever_the_metric():
    result = select(draw(after.two_classes, 600), threshold=0.2, metric="f1", families=LOGISTIC)
    assert (result.predictions["prediction"] == (result.predictions["probability_1"] > 0.2)).all()


@pytest.mark.defaults
def test_on_noise_the_top_tenth_has_no_lift():
    frames = [draw(after.coin_flips, 1000, seed) for seed in range(6)]
    records = [select(one, top=0.1, metric="precision", families=["tree"], trials=1).to_dict() for one in frames]
    assert np.mean([one["decisions"]["nested"]["lift"]["estimate"] for one in records]) == pytest.approx(1, abs=0.2)
    assert records[0]["baseline"]["nested"] == pytest.approx(frames[0]["y"].mean(), abs=0.02)
    assert sum(one["beats_baseline"] for one in records) <= 1


def test_a_precision_that_rests_on_few_flags_has_a_wide_interval():
    scores = select(draw(after.two_classes, 1000), threshold=0.6, families=LOGISTIC).to_dict()["decisions"]["test"]
    assert 0 < scores["flagged"]["estimate"] < 0.04 and scores["precision"]["high"] - scores["precision"]["low"] > 0.3


@pytest.mark.parametrize("kind", [after.prices, after.counts, after.grouped, after.uneven])
@pytest.mark.defaults
def test_ranges_hold_nine_new_rows_in_ten_at_every_size(kind):
    overall, *thirds = np.mean([after.ranges_hold(kind, 1200, "linear", seed) for seed in range(4)], axis=0)
    assert 0.88 < overall < 0.93 and min(thirds) > 0.85


def test_a_ranges_width_follows_the_row():
    def widths(kind, column):
        rows = draw(kind, 2, 1).assign(a=0.0, b=0.0, c=0.0).assign(**{column: [-1.5, 1.5]}).set_axis(["x", "z"])
        ranges = after.run(kind, draw(kind, 1500), "linear").model.predict_interval(rows)
        return (ranges["high"] - ranges["low"])[["x", "z"]].tolist()

    for narrow, wide in (widths(after.prices, "a"), widths(after.uneven, "c")):
        assert wide > 3 * narrow > 0


def test_the_reported_coverage_is_that_of_the_shipped_ranges_and_test_rows_do_not_shape_them():
    frame = with_sides(table(rows=600))
    result, tested = select(frame, families=RIDGE, **SIDES), frame.query("side == 'test'")
    ranges = pickle.loads(pickle.dumps(result.model)).predict_interval(tested)
    assert result.to_dict()["ranges"]["test"]["estimate"] == pytest.approx(tested["y"].between(*ranges.T.values).mean())
    other = select(frame.assign(y=frame["y"].mask(frame["side"] == "test", 99)), families=RIDGE, **SIDES)
    pd.testing.assert_frame_equal(other.model.predict_interval(tested), ranges)
    assert (result.model.predict_interval(tested, 0.5)["high"] < ranges["high"]).all()


def test_a_range_that_cannot_be_known_is_refused():
    frame = table()
    model = select(frame, families=RIDGE).model
    classifier = select(table("binary"), families=LOGISTIC).model
    for one, level, message in [
        (model, 90, "between 0 and 1"),
        (model, 0.999, "at most 0.989"),
        (clone(model).fit(frame, frame["y"]), 0.9, "fitted again"),
        (classifier, 0.9, "numeric target"),
    ]:
        with pytest.raises(InputError, match=message):
            one.predict_interval(frame, level)


@given(st.lists(st.sampled_from([0.0, np.nan]) | st.floats(-1e9, 1e9, width=32), min_size=1, max_size=80))
def test_bins_keep_the_order_and_give_blanks_their_own(values):
    values = np.sort(values)
    bins = Bins.of(values, 5, 5)
    assert (np.diff(bins(values)) >= 0).all() and ((bins(values) == len(bins) - 1) == np.isnan(values)).all()


def test_the_one_weak_neighbourhood_is_named_with_its_own_numbers():
    frame, random = draw(after.prices, 1500), np.random.default_rng(1)
    frame["town"] = frame["town"].str.title()
    frame["y"] *= np.exp(0.7 * random.normal(size=1500) * (frame["town"] == "Town 3"))
    result = select(frame, metric="mape", families=["ridge"], trials=2)
    (weak,) = result.slices.dropna(subset="stands_out").itertuples()
    assert (weak.column, weak.label) == ("town", "Town 3") and "Where town is Town 3" in repr(result)
    rows = result.predictions.join(frame["town"], on="row").query("part == 'development' and town == 'Town 3'")
    assert weak.error == pytest.approx(metrics.mean_absolute_percentage_error(rows["actual"], rows["prediction"]))
    assert weak.bias == pytest.approx((rows["prediction"] - rows["actual"]).mean()) and weak.rows == len(rows)
    rows = result.predictions.query("part == 'development'")
    assert (
        result.worst_rows["row"].tolist() == (rows["prediction"] / rows["actual"] - 1).abs().nlargest(10).index.tolist()
    )


def test_a_named_slice_need_be_no_input_and_shows_the_share_flagged():
    frame = draw(after.two_classes, 1500)
    frame = frame.assign(age=(45 + 12 * frame["a"]).round(), w=np.random.default_rng(0).uniform(1, 3, 1500))
    result = select(frame, top=0.1, slices="age", drop="age", weight="w", repeats=2, families=LOGISTIC)
    oldest = result.slices.iloc[-1]
    rows = result.predictions.join(frame, on="row").query("part == 'development'")
    rows = rows[rows["age"] >= float(oldest["label"].removesuffix(" or more"))]
    assert oldest["flagged"] == pytest.approx(np.average(rows["prediction"], weights=rows["w"]))
    assert result.slices["rows"].sum() == 1200 and oldest["flagged_low"] > 0.3


@pytest.mark.parametrize("kind", [after.heavy_tails, after.grouped, after.coin_flips])
@pytest.mark.defaults
def test_even_errors_raise_few_alarms(kind):
    assert np.sum([after.alarms(kind, 400, "linear", seed) for seed in range(15)], axis=0).max() <= 2


def test_coefficients_are_in_the_users_units_with_intervals_like_those_of_least_squares():
    frame = table(rows=1000).assign(x0=lambda frame: 5000 + 300 * frame["x0"], lift=["Yes", "No"] * 500)
    result = select(frame, families=LINE, diagnose=True, test_size=0)
    x, found = frame.drop(columns="y").assign(lift=frame["lift"] == "Yes"), result.coefficients.set_index("term")
    peer = LinearRegression().fit(x, frame["y"])
    np.testing.assert_allclose(found["coefficient"][["(intercept)", *x]], [peer.intercept_, *peer.coef_], rtol=1e-6)
    standard_error = result.nested.estimate / 1000**0.5
    assert 1.2 < (found["high"] - found["coefficient"])["x1"] / standard_error < 3.5


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_classifiers_coefficients_give_its_log_odds(task):
    frame = table(task)
    result = select(frame, families=LOGISTIC, diagnose=True)
    table_of = result.coefficients.assign(**{} if task != "binary" else {"class": "1"})
    weights = table_of.pivot(index="term", columns="class", values="coefficient")
    scores = frame.assign(**{"(intercept)": 1})[weights.index] @ weights
    shares = result.model.predict_proba(frame)
    np.testing.assert_allclose(scores["1"] - scores.get("0", 0), np.log(shares[:, 1] / shares[:, 0]), atol=1e-6)


def test_importance_has_error_bars_and_the_dependence_agrees_with_scikit_learns():
    frame = table(rows=2000).assign(y=lambda frame: frame["x0"] ** 2 + frame["x1"] + 0.1 * frame["y"])
    result = select(frame, families=RIDGE, diagnose=True)
    importance = result.importance.set_index("column")
    assert importance["low"]["x1"] > importance["high"]["x2"] > 0 > importance["low"]["x2"] - 0.001
    curve = result.figures.chart("partial_dependence").table.query("column == 'x0'")
    rows = frame.drop(columns="y")[:200]
    peer = partial_dependence(result.model, rows, ["x0"], custom_values={"x0": curve["value"].to_numpy()})["average"][0]
    np.testing.assert_allclose(curve["mean"] - curve["mean"].mean(), peer - peer.mean(), atol=0.05)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
@pytest.mark.defaults
def test_every_kind_of_column_can_be_a_slice_and_a_loaded_run_shows_the_same(task, tmp_path):
    frame = messy(task).assign(flag=[True, False] * 120)
    result = select(
        frame, slices=["x1", "colour", "day", "flag"], time="day", families=["tree"], trials=1, diagnose=True
    )
    loaded = fitgraph.load(result.save(tmp_path))
    pd.testing.assert_frame_equal(loaded.slices, result.slices)
    assert {"blank", "red", "true"} <= set(result.slices["label"]) and result.slices.groupby("column")[
        "rows"
    ].sum().nunique() == 1
    assert ("forecast" in loaded.figures) == (task == "regression") and repr(loaded) == repr(result)


@pytest.mark.parametrize("metric", ["roc_auc", "recall"])
def test_a_cut_off_keeps_its_meaning_under_a_metric_that_ignores_the_probabilities(metric):
    new, search = draw(after.two_classes, 20_000, 9), {"metric": metric, "families": {"logistic": {"degree": 1}}}
    for frame in (draw(after.two_classes, 1000, seed) for seed in range(4)):
        assert select(frame, top=0.1, **search).model.predict(new).mean() == pytest.approx(0.1, abs=0.025)
    assert select(frame, threshold=0.1, **search).model.predict(new).mean() < 0.6


def test_a_share_from_a_few_blocks_is_no_surer_than_from_independent_rows():
    truth = Truth(np.zeros(100), 0, None, np.array([0, 100]), np.arange(100) // 13)
    assert share_with_interval(np.arange(100) > 0, truth).low < 0.96


def test_of_many_slices_the_weakest_with_enough_rows_come_first():
    frame = draw(after.plain, 900).assign(
        street=lambda frame: np.char.add("s", (np.arange(900) ** 0.5).astype(int).astype(str))
    )
    result = select(frame, slices="street", drop="street", families=LINE)
    large = result.slices["rows"] >= 10
    assert large.is_monotonic_decreasing and result.slices["error"][large].is_monotonic_decreasing
    assert f"street {result.slices['label'][0]} (" in repr(result)


def test_where_the_latest_rows_are_harder_the_summary_says_so_and_the_ranges_that_ship_are_wider():
    frame = draw(after.in_time, 1000)
    frame.loc[800:, "y"] += np.random.default_rng(1).normal(0, 4, 200)
    refitted, tested = (select(frame, time="day", families=LINE, refit=refit) for refit in ("all", "development"))
    assert "On the latest rows" in repr(refitted) and "which is too few" in repr(refitted)
    assert refitted.to_dict()["ranges"] == tested.to_dict()["ranges"]
    wide, narrow = (one.model.predict_interval(frame).diff(axis=1)["high"].mean() for one in (refitted, tested))
    assert wide > 1.3 * narrow


@pytest.mark.parametrize(("link", "metric"), [("identity", "mape"), ("log", "mape"), ("identity", "cost")])
def test_coefficients_give_the_predictions_where_the_metric_scales_or_shifts_them(link, metric):
    frame = table().assign(y=lambda frame: 20 + 3 * frame["y"])
    costs = {"over": 1, "under": 4} if metric == "cost" else None
    families = {"ridge": {"degree": 1, "lambda": 1, "link": link}}
    result = select(frame, metric=metric, costs=costs, families=families, test_size=0, diagnose=True)
    weights = result.coefficients.set_index("term")["coefficient"]
    line = frame.assign(**{"(intercept)": 1})[weights.index] @ weights
    np.testing.assert_allclose(np.exp(line) if link == "log" else line, result.model.predict(frame))
