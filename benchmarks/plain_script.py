"""What a user would write without fitgraph. With `empty`, a flow that only logs one figure."""

import sys

import matplotlib.figure
import mlflow
import numpy as np
import optuna
import pandas as pd
from prefect import flow, task
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler


def model(degree, alpha):
    return make_pipeline(
        StandardScaler(), PolynomialFeatures(degree, include_bias=False), StandardScaler(), Ridge(alpha)
    )


@task
def search(x, y, folds):
    def objective(trial):
        params = {
            "degree": trial.suggest_int("degree", 1, 3),
            "alpha": trial.suggest_float("alpha", 1e-3, 1e3, log=True),
        }
        error = -cross_val_score(model(**params), x, y, cv=folds, scoring="neg_root_mean_squared_error").mean()
        with mlflow.start_run(nested=True):
            mlflow.log_params(params)
            mlflow.log_metric("rmse", error)
        return error

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, 40)
    return model(**study.best_params).fit(x, y)


@task
def draw():
    figure = matplotlib.figure.Figure()
    figure.subplots().plot([1, 2, 3])
    mlflow.log_figure(figure, "figure.png")


@flow
def select_model(path):
    with mlflow.start_run():
        draw()
        if path == "empty":
            return
        frame = pd.read_csv(path)
        x, x_test, y, y_test = train_test_split(
            frame.drop(columns="y").to_numpy(), frame["y"].to_numpy(), test_size=0.2
        )
        errors = [root_mean_squared_error(y[j], search(x[i], y[i], 4).predict(x[j])) for i, j in KFold(5).split(x)]
        final = search(x, y, 5)
        mlflow.log_metrics({"nested": np.mean(errors), "test": root_mean_squared_error(y_test, final.predict(x_test))})
        mlflow.sklearn.log_model(final, name="model")


if __name__ == "__main__":
    select_model(sys.argv[1])
