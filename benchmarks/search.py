"""select() beside nested GridSearchCV and scikit-learn's path estimators: same folds, grid and cores."""

import warnings

import numpy as np
from joblib import Parallel, cpu_count, delayed
from lightgbm import LGBMRegressor
from sklearn import linear_model as lm
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import fitgraph

from .common import generated, geometric_mean, header, row, timed

LAMBDAS, PENALTIES, DEGREES = np.logspace(-3, 3, 20), np.logspace(-4, 0, 20), [1, 2, 3]
DEPTHS, NEIGHBORS, ROUNDS = list(range(1, 21)), list(range(1, 41, 2)), list(range(20, 201, 20))
TREES, EPOCHS = [10, 20, 40, 60, 80, 100], [5, 10, 20, 30, 40]


def scaled(model, powers=False):
    expand = [("powers", PolynomialFeatures(include_bias=False)), ("rescale", StandardScaler())] * powers
    return Pipeline([("scale", StandardScaler()), *expand, ("m", model)])


# family: columns, classes, our space, the peer, its grid
CASES = {
    "ridge": (
        8,
        False,
        {"degree": DEGREES, "lambda": LAMBDAS},
        scaled(lm.Ridge(), True),
        {"powers__degree": DEGREES, "m__alpha": LAMBDAS},
    ),
    "lasso": (
        8,
        False,
        {"degree": [1, 2], "lambda": PENALTIES},
        scaled(lm.Lasso(), True),
        {"powers__degree": [1, 2], "m__alpha": PENALTIES},
    ),
    "logistic": (
        45,
        True,
        {"degree": 1, "lambda": LAMBDAS},
        scaled(lm.LogisticRegression(max_iter=1000)),
        {"m__alpha": LAMBDAS},
    ),
    "tree": (
        12,
        False,
        {"depth": DEPTHS, "min_leaf": 5, "lambda": 0},
        DecisionTreeRegressor(min_samples_leaf=5, random_state=0),
        {"max_depth": DEPTHS},
    ),
    "knn": (12, False, {"neighbors": NEIGHBORS}, scaled(KNeighborsRegressor()), {"m__n_neighbors": NEIGHBORS}),
    "boosting": (
        12,
        False,
        {"rounds": ROUNDS, "leaves": [7, 31], "lambda": 0},
        LGBMRegressor(n_jobs=1, verbose=-1),
        {"n_estimators": ROUNDS, "num_leaves": [7, 31]},
    ),
    "svm": (
        20,
        True,
        {"gamma": [0.01, 0.1], "lambda": [0.1, 0.3, 1, 3, 10]},
        scaled(SVC()),
        {"m__gamma": [0.01, 0.1], "m__C": [10, 1 / 0.3, 1, 1 / 3, 0.1]},
    ),
    "forest": (
        8,
        False,
        {"min_leaf": 5, "trees": TREES},
        RandomForestRegressor(min_samples_leaf=5, random_state=0),
        {"n_estimators": TREES},
    ),
    "mlp": (
        12,
        True,
        {"width": [16, 64], "layers": 1, "epochs": EPOCHS, "lambda": 0.01},
        scaled(MLPClassifier(alpha=0.01, learning_rate_init=0.003, random_state=0)),
        {"m__hidden_layer_sizes": [16, 64], "m__max_iter": EPOCHS},
    ),
}
HEADLINE = ("ridge", "lasso", "logistic", "tree", "knn", "boosting")
PATH_PEERS = {
    "ridge": lambda cv: lm.RidgeCV(LAMBDAS, cv=cv, scoring="neg_mean_squared_error"),
    "lasso": lambda cv: lm.LassoCV(alphas=PENALTIES, cv=cv),
    "logistic": lambda cv: lm.LogisticRegressionCV(alphas=LAMBDAS, cv=cv, scoring="neg_log_loss", max_iter=1000),
}


def outer_loop(make_search, frame, scoring, cores):
    """The nested estimate and the final model, as a careful user gets them from scikit-learn."""
    x, y, folds = frame.filter(like="x").to_numpy(), frame["y"].to_numpy(), frame["fold"].to_numpy()

    def study(fold):
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            search = make_search(PredefinedSplit(folds[folds != fold])).fit(x[folds != fold], y[folds != fold])
            return abs(get_scorer(scoring)(search, x[folds == fold], y[folds == fold])) if fold >= 0 else None

    return float(np.mean(Parallel(cores)(map(delayed(study), range(-1, 5)))[1:]))


def compare(family, frame, space, make_search, cores):
    metric = "accuracy" if family == "svm" else "log_loss" if CASES[family][1] else "mse"
    scoring = {"mse": "neg_mean_squared_error", "log_loss": "neg_log_loss"}.get(metric, metric)
    settings = {"fold_column": "fold", "test_size": 0, "metric": metric, "diagnose": False, "jobs": cores}
    ours, record = timed(lambda: fitgraph.select(frame, "y", families={family: space}, **settings).to_dict(), 2)
    theirs, estimate = timed(lambda: outer_loop(lambda cv: make_search(cv, scoring), frame, scoring, cores))
    row(
        family,
        len(frame),
        cores,
        ours,
        theirs,
        f"{theirs / ours:.1f}×",
        f"{record['nested']['estimate']:.4f}",
        f"{estimate:.4f}",
    )
    return theirs / ours


def table_for(family, rows, columns=None):
    return generated(rows, columns or CASES[family][0], CASES[family][1]).assign(fold=np.arange(rows) % 5)


def main(*families):
    cores, titles = (
        cpu_count(),
        ("family", "rows", "cores", "select, s", "peer, s", "ratio", "our estimate", "the peer's"),
    )
    # The peer's worker processes are started and warmed before any timing.
    Parallel(cores)(delayed(LGBMRegressor)() for _ in range(8 * cores))
    outer_loop(lambda cv: GridSearchCV(CASES["ridge"][3], {}, cv=cv), table_for("ridge", 100), "r2", cores)
    header(*titles)
    ratios = {}
    for family in families or CASES:
        _, _, space, peer, grid = CASES[family]
        for rows in (2000, 6000) if family in HEADLINE else (2000,):
            search = lambda cv, scoring, peer=peer, grid=grid: GridSearchCV(peer, grid, cv=cv, scoring=scoring)  # noqa: E731
            ratios[family, rows] = compare(family, table_for(family, rows), space, search, cores)
    if headline := [ratio for (family, _), ratio in ratios.items() if family in HEADLINE]:
        print(f"\nGeometric mean over {', '.join(HEADLINE)}: {geometric_mean(headline):.1f}×")

    print("\nBeside RidgeCV, LassoCV and LogisticRegressionCV in an outer loop, at degree 1 on 45 columns:")
    header(*titles)
    for family in (name for name in families or PATH_PEERS if name in PATH_PEERS):
        for rows in (2000, 20_000):
            search = lambda cv, _, family=family: scaled(PATH_PEERS[family](cv))  # noqa: E731
            compare(family, table_for(family, rows, 45), CASES[family][2] | {"degree": 1}, search, cores)
