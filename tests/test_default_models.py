"""The settings that only default searches reach: rank scaling, linear leaves, sets, and the network's extras."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from generated import TASKS, messy, nested, select, table
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from lightgbm import LGBMRegressor
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.metrics import log_loss, root_mean_squared_error

from fitgraph.core.arrays import as_outputs
from fitgraph.families import mlp
from fitgraph.families.network import Network
from fitgraph.model.scaling import RankScale
from fitgraph.search import ensemble

BOOSTING = {"rounds": [60], "leaves": 4, "lambda": 1}
NETWORK = {"width": 32, "layers": 2, "epochs": [30], "lambda": 0.01, "learning_rate": 0.01}
SPACES = {
    "boosting": BOOSTING | {"leaf_model": "linear", "categories": "sets", "smoothing": 10, "row_share": 0.7},
    "mlp": NETWORK | {"scale": "rank", "weights": "averaged", "column_penalty": 0.1, "batch": 50},
    "kernel_ridge": {"bandwidth": 1, "lambda": 0.1, "column_weights": "learned", "centres": 50, "scale": "rank"},
    "knn": {"neighbors": 5, "scale": "rank"},
    "svm": {"gamma": 0.1, "lambda": 1, "scale": "rank"},
}


def halves(frame):
    return frame.assign(side=np.where(np.arange(len(frame)) % 2, "validation", "train"))


def validation_loss(frame, family, space):
    return select(halves(frame), families={family: space}, split_column="side").to_dict()["inner_best"]


@given(arrays(float, st.tuples(st.integers(2, 300), st.just(3)), elements=st.floats(-1e12, 1e12, width=64)))
def test_rank_scaling_keeps_the_order_and_stays_within_bounds(x):
    scale = RankScale(float)
    scaled, beyond = scale.fit_transform(x, 2, None), scale(np.array([[-1e300] * 3, [1e300] * 3]))
    assert (np.diff(np.take_along_axis(scaled, x.argsort(axis=0), axis=0), axis=0) >= -1e-9).all()
    assert np.abs(scaled[:, :2]).max() < 12 and np.array_equal(scaled[:, 2], x[:, 2])
    assert np.abs(beyond[:, :2]).max() < 12


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("family", SPACES)
@pytest.mark.parametrize("more", [{}, {"features": 5, "noise": 0.1}], ids=["all columns", "fewer and jittered"])
def test_what_was_scored_is_what_predicts(family, task, more):
    frame = halves(messy(task, 400))
    result = select(frame, families={family: SPACES[family] | more}, split_column="side")
    train, held = frame[::2], frame[1::2]
    model = pickle.loads(pickle.dumps(clone(result.model).fit(train, train["y"])))
    if task == "regression":
        loss = root_mean_squared_error(held["y"], model.predict(held))
    else:
        loss = log_loss(held["y"], model.predict_proba(held))
    assert loss == pytest.approx(result.to_dict()["inner_best"], rel=1e-6)


def test_sets_are_lightgbms_own_categories():
    random = np.random.default_rng(0)
    level = random.integers(0, 30, 900)
    frame = table(rows=900).assign(kind=[f"k{n:02}" for n in level])
    frame["y"] += random.normal(size=30)[level]
    ours = validation_loss(frame, "boosting", BOOSTING | {"categories": "sets"})
    x = frame.drop(columns="y").astype({"kind": "category"})
    options = {"num_leaves": 4, "reg_lambda": 1, "min_data_per_group": 10, "cat_l2": 5, "n_jobs": 1, "verbose": -1}
    peer = LGBMRegressor(n_estimators=60, **options).fit(x[::2], frame["y"][::2])
    assert ours == pytest.approx(root_mean_squared_error(frame["y"][1::2], peer.predict(x[1::2])), rel=1e-4)
    assert ours < 0.95 * validation_loss(frame, "boosting", BOOSTING)


def test_linear_leaves_follow_a_slope_and_never_beyond_the_training_rows():
    frame = table(rows=600).assign(y=lambda rows: rows["x0"] - 2 * rows["x1"] + 0.01 * table(rows=600, seed=1)["y"])
    linear = BOOSTING | {"leaf_model": "linear"}
    assert validation_loss(frame, "boosting", linear) < 0.6 * validation_loss(frame, "boosting", BOOSTING)
    model = select(frame, families={"boosting": linear}, nested=False).model
    assert np.abs(model.predict(frame * 1e30)).max() < 2 * frame["y"].abs().max()


def test_linear_leaves_leave_a_quantile_alone():
    spaces = ({"boosting": BOOSTING | {"leaf_model": kind}} for kind in ("linear", "constant"))
    first, second = (nested(select(table(), families=space, metric="mae")) for space in spaces)
    assert first == second


def test_linear_leaves_survive_other_lightgbm_calls():
    """In a process of its own, as the fault is a crash."""
    script = f"""
import threading, fitgraph, lightgbm, numpy as np, pandas as pd
frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 4)), columns=list("abcy"))
done = threading.Event()
def meddle():
    while not done.wait(0.002):
        lightgbm.Dataset(np.eye(3), params={{"num_threads": 8, "verbosity": -1}}).construct()
(other := threading.Thread(target=meddle)).start()
try:
    fitgraph.select(frame, "y", families={{"boosting": {SPACES["boosting"]}}}, diagnose=False, jobs=2)
finally:
    done.set()
other.join()
import ctypes
lightgbm.basic._LIB.LGBM_GetMaxThreads(ctypes.byref(limit := ctypes.c_int()))
assert limit.value == -1
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=200)


def test_rank_scaling_rescues_neighbours_from_a_skewed_column():
    frame = table(rows=1000, noise=0.1).assign(x0=lambda rows: np.exp(4 * rows["x0"]))
    ranked, plain = (validation_loss(frame, "knn", {"neighbors": 5, "scale": kind}) for kind in ("rank", "column"))
    assert ranked < 0.6 * plain


def test_the_column_penalty_fades_useless_columns():
    frame = table(rows=800, columns=40, noise=0.2)
    penalised = NETWORK | {"column_penalty": 0.2}
    assert validation_loss(frame, "mlp", penalised) < 0.7 * validation_loss(frame, "mlp", NETWORK)
    model = select(frame, families={"mlp": penalised}, nested=False).model
    lengths = np.linalg.norm(model.members_[0].predictor.layers[0][0], axis=1)
    assert set(np.argsort(-lengths)[:3]) == {0, 1, 39}


def test_averaged_weights_beat_the_last_ones_after_large_steps():
    frame, space = table(rows=4000), NETWORK | {"learning_rate": 0.05, "batch": 32, "epochs": [5]}
    assert validation_loss(frame, "mlp", space | {"weights": "averaged"}) < 0.98 * validation_loss(frame, "mlp", space)


@pytest.mark.parametrize("family", ["boosting", "mlp"])
def test_a_recipe_without_the_later_settings_refits_alike(family):
    frame = table()
    model = select(frame, families={family: {"boosting": BOOSTING, "mlp": NETWORK}[family]}, test_size=0).model
    older = clone(model)
    for name in ("smoothing", "leaf_model", "categories", "batch", "column_penalty", "weights"):
        older.recipe["members"][0]["params"].pop(name, None)
    pd.testing.assert_frame_equal(older.fit(frame, frame["y"]).predict_table(frame), model.predict_table(frame))


@pytest.mark.parametrize("activation", ["relu", "silu"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_networks_gradient_is_the_slope_of_its_loss(activation, classes):
    random, sizes, periodic = np.random.RandomState(0), [3 + 4, 5, 4, 3 if classes == 3 else 1], (2, 2)
    flat, gradient = np.zeros((2, sum(mlp._block_sizes(sizes)) + 8))
    now, slopes = (mlp._Weights.within(one, sizes, periodic) for one in (flat, gradient))
    now.draw(random)
    x, y = random.normal(size=(9, 3)), np.arange(9) % (classes or 9)

    def loss(weights):
        layers, waves = mlp._Weights.within(weights, sizes, periodic)
        predictions = Network(None, layers, classes, 0, 1, activation, waves).on_scaled(x)
        return log_loss(y, predictions, normalize=False) if classes else ((predictions - y) ** 2).sum() / 2

    mlp._backpropagate(now, slopes, x, as_outputs(y, classes).reshape(9, -1), None, classes, activation)
    np.testing.assert_allclose(gradient, approx_fprime(flat, loss), atol=1e-4)


def test_periodic_features_let_a_small_network_follow_a_wave():
    frame = table(rows=1500, columns=2).assign(y=lambda rows: np.sin(4 * rows["x0"]) + np.cos(3 * rows["x1"]))
    space = {"width": 8, "layers": 1, "lambda": 1e-4, "epochs": [60], "learning_rate": 0.02, "activation": "silu"}
    assert validation_loss(frame, "mlp", space | {"periodic": 4}) < 0.5 * validation_loss(frame, "mlp", space)


def test_hundreds_of_categories_are_encoded_and_keep_their_signal():
    random = np.random.default_rng(0)
    levels, effects = random.integers(0, 40, (3000, 60)), random.normal(size=40)
    frame = pd.DataFrame(np.char.add("level", levels.astype(str))).add_prefix("c")
    frame = frame.assign(few=random.choice(list("abc"), 3000), y=effects[levels[:, 0]] + random.normal(0, 0.3, 3000))
    result = select(frame, families={"ridge": {"degree": 1}}, validation="holdout", group=False)
    assert len(result.model.members_[0].preparation.sources) == 60 + 3 and result.test.estimate < 0.35


def test_on_few_rows_an_average_leans_towards_the_models_that_tie(monkeypatch):
    def shares():
        search = {"families": ["logistic", "svm", "kernel_ridge", "knn"], "trials": 2, "average": True, "nested": False}
        return [one["share"] for one in select(table("binary", 120), **search).to_dict()["selected"]["members"]]

    cautious = shares()
    monkeypatch.setattr(ensemble, "_ENOUGH_ROWS", 1)
    greedy = shares()
    assert len(greedy) < len(cautious) <= 6 and max(cautious) < max(greedy) and sum(cautious) == pytest.approx(1)
