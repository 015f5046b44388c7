"""One contract over all families, and each family against plain scikit-learn."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from generated import SIDES, TASKS, nested, select, table, with_sides
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import accuracy_score, log_loss, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from fitgraph.families.network import batch_size
from fitgraph.families.registry import FAMILIES

SPACES = {
    "ridge": {"degree": [1, 3], "lambda": [0, 0.1, 30]},
    "lasso": {"degree": [1, 3], "lambda": [0.001, 0.03, 0.3]},
    "elastic_net": {"degree": 2, "lambda": [0.001, 0.03, 0.3], "l1_ratio": 0.4},
    "logistic": {"degree": [1, 2], "lambda": [0.3, 3, 30], "l1_ratio": [0, 0.5, 1]},
    "tree": {"depth": [1, 3, 6], "min_leaf": 8, "lambda": [0, 0.005, 0.03]},
    "knn": {"neighbors": [1, 5, 15]},
    "svm": {"kernel": ["rbf", "linear"], "gamma": 0.1, "lambda": [0.3, 3]},
    "kernel_ridge": {"bandwidth": [0.5, 2], "lambda": [0.01, 1]},
    "forest": {"min_leaf": 3, "trees": [3, 11]},
    "boosting": {"rounds": [5, 30], "leaves": [3, 6], "lambda": 2},
    "mlp": {"width": 8, "layers": [1, 2], "epochs": [3, 12], "lambda": 0.01},
    "torch_mlp": {"width": 8, "layers": 1, "epochs": [3, 12], "lambda": 0.01, "dropout": 0.1, "l1": 0.001},
}
CASES = [
    pytest.param(name, task, marks=[pytest.mark.torch] * (name == "torch_mlp"))
    for name, family in FAMILIES.items()
    for task in TASKS
    if (family.regression if task == "regression" else family.classification)
]
WITH_PEER = [case for case in CASES if case.values[0] != "torch_mlp"]
WITH_TWIN = [case for case in WITH_PEER if case.values[0] != "kernel_ridge"]  # test_kernel_ridge.py has its peers
# Smoothed or calibrated probabilities differ from scikit-learn's on purpose, so these compare labels.
BY_LABELS = ("tree", "knn", "svm", "forest")
TOLERANCE = {"tree": 0.02, "forest": 0.02, "svm": 1e-3, "mlp": 1e-4, "logistic": 1e-4, "knn": 1e-12}


def plain(family, task, p, rows):
    """The scikit-learn model that these settings describe."""
    number = task == "regression"

    def scaled(model):
        return make_pipeline(
            StandardScaler(), TransformedTargetRegressor(model, transformer=StandardScaler()) if number else model
        )

    def polynomial(model):
        return make_pipeline(
            StandardScaler(), PolynomialFeatures(int(p["degree"]), include_bias=False), StandardScaler(), model
        )

    match family:
        case "ridge":
            return polynomial(linear_model.Ridge(p["lambda"], solver="svd"))
        case "lasso" | "elastic_net":
            return polynomial(
                linear_model.ElasticNet(p["lambda"], l1_ratio=p.get("l1_ratio", 1), tol=1e-12, max_iter=10**6)
            )
        case "logistic":
            options = {"l1_ratio": p["l1_ratio"], "solver": "saga" if p["l1_ratio"] else "newton-cholesky"}
            return polynomial(linear_model.LogisticRegression(alpha=p["lambda"], tol=1e-7, max_iter=10**5, **options))
        case "tree":
            kind = tree.DecisionTreeRegressor if number else tree.DecisionTreeClassifier
            return kind(
                max_depth=int(p["depth"]), min_samples_leaf=int(p["min_leaf"]), ccp_alpha=p["lambda"], random_state=0
            )
        case "knn":
            kind = neighbors.KNeighborsRegressor if number else neighbors.KNeighborsClassifier
            return make_pipeline(StandardScaler(), kind(int(p["neighbors"])))
        case "svm":
            return scaled((svm.SVR if number else svm.SVC)(kernel=p["kernel"], gamma=0.1, C=1 / p["lambda"]))
        case "forest":
            kind = ensemble.RandomForestRegressor if number else ensemble.RandomForestClassifier
            return kind(int(p["trees"]), min_samples_leaf=int(p["min_leaf"]), random_state=0)
        case "boosting":
            options = {"num_leaves": int(p["leaves"]), "reg_lambda": p["lambda"], "n_estimators": int(p["rounds"])}
            return (LGBMRegressor if number else LGBMClassifier)(**options, n_jobs=1, verbose=-1)
        case "mlp":
            options = {
                "alpha": p["lambda"],
                "batch_size": batch_size(rows, 200),
                "learning_rate_init": 0.003,
                "random_state": 0,
            }
            kind = neural_network.MLPRegressor if number else neural_network.MLPClassifier
            return scaled(
                kind(
                    hidden_layer_sizes=[int(p["width"])] * int(p["layers"]),
                    max_iter=int(p["epochs"]),
                    n_iter_no_change=99,
                    **options,
                )
            )


def test_every_family_is_covered():
    assert set(SPACES) == set(FAMILIES)


@pytest.mark.parametrize(("family", "task"), WITH_TWIN)
def test_each_path_point_is_a_plain_fit(family, task):
    frame = table(task, 600, 3).assign(side=["train"] * 300 + ["validation"] * 300)
    metric = "rmse" if task == "regression" else "accuracy" if family in BY_LABELS else "log_loss"
    result = select(frame, families={family: SPACES[family]}, split_column="side", metric=metric)
    x, y = frame.drop(columns=["y", "side"]), frame["y"]
    assert len(result.trials) >= 2
    for point in result.trials.to_dict("records"):
        with warnings.catch_warnings(action="ignore"):
            model = plain(family, task, point, 300).fit(x[:300], y[:300])
        for part, rows in (("train", slice(300)), ("validation", slice(300, None))):
            if metric == "log_loss":
                expected = log_loss(y[rows], model.predict_proba(x[rows]))
            else:
                expected = (accuracy_score if metric == "accuracy" else root_mean_squared_error)(
                    y[rows], model.predict(x[rows])
                )
            tolerance = 0.01 if (family, task) == ("svm", "multiclass") else TOLERANCE.get(family, 1e-6)
            assert point[part] == pytest.approx(expected, rel=tolerance, abs=1e-12), point


@pytest.mark.parametrize("family", ["ridge", "lasso", "elastic_net", "logistic", "tree", "knn", "boosting"])
def test_the_nested_estimate_is_gridsearchcv_in_an_outer_loop(family):
    task = "binary" if family == "logistic" else "regression"
    space = SPACES[family] | ({"l1_ratio": 0} if family == "logistic" else {})
    frame = table(task, 400, 3).assign(fold=np.arange(400) % 5)
    metric, scoring = ("mse", "neg_mean_squared_error") if task == "regression" else ("log_loss", "neg_log_loss")
    result = select(frame, families={family: space}, fold_column="fold", test_size=0, metric=metric)
    points = result.trials.query("study == 'final'").to_dict("records")
    grid = {"model": [plain(family, task, point, 0) for point in points]}
    x, y, folds, losses = frame.filter(like="x"), frame["y"], frame["fold"], []
    for train, held in LeaveOneGroupOut().split(x, y, folds):
        search = GridSearchCV(
            make_pipeline("passthrough").set_params(steps=[("model", grid["model"][0])]),
            grid,
            scoring=scoring,
            cv=LeaveOneGroupOut(),
        )
        losses.append(-search.fit(x.iloc[train], y[train], groups=folds[train]).score(x.iloc[held], y[held]))
    assert nested(result) == pytest.approx(np.mean(losses), rel=TOLERANCE.get(family, 1e-6))


def run(frame, family, **settings):
    space = {
        name: values[-1] if name in ("l1_ratio", "layers") and isinstance(values, list) else values
        for name, values in SPACES[family].items()
    }
    return select(frame, families={family: space}, **SIDES, **settings)


@pytest.mark.parametrize(("family", "task"), CASES)
class TestContract:
    def test_a_path_point_equals_its_own_refit(self, family, task):
        frame = with_sides(table(task, 150))
        point = run(frame, family, nested=False).trials.iloc[-1]
        fixed = {name: point[name] for name in SPACES[family] if pd.notna(point[name])}
        alone = select(frame, families={family: fixed}, **SIDES, nested=False)
        assert alone.to_dict()["inner_best"] == pytest.approx(point["validation"], rel=1e-4)

    def test_column_order_changes_nothing(self, family, task):
        frame = with_sides(table(task, 150))
        first, second = (run(data, family, nested=False) for data in (frame, frame.iloc[:, ::-1]))
        pd.testing.assert_frame_equal(first.predictions, second.predictions)

    def test_the_model_pickles_clones_and_predicts_what_was_tested(self, family, task):
        frame = with_sides(table(task, 150))
        result, train = run(frame, family, nested=False), frame[frame["side"] == "train"]
        tested = result.predictions.query("part == 'test'")
        for model in (pickle.loads(pickle.dumps(result.model)), clone(result.model).fit(train, train["y"])):
            np.testing.assert_allclose(model.predict(frame.iloc[tested["row"]]), tested["prediction"], atol=1e-9)

    def test_weights_count_in_fitting_and_scoring(self, family, task):
        frame = with_sides(table(task, 420, noise=0.1))
        spoiled = np.random.default_rng(0).random(len(frame)) < 0.6
        frame = frame.assign(y=frame["y"].mask(spoiled, frame["y"].max() - frame["y"]), w=np.where(spoiled, 1e-4, 1))
        clean, more = table(task, 1000, seed=3, noise=0.1), {"nested": False}
        weighted, unweighted = run(frame, family, weight="w", **more), run(frame, family, drop="w", **more)
        assert weighted.model.score(clean, clean["y"]) > unweighted.model.score(clean, clean["y"])
        scaled = run(frame.assign(w=frame["w"] * 1024), family, weight="w", **more)
        assert scaled.to_dict()["inner_best"] == pytest.approx(weighted.to_dict()["inner_best"])

    @pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e12, 0), (100, 1.7e9), (1e-6, -1)])
    def test_the_scale_and_offset_of_inputs_change_nothing(self, family, task, scale, offset):
        frame = with_sides(table(task, 150))
        moved = frame.assign(**{name: frame[name] * scale + offset for name in ("x0", "x1")})
        if family == "boosting":  # LightGBM always has a bin's edge at zero, so the side of zero must be the same
            frame[["x0", "x1"]] += 10 * np.sign(offset)
        first, second = (run(data, family, nested=False) for data in (frame, moved))
        assert second.to_dict()["inner_best"] == pytest.approx(first.to_dict()["inner_best"], rel=1e-3)
        assert second.model.score(moved, frame["y"]) == pytest.approx(first.model.score(frame, frame["y"]), rel=1e-3)

    def test_renamed_or_rescaled_targets_change_nothing(self, family, task):
        frame = with_sides(table(task, 150))
        first = run(frame, family, nested=False)
        if task == "regression":
            second = run(frame.assign(y=frame["y"] + 1e6), family, nested=False)
            assert np.abs(second.model.predict(frame) - 1e6 - first.model.predict(frame)).mean() < 2e-3
            return
        names = {0: "z", 1: "a"} if task == "binary" else {0: "a", 1: "b", 2: "c"}
        second = run(
            frame.assign(y=frame["y"].map(names)), family, nested=False, positive="a" if task == "binary" else None
        )
        assert list(second.model.predict(frame)) == [names[label] for label in first.model.predict(frame)]
        columns = [list(second.model.classes_).index(names[label]) for label in first.model.classes_]
        np.testing.assert_allclose(second.model.predict_proba(frame)[:, columns], first.model.predict_proba(frame))


@pytest.mark.parametrize(
    ("task", "columns", "l1_ratio"), [("binary", 400, 0), ("binary", 400, 1), ("multiclass", 300, 0)]
)
def test_wide_logistic_regression_matches(task, columns, l1_ratio):
    rows = 60 if task == "binary" else 500
    frame = table(task, rows, columns)
    result = select(
        frame, families={"logistic": {"degree": 1, "lambda": 3, "l1_ratio": l1_ratio}}, test_size=0, nested=False
    )
    x = frame.drop(columns="y")
    peer = plain("logistic", task, {"degree": 1, "lambda": 3, "l1_ratio": l1_ratio}, rows).fit(x, frame["y"])
    np.testing.assert_allclose(result.model.predict_proba(x), peer.predict_proba(x), atol=2e-3)


@pytest.mark.parametrize("family", ["ridge", "lasso"])
def test_wide_regression_matches(family):
    frame = table(rows=50, columns=300).assign(fold=np.arange(50) % 5)
    point = {"degree": 1, "lambda": 0.05}
    result = select(frame, families={family: point}, test_size=0, fold_column="fold")
    x, folds = frame.filter(like="x"), {"cv": LeaveOneGroupOut(), "groups": frame["fold"]}
    expected = cross_val_predict(plain(family, "regression", point, 0), x, frame["y"], **folds)
    np.testing.assert_allclose(result.predictions["prediction"], expected, atol=1e-5)


def test_neighbour_ties_go_to_the_earlier_row():
    frame = pd.DataFrame({"x": [0.5, 1.5] * 20, "y": np.arange(40) * 1.1})
    model = select(frame, families={"knn": {"neighbors": 3}}, test_size=0).model
    np.testing.assert_allclose(model.predict(frame[:2]), [2.2, 3.3])


@pytest.mark.parametrize("family", ["mlp", "boosting"])
def test_a_fit_stops_once_it_only_gets_worse(family):
    steps, space = {"mlp": ("epochs", {"width": 64, "layers": 2}), "boosting": ("rounds", {"leaves": 16})}[family]
    result = select(
        table(rows=200, noise=3), families={family: {**space, "lambda": 0, steps: {"low": 1, "high": 5000}}}
    )
    path = result.trials.query("study == 'final'").set_index(steps)
    assert path.index.max() < 200
    assert result.to_dict()["selected"]["params"][steps] == path["validation"].idxmin() < path.index.max()


@pytest.mark.torch
def test_a_torch_network_learns_and_ships_without_torch():
    frame = table("binary", 400, noise=0.1)
    space = {"width": 32, "layers": 1, "lambda": 1e-4, "epochs": [40], "dropout": [0, 0.9], "l1": [0, 30]}
    result = select(frame, families={"torch_mlp": space}, nested=False, jobs=2)
    scores = result.trials.set_index(["dropout", "l1"])["train"]
    assert scores[0, 0] < 0.2 and scores[0.9, 0] > scores[0, 0] and scores[0, 30] > 0.6
    assert b"torch." not in pickle.dumps(result.model)


@pytest.mark.torch
@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_on_a_gpu_a_torch_network_is_repeatable_and_as_good_as_on_the_processor(task, monkeypatch):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    frame = table(task, 1500).assign(w=np.tile([1.0, 2.0, 3.0], 500))
    space = {"width": 32, "layers": 2, "lambda": 1e-3, "epochs": [10, 40], "dropout": 0.1, "l1": 0.001}
    settings = {"families": {"torch_mlp": space}, "weight": "w", "nested": False}
    torch.cuda.reset_peak_memory_stats()
    idle = torch.cuda.memory_allocated()
    on_gpu = select(frame, **settings).to_dict()
    assert torch.cuda.max_memory_allocated() > idle
    assert select(frame, **settings, jobs=4).to_dict() == on_gpu
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert on_gpu["inner_best"] == pytest.approx(select(frame, **settings).to_dict()["inner_best"], rel=0.05)


@pytest.mark.parametrize("family", [case.values[0] for case in WITH_PEER if case.values[1] == "regression"])
@pytest.mark.defaults
def test_the_scale_of_the_target_changes_nothing_in_a_default_space(family):
    frame = with_sides(table(rows=150))
    scores = [
        select(frame.assign(y=frame["y"] * scale), families=[family], trials=1, nested=False, **SIDES).to_dict()[
            "inner_best"
        ]
        / scale
        for scale in (1, 1e-9, 1e12)
    ]
    assert scores == pytest.approx([scores[0]] * 3, rel=0.01)


def test_an_svm_on_a_few_separable_rows_is_not_certain():
    frame = table("binary", 40).assign(x0=lambda frame: frame["x0"] + 9 * frame["y"])
    model = select(frame, families={"svm": {"gamma": 0.1, "lambda": 1}}, known="x0").model
    assert 0.9 < np.median(model.predict_proba(frame).max(axis=1)) < 0.999
