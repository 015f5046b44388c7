"""Gradient boosting with LightGBM: one fit passes through every number of rounds."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model.arrays import Array, probabilities
from .base import Family, Grid, Parameter, Params, Path, Shape, Training, count, penalty, up_to

_THREAD = threading.local()
_ROUNDS = [1, 2, 4, 7, 10, 15, 20, 30, 40, 55, 75, 100, 130, 170, 220, 290, 380, 500, 650, 850, 1100, 1500]


class Boosting(Family):
    name = "boosting"
    trials = 12
    patience = 2
    parameters = (
        count("rounds", "low", on_path=True),
        count("leaves", "low", least=2, most=131_072),
        penalty(),
        Parameter("learning_rate", log=True, least=1e-6, plain=0.1),
        count("min_leaf", "high", plain=20),
        Parameter("column_share", least=0.001, most=1, plain=1.0),
        Parameter("row_share", least=0.01, most=1, plain=1.0),
        Parameter("splits", choices=("best", "random"), plain="best"),
        Parameter("bins", whole=True, log=True, least=2, most=65_535, plain=255),
    )

    def defaults(self, shape: Shape, params: Params) -> Grid:
        return {
            "rounds": up_to(_ROUNDS, 500 if shape.rows < 500 or shape.rows > 60_000 else 1100),
            "leaves": up_to([2, 4, 8, 16, 32, 64, 128], max(8, min(32, shape.rows / 15), shape.rows / 100)),
            "lambda": [0.0, 1.0, 10.0, 100.0],
            "learning_rate": [0.05, 0.1],
            "min_leaf": [3, 10, 30],
            "column_share": _column_shares(shape),
            "row_share": [0.7, 1.0],
            "splits": ["best", "random"],
            # On a small table, trying every cut costs most of the time and gains nothing.
            "bins": [63 if shape.rows < 8000 else 255],
        }

    def starters(self, shape: Shape) -> list[Params]:
        size, (few, most, _) = int(np.searchsorted([1000, 5000], shape.rows)), _column_shares(shape)
        names = ("leaves", "lambda", "learning_rate", "min_leaf", "column_share", "row_share", "splits")
        starters = [
            ((8, 16, 32)[size], 1.0, 0.1, 10, most, (0.7, 0.7, 1.0)[size], "best"),
            ((4, 4, 8)[size], 1.0, 0.1, 3, few, 0.7, "best"),
            ((16, 32, 64)[size], 1.0, 0.1, 3, 1.0, 1.0, "random"),
            ((32, 64, 128)[size], 10.0, 0.05, 10, most, 0.7, "best"),
            ((4, 4, 8)[size], 10.0, 0.1, 10, most, 0.7, "random"),
            (2, 1.0, 0.1, 10, few, 0.7, "best"),
        ]
        return [dict(zip(names, values)) for values in starters]

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        columns = (shape.quantities + shape.flags / 4) * params["column_share"]
        leaves = min(params["leaves"], shape.rows / params["min_leaf"] / 2)
        histograms = shape.rows * (1.5e-8 + columns * np.log2(params["leaves"]) * 2e-10)
        splitting = leaves * (2e-6 + columns * min(params["bins"], shape.rows / 3) * 6e-9)
        # A path that runs to the default's end will most likely stop early.
        usual = (35 if shape.classes else 60) / params["learning_rate"]
        rounds = (
            min(max(path["rounds"]), usual)
            if path == {"rounds": self.defaults(shape, params)["rounds"]}
            else max(path["rounds"])
        )
        binning = shape.rows * shape.width * 5e-8
        return float(3e-3 + binning + rounds * (2e-5 + shape.outputs * (histograms + splitting)))

    def fit(self, data: Training, params: Params, path: Grid) -> Path:
        return _BoostingPath(data, params, path)

    def unavailable(self) -> str | None:
        try:
            import lightgbm  # noqa: F401
        except OSError:
            return "LightGBM cannot load the OpenMP library (on macOS: brew install libomp)"
        return None

    def requirements(self) -> list[str]:
        return ["lightgbm"]


def _column_shares(shape: Shape) -> list[float]:
    return [0.3, 0.6, 1.0] if shape.width < 100 else [0.05, 0.2, 0.5]


@dataclass(frozen=True)
class Boosted:
    booster: Any
    classes: int
    centre: float
    spread: float

    def __call__(self, x: Array) -> Array:
        # One thread for a few rows: starting more costs more than it saves.
        scores = self.booster.predict(x, raw_score=True, num_threads=1 if len(x) < 20_000 else 0)
        return probabilities(scores.reshape(len(x), -1), self.classes) * self.spread + self.centre


class _BoostingPath(Path):
    def __init__(self, data: Training, params: Params, path: Grid) -> None:
        import lightgbm

        # LightGBM holds targets in single precision.
        self.centre, self.spread = data.target_scale
        options = {
            **_objective(data),
            "num_leaves": params["leaves"],
            "lambda_l2": params["lambda"],
            "learning_rate": params["learning_rate"],
            "min_data_in_leaf": params["min_leaf"],
            "feature_fraction": params["column_share"],
            "bagging_fraction": params["row_share"],
            "bagging_freq": 1,
            "extra_trees": params["splits"] == "random",
            "max_bin": params["bins"],
            "seed": data.seed,
            "metric": "None",
            "num_threads": 1,
            "force_row_wise" if data.x.shape[1] <= 100 else "force_col_wise": True,
            "feature_pre_filter": False,
            "verbosity": -1,
        }
        train = lightgbm.Dataset(data.x, (data.y - self.centre) / self.spread, weight=data.weights, params=options)
        self.booster = lightgbm.Booster(options, train)
        if len(data.watched):
            self.booster.add_valid(train.create_valid(data.watched, np.zeros(len(data.watched)), params=options), "")
        self.rounds, self.classes, self.check_time = path["rounds"], data.classes, data.check_time
        self.seen: list[Array] = []
        self.iterations: list[int] = []  # fewer than the rounds where a round found no split

    def _reach(self, points: int) -> None:
        def keep(predictions: Array, _: Any) -> tuple[str, float, bool]:
            self.seen.append(predictions * self.spread + self.centre)
            return "", 0.0, False

        _quieten_this_thread()
        for point in range(len(self.iterations), points):
            for _ in range(self.rounds[point - 1] if point else 0, self.rounds[point]):
                self.check_time()
                self.booster.update()
            self.iterations.append(self.booster.current_iteration())
            # The booster keeps the watched rows' scores current, which is far cheaper than predicting.
            self.booster.eval_valid(keep)

    def predictions(self, points: int) -> Array:
        self._reach(points)
        return np.array(self.seen[:points])

    def predictor(self, point: int) -> Boosted:
        import lightgbm

        self._reach(point + 1)
        cut = lightgbm.Booster(model_str=self.booster.model_to_string(self.iterations[point]))
        return Boosted(cut, self.classes, self.centre, self.spread)


def _quieten_this_thread() -> None:
    """LightGBM's log level is per thread, and only parsing parameters sets it. A fit may move between threads."""
    import lightgbm

    if not hasattr(_THREAD, "is_quiet"):
        _THREAD.is_quiet = bool(lightgbm.Dataset(np.zeros((1, 1)), params={"verbosity": -1}).construct())


def _objective(data: Training) -> dict[str, Any]:
    if data.classes > 2:
        return {"objective": "multiclass", "num_class": data.classes}
    if data.classes:
        return {"objective": "binary"}
    if data.quantile is None:
        return {"objective": "regression"}
    return {"objective": "quantile", "alpha": data.quantile}
