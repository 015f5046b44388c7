import numpy as np
import pandas as pd
import pytest
from generated import select, table
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from fitgraph.model.decision import Decision
from fitgraph.scoring.measured import Truth
from fitgraph.scoring.metrics import METRICS
from fitgraph.scoring.scorer import Scorer


def case(classes, seed, rows=60):
    random = np.random.default_rng(seed)
    weights = random.uniform(0.2, 3, rows)
    if not classes:
        y = random.lognormal(size=rows)
        return y * random.lognormal(size=rows), y, weights
    y = np.append(np.arange(classes), random.integers(0, classes, rows - classes))
    shares = random.integers(1, 6, (rows, classes)) + 2.0 * (y[:, None] == np.arange(classes))  # with ties
    shares /= shares.sum(axis=1, keepdims=True)
    return (shares if classes > 2 else shares[:, 1]), y, weights


def peer(name, predictions, y, weights, classes):
    labels = predictions if not classes else predictions.argmax(1) if classes > 2 else predictions > 0.5
    targets, average = (np.eye(classes)[y], "macro") if classes > 2 else (y, "binary")
    function, arguments, options = {
        "rmse": (metrics.root_mean_squared_error, (y, labels), {}),
        "mse": (metrics.mean_squared_error, (y, labels), {}),
        "mae": (metrics.mean_absolute_error, (y, labels), {}),
        "r2": (metrics.r2_score, (y, labels), {}),
        "mape": (metrics.mean_absolute_percentage_error, (y, labels), {}),
        "rmsle": (metrics.root_mean_squared_log_error, (y, labels), {}),
        "poisson": (metrics.mean_poisson_deviance, (y, labels), {}),
        "precision": (metrics.precision_score, (y, labels), {"average": average}),
        "recall": (metrics.recall_score, (y, labels), {"average": average}),
        "mcc": (metrics.matthews_corrcoef, (y, labels), {}),
        "log_loss": (metrics.log_loss, (y, predictions), {}),
        "brier": (metrics.brier_score_loss, (y, predictions), {}),
        "accuracy": (metrics.accuracy_score, (y, labels), {}),
        "balanced_accuracy": (metrics.balanced_accuracy_score, (y, labels), {}),
        "f1": (metrics.f1_score, (y, labels), {"average": average}),
        "roc_auc": (metrics.roc_auc_score, (targets, predictions), {}),
        "average_precision": (metrics.average_precision_score, (targets, predictions), {}),
    }[name]
    return function(*arguments, sample_weight=weights, **options)


def measure(scorer, predictions, y, weights):
    return scorer.measure(predictions, Decision(), Truth(y, scorer.classes, weights, np.array([0, len(y)])))


def scorers(classes):
    return Scorer("log_loss" if classes else "poisson", classes).suited(np.ones(1))


@given(st.sampled_from([0, 2, 3]), st.integers(0, 1000))
def test_every_metric_equals_scikit_learns(classes, seed):
    predictions, y, weights = case(classes, seed)
    for scorer in scorers(classes):
        expected = peer(scorer.name, predictions, y, weights, classes)
        assert measure(scorer, predictions, y, weights).value == pytest.approx(expected)
        assert measure(scorer, np.array([predictions] * 2), y, weights).value == pytest.approx([expected] * 2)


@given(st.sampled_from([0, 2, 3]), st.integers(0, 1000), st.integers(0, 59))
def test_a_rows_influence_is_the_slope_in_its_weight(classes, seed, row):
    predictions, y, weights = case(classes, seed)
    heavier = weights * np.where(np.arange(len(y)) == row, 1 + 1e-6, 1)
    for scorer in scorers(classes):
        before, after = (measure(scorer, predictions, y, w) for w in (weights, heavier))
        assert before.influence()[row] == pytest.approx((after.value - before.value) / 1e-6, abs=1e-6, rel=1e-5)


def test_every_suited_metric_is_reported_with_its_natural_sign():
    result = select(table("binary", 400), families=["logistic"], trials=1, metric="accuracy")
    record, tested = result.to_dict(), result.predictions.query("part == 'test'")
    assert set(record["metrics"]) == {name for name, metric in METRICS.items() if metric.classification} - {"cost"}
    for name, scores in record["metrics"].items():
        expected = peer(name, tested["probability_1"].to_numpy(), tested["actual"], None, 2)
        assert scores["test"]["low"] <= scores["test"]["estimate"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("task", "costs", "plain_metric"),
    [
        ("regression", {"over": 1, "under": 9}, "rmse"),
        ("binary", {"false_positive": 1, "false_negative": 9}, "accuracy"),
        ("multiclass", {0: {1: 1, 2: 1}, 1: {0: 1, 2: 1}, 2: {0: 20, 1: 10}}, "accuracy"),
    ],
)
@pytest.mark.parametrize("family", ["linear", "boosting"])
@pytest.mark.defaults
def test_selecting_on_cost_lowers_the_cost_on_new_rows(task, costs, plain_metric, family):
    frame, new = table(task, 600, noise=1), table(task, 5000, seed=9, noise=1)
    search = {"families": [family.replace("linear", "ridge" if task == "regression" else "logistic")], "trials": 1}

    def cost(model):
        said, actual = model.predict(new), new["y"].to_numpy()
        if task == "regression":
            return np.maximum(said - actual, 9 * (actual - said)).mean()
        return np.array([[0, 1], [9, 0]] if task == "binary" else [[0, 1, 1], [1, 0, 1], [20, 10, 0]])[
            actual, said
        ].mean()

    by_cost = select(frame, costs=costs, **search)
    assert cost(by_cost.model) < 0.8 * cost(select(frame, metric=plain_metric, **search).model)
    assert by_cost.to_dict()["nested"]["estimate"] == pytest.approx(cost(by_cost.model), rel=0.3)


def test_the_threshold_that_is_reported_is_the_one_that_ships():
    frame = table("binary", 400, noise=1)
    result = select(frame, families=["logistic"], trials=1, costs={"false_positive": 1, "false_negative": 5})
    threshold = result.to_dict()["selected"]["threshold"]
    assert threshold < 0.4
    assert (result.model.predict(frame) == (result.model.predict_proba(frame)[:, 1] > threshold)).all()


@pytest.mark.parametrize(("settings", "share"), [({"metric": "mae"}, 0.5), ({"costs": {"over": 1, "under": 3}}, 0.75)])
def test_the_baseline_is_the_best_constant(settings, share):
    frame = table().assign(y=lambda frame: np.exp(frame["y"]))
    result = select(frame, families=["ridge"], trials=1, **settings)
    development, test = (rows["actual"] for _, rows in result.predictions.groupby("part"))
    excess = np.quantile(development, share, method="inverted_cdf") - test
    under = 3 if share > 0.5 else 1
    assert result.to_dict()["baseline"]["test"] == pytest.approx(np.maximum(excess, -under * excess).mean())


@pytest.mark.parametrize("settings", [{}, {"metric": "brier"}, {"costs": {"false_positive": 2, "false_negative": 5}}])
def test_a_sample_without_a_mistake_still_allows_for_a_rare_one(settings):
    def draw(rows, mistaken):
        x = np.random.default_rng(0).normal(size=rows)
        return pd.DataFrame({"x": x + np.sign(x), "y": (x > 0) != (np.arange(rows) < mistaken * rows)})

    families = {"logistic": {"degree": 1, "lambda": 0.01}}
    result = select(draw(160, 0), families=families, known="x", **settings)
    new = draw(20_000, 0.001)  # five samples in six would have none of these mistakes
    wrong = np.abs(new["y"] - result.model.predict_proba(new)[:, 1])
    losses = {"log_loss": -np.log1p(-wrong.clip(0, 1 - 1e-15)), "brier": wrong**2, "cost": 2 * (wrong > 0.5)}
    assert (
        result.nested.estimate < losses[result.to_dict()["metric"]].mean() < min(result.nested.high, result.test.high)
    )
    assert result.model.predict_proba(pd.DataFrame({"x": [-1e3, 1e3]})).min() > 0
