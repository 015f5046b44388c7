"""Kernel ridge against scikit-learn, and the calibrated average against a plain search for its parts."""

import numpy as np
import pandas as pd
import pytest
from generated import TASKS, nested, select, table
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import pdist
from scipy.special import log_softmax, softmax
from sklearn.datasets import make_classification
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from fitgraph.scoring.measured import Truth
from fitgraph.scoring.temperature import inverse_temperature


def fitted(frame, space, **settings):
    return select(frame, families={"kernel_ridge": space}, test_size=0, nested=False, **settings).model


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("weighted", [False, True])
def test_it_is_scikit_learns_kernel_ridge_with_a_matern_kernel(task, weighted):
    frame, new = table(task, 150), table(task, 200, seed=1).drop(columns="y")
    weights = np.tile([0.5, 1, 1.5], 50) if weighted else np.ones(150)
    model = fitted(frame.assign(w=weights), {"bandwidth": 2, "lambda": 0.1}, weight="w")
    scaler = StandardScaler().fit(frame[new.columns], sample_weight=weights)
    x = scaler.transform(frame[new.columns])
    y = frame[["y"]].to_numpy() if task == "regression" else pd.get_dummies(frame["y"]).to_numpy(float)
    kernel, centre = Matern(2 * np.median(pdist(x)), nu=1.5), np.average(y, axis=0, weights=weights)
    peer = KernelRidge(0.1, kernel="precomputed").fit(kernel(x), y - centre, weights)
    expected = peer.predict(kernel(scaler.transform(new), x)) + centre
    expected = expected[:, 0] if task == "regression" else expected.argmax(axis=1)
    np.testing.assert_allclose(model.predict(new), expected, atol=1e-8)


def test_with_fewer_centres_it_is_ridge_on_nystroms_features():
    frame = table(rows=400)
    model = fitted(frame, {"bandwidth": 1, "lambda": 0.1, "centres": 60})
    expansion, kernel = model.members_[0].predictor, Matern(3**0.5, nu=1.5)
    x = StandardScaler().fit_transform(frame.drop(columns="y")) * expansion.stretch
    features = kernel(x, expansion.centres) @ np.linalg.inv(np.linalg.cholesky(kernel(expansion.centres))).T
    peer = Ridge(0.1, fit_intercept=False).fit(features, frame["y"] - frame["y"].mean())
    assert len(expansion.centres) == 60
    np.testing.assert_allclose(model.predict(frame), peer.predict(features) + frame["y"].mean(), atol=1e-3)


def test_copies_among_the_centres_do_no_harm():
    frame = table(rows=3000).assign(x0=lambda rows: rows["x0"].round(), x1=lambda rows: rows["x1"].round())
    result = select(frame[["x0", "x1", "y"]], families={"kernel_ridge": {"centres": 300}}, trials=2, nested=False)
    assert result.trials["error"].isna().all() and result.trials["validation"].max() < frame["y"].std()


def test_learned_column_weights_see_through_useless_columns():
    frame, space = table(rows=500, columns=30, noise=0.2), {"bandwidth": 2}
    learned, equal = (
        nested(select(frame, families={"kernel_ridge": space | {"column_weights": how}}))
        for how in ("learned", "equal")
    )
    assert learned < 0.5 * equal


@pytest.mark.defaults
def test_with_many_classes_a_default_run_does_better_than_boosting():
    x, y = make_classification(1200, 12, n_informative=10, n_classes=20, n_clusters_per_class=1, random_state=0)
    frame = pd.DataFrame(x).assign(y=[f"class {label}" for label in y])
    default = select(frame)
    boosted = select(frame, families=["boosting"], trials=1, validation="holdout")
    assert default.test.estimate < 0.8 * boosted.test.estimate


@given(seed=st.integers(0, 999), classes=st.integers(2, 6), boldness=st.sampled_from([0.1, 1, 10]))
def test_the_temperature_gives_the_least_log_loss(seed, classes, boldness):
    random = np.random.default_rng(seed)
    scores = random.normal(size=(200, classes))
    y, shares = (scores + random.gumbel(size=scores.shape)).argmax(axis=1), softmax(boldness * scores / 3, axis=1)

    def loss(factor):
        logs = log_softmax(factor * np.log(shares), axis=1)
        return -logs[np.arange(200), y].sum() - logs.mean()

    found = inverse_temperature(shares if classes > 2 else shares[:, 1], Truth(y, classes, None, np.array([0, 200])))
    assert found == pytest.approx(minimize_scalar(loss, bounds=(0.02, 20)).x, rel=0.01)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_calibrated_average_ships_as_it_was_scored(task):
    frame = table(task, 1600, noise=0.2).assign(side=["train", "validation"] * 800)
    families = {"forest": {"min_leaf": 8, "trees": 20}, "knn": {"neighbors": 30}}
    result = select(frame, families=families, average=True, split_column="side")
    summary, held = result.to_dict(), frame[1::2]
    assert summary["selected"]["family"] == "average" and result.model.recipe["calibration"]
    assert summary["inner_best"] < 0.85 * result.trials.query("family != 'average'")["validation"].min()
    trained = result.model.fit(frame[::2], frame["y"][::2])
    assert log_loss(held["y"], trained.predict_proba(held)) == pytest.approx(summary["inner_best"], rel=1e-6)
