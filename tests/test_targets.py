"""The log link, the limits on what a model predicts, naive forecasts, and the honesty of ties and graphs."""

import pickle

import numpy as np
import ordinary
import pandas as pd
import pytest
from generated import codes, nested, rows_of, select, table
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fitgraph import InputError
from fitgraph.scoring.intervals import Gain
from fitgraph.settings.file import parse_yaml

pytestmark = pytest.mark.defaults

NUMERIC = ["ridge", "lasso", "tree", "knn", "svm", "forest", "boosting", "mlp"]


def test_a_log_link_is_scikit_learn_on_the_logarithm_made_right_on_average():
    frame, inputs = ordinary.prices(400, 0), [f"m{n}" for n in range(5)]
    result = select(frame, families={"ridge": {"degree": 1, "lambda": 3, "link": "log"}}, test_size=0)
    peer = make_pipeline(StandardScaler(), Ridge(3)).fit(frame[inputs], np.log(frame["y"]))
    ratio = result.model.predict(frame) / np.exp(peer.predict(frame[inputs]))
    np.testing.assert_allclose(ratio, ratio[0])
    assert ratio[0] == pytest.approx(np.exp(0.35**2 / 2), abs=0.04)


@pytest.mark.parametrize("family", NUMERIC)
@pytest.mark.parametrize("frame", [ordinary.prices(160, 0), ordinary.claims(160, 0)], ids=["prices", "claims"])
def test_with_a_log_link_what_was_scored_is_what_predicts(family, frame):
    frame = frame.assign(side=["train", "validation"] * 80)
    result = select(frame, families={family: {"link": "log"}}, split_column="side", trials=1, task="regression")
    train, held = frame[::2], frame[1::2]
    model = pickle.loads(pickle.dumps(clone(result.model).fit(train, train["y"])))
    loss = np.sqrt(np.mean((held["y"] - model.predict(held)) ** 2))
    assert loss == pytest.approx(result.to_dict()["inner_best"], rel=1e-6)


def test_a_log_link_competes_only_where_it_can():
    assert select(ordinary.prices(300, 0, 0.1), families=["ridge"]).to_dict()["selected"]["params"]["link"] == "log"
    assert "link" not in select(table(), families=["ridge"]).trials
    with pytest.raises(InputError, match="never negative"):
        select(table(), families={"ridge": {"link": "log"}})


def test_a_log_link_survives_a_negative_value_among_the_latest_rows():
    frame = ordinary.series(300, 0, "growth")
    frame.loc[299, "y"] = -5
    model = select(frame, time="day", families=["ridge"], trials=4).model
    assert np.isfinite(model.predict(frame)).all()
    model.recipe["members"][0]["params"]["link"] = "log"
    assert np.isfinite(clone(model).fit(frame, frame["y"]).predict(frame)).all()


def test_the_logarithm_is_probed_where_the_search_left_it_out():
    frame = ordinary.prices(800, 0, 0.1)
    result = select(frame, families={"ridge": {"degree": 1}}, diagnose=True)
    advice = result.to_dict()["diagnosis"]["advice"][0]
    assert advice["code"] == "log_link"
    assert nested(select(frame, **parse_yaml(advice["message"].split("Paste: ")[1], ""))) < 0.5 * nested(result)


@pytest.mark.parametrize("settings", [{}, {"costs": {"over": 9, "under": 1}}], ids=["rmse", "shifted"])
def test_a_target_that_is_never_negative_gets_no_negative_prediction(settings):
    frame = ordinary.prices(300, 0)
    result = select(frame, families={"ridge": {"degree": 1}}, **settings)
    assert result.model.predict(frame.assign(m0=-9)).min() == result.predictions["prediction"].min() == 0


@pytest.mark.parametrize("family", NUMERIC)
def test_no_default_space_gives_a_wild_value(family):
    frame = table(rows=150, columns=2, noise=0.05).assign(y=lambda rows: np.sin(2 * rows["x0"]) + rows["y"])
    model = select(frame, families=[family], nested=False).model
    assert np.abs(model.predict(pd.concat([frame * 2, frame * -50]))).max() < 2 * frame["y"].abs().max()


def test_a_degree_that_is_written_out_stays_the_textbook_polynomial():
    x = np.linspace(-1, 1, 60)
    frame, far = pd.DataFrame({"x": x, "y": x**3 + 0.05 * np.cos(99 * x)}), pd.DataFrame({"x": [-10.0, 10.0]})
    model = select(frame, families={"ridge": {"degree": 3, "lambda": 0}}, test_size=0).model
    np.testing.assert_allclose(model.predict(far), np.polyval(np.polyfit(x, frame["y"], 3), far["x"]))


@pytest.mark.parametrize("dated", [True, False])
def test_a_trend_in_time_carries_on(dated):
    frame = ordinary.series(4000, 0, "line")
    frame = frame if dated else frame.assign(day=np.arange(4000))
    shipped = select(frame[:1000], families=["ridge"]).model
    for model in (shipped, clone(shipped).fit(frame[:1000], frame["y"][:1000])):
        np.testing.assert_allclose(model.predict(frame[-50:]), frame["y"][-50:], rtol=0.05)


def test_without_a_gap_or_lags_the_naive_forecast_holds_the_last_training_value():
    frame = ordinary.series(500, 0, "walk")
    record = select(frame, families=["ridge"]).to_dict()
    assert record["last_value"]["test"] == pytest.approx(np.sqrt(((frame["y"][400:] - frame["y"][399]) ** 2).mean()))
    assert record["horizon"]["test"] == 100 * 86_400 and record["horizon"]["lead"] is None


@pytest.mark.parametrize("lag", [1, 3])
def test_a_model_with_lags_is_held_against_the_value_that_it_was_given(lag):
    frame = ordinary.series(600, 1, "walk").assign(before=lambda rows: rows["y"].shift(lag))
    result = select(frame, families=["ridge"], time="day", diagnose=True)
    record, errors = result.to_dict(), (frame["y"] - frame["before"])[480:]
    assert record["baseline"]["test"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert record["diagnosis"]["verdict"] == "no_signal" and f"forecasting at least {lag} day" in repr(result)


@pytest.mark.parametrize(("days", "gap"), [(60, "1d"), (120, "3d")])
def test_the_baseline_is_the_best_naive_forecast(days, gap):
    frame = ordinary.hourly_demand(days, days)
    result = select(frame, time="hour", gap=gap, metric="mae", families={"ridge": {"degree": 1}})
    record = result.to_dict()
    assert record["baseline"]["test"] == pytest.approx(frame["y"].diff(168).abs()[rows_of(result, "test")].mean())
    assert record["baseline"]["nested"] < 0.2 * record["last_value"]["nested"]
    assert "last known week, which the model does not beat" in repr(result)


def test_a_growing_error_widens_the_interval_and_the_finding_gives_every_fold():
    frame = table(rows=2500).assign(t=np.arange(2500) + 0.5)
    frame["y"] += np.exp(frame["t"] / 900) * np.random.default_rng(1).normal(size=2500) / 2
    result = select(frame[:2200], time="t", families={"ridge": {"degree": 2}})
    by_fold = result.predictions.eval("(actual - prediction) ** 2").groupby(result.predictions["fold"]).mean() ** 0.5
    assert all(f"{error:.3g}" in codes(result)["drift"] for error in by_fold) and len(by_fold) == 5
    truth = np.sqrt(((frame["y"] - result.model.predict(frame))[2200:] ** 2).mean())
    assert 2 * nested(result) < truth < result.to_dict()["nested"]["high"]


@pytest.mark.parametrize(("rows", "classes", "seed"), [(300, 2, 0), (1000, 2, 1), (500, 3, 2), (700, 6, 3)])
def test_separable_classes_have_a_narrow_interval(rows, classes, seed):
    x, y = make_blobs(rows, 6, centers=classes, cluster_std=0.5, random_state=seed)
    metrics = select(pd.DataFrame(x).assign(y=y), families={"logistic": {"degree": 1}}).to_dict()["metrics"]
    assert all(metrics[name][part]["low"] > 0.85 for name in ("roc_auc", "f1") for part in ("nested", "test"))


@pytest.mark.parametrize(("rows", "wild"), [(300, 60), (800, -200)])
def test_one_wild_prediction_is_no_tie(rows, wild):
    frame = table(rows=rows, columns=2).assign(y=lambda rows: np.sin(3 * rows["x0"]) + 0.1 * rows["y"])
    frame.loc[0, "x1"] = wild
    families = {"ridge": {"degree": 3, "lambda": 0.01}, "knn": {"neighbors": 5}}
    board = {row["family"]: row for row in select(frame, families=families, test_size=0).to_dict()["leaderboard"]}
    assert board["ridge"]["nested"] > 5 * board["knn"]["nested"]
    assert board["ridge"]["margin"] > 0.9 * board["ridge"]["behind"] and not board["ridge"]["tie"]
    assert Gain(0.01, 0.02, 100).is_tie(1.0)


def test_importance_finds_a_pair_among_many_columns():
    frame = ordinary.noise(1500, 300)
    frame["y"] = 3 * ((frame["m170"] > 0) & (frame["m22"] > 0)) + 0.1 * frame.pop("m0")
    diagnosis = select(frame, families={"tree": {"min_leaf": 5}}, diagnose=True).to_dict()["diagnosis"]
    assert set(list(diagnosis["importance"])[:2]) == {"m170", "m22"}


def test_importance_and_the_learning_curve_are_those_of_the_average():
    frame = ordinary.noise(800, 6)
    frame["y"] = 2 * frame["m0"] + 2 * frame["m1"] * frame["m2"] + frame.pop("m5")
    families = {"ridge": {"degree": 1, "features": 1}, "knn": {"neighbors": 3}}
    result = select(frame, families=families, average=True, diagnose=True)
    record, curve = result.to_dict(), result.figures.chart("learning_curves").table.query("family == 'average'")
    assert record["selected"]["family"] == "average"
    assert curve["validation"].iloc[-1] == pytest.approx(record["inner_best"])
    assert set(list(record["diagnosis"]["importance"])[:3]) == {"m0", "m1", "m2"}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"trials": 1}, "only for this graph"), ({"rule": "one_se"}, "one standard error")],
    ids=str,
)
def test_the_star_is_the_lowest_point_and_another_choice_is_explained(settings, reason):
    space = {"degree": [1, 2, 3], "lambda": [1e-3, 1, 10, 30, 60]}
    result = select(table(rows=300), families={"ridge": space}, **settings)
    name = "ridge_degree" if "trials" in settings else "ridge_lambda"
    figure, graph = result.figures[name], result.figures.chart(name).table
    marks = {line.get_marker(): line for line in figure.axes[0].lines}
    assert marks["*"].get_ydata()[0] == graph["validation"].min()
    assert reason in " ".join(text.get_text() for text in figure.texts).replace("\n", " ")
    assert any(line.get_label().startswith("chosen") for line in figure.axes[0].lines)
