"""Gradient boosting with LightGBM: one fit passes through every number of rounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array, probabilities
from ..model.scaling import RankScale
from .base import Family, Grid, Parameter, Params, Path, Shape, Training, count, penalty, up_to
from .lightgbm_threads import one_quiet_thread

_ROUNDS = [1, 2, 4, 7, 10, 15, 20, 30, 40, 55, 75, 100, 130, 170, 220, 290, 380, 500, 650, 850, 1100, 1500]


class Boosting(Family):
    name = "boosting"
    trials = 12
    patience = 2
    rival_trials = 1
    parameters = (
        count("rounds", "low", on_path=True, most=100_000),
        count("leaves", "low", least=2, most=131_072),
        penalty(),
        Parameter("learning_rate", log=True, least=1e-6, plain=0.1),
        count("min_leaf", "high", plain=20),
        Parameter("column_share", least=0.001, most=1, plain=1.0),
        Parameter("row_share", least=0.01, most=1, plain=1.0),
        Parameter("splits", choices=("best", "random"), plain="best"),
        Parameter("bins", whole=True, log=True, least=2, most=65_535, plain=255),
        Parameter("smoothing", plain=0.0),
        Parameter("leaf_model", choices=("constant", "linear"), plain="constant"),
        Parameter("categories", choices=("flags", "sets"), plain="flags"),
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
            "smoothing": [0.0, 10.0],
            "leaf_model": ["constant", "linear"],
            "categories": ["sets", "flags"] if shape.flags else ["flags"],
        }

    def starters(self, shape: Shape) -> list[Params]:
        size, (few, most, _) = int(np.searchsorted([1000, 5000], shape.rows)), _column_shares(shape)
        names = ("leaves", "lambda", "learning_rate", "min_leaf", "column_share", "row_share", "splits", "leaf_model")
        rows = (0.7, 0.7, 1.0)[size]
        starters = [
            ((4, 8, 16)[size], 1.0, 0.1, 10, most, rows, "best", "linear"),
            ((8, 16, 32)[size], 1.0, 0.1, 3, most, rows, "best", "constant"),
            ((4, 8, 16)[size], 1.0, 0.1, 10, most, 0.7, "random", "linear"),
            ((32, 64, 128)[size], 1.0, 0.1, 3, 1.0, 1.0, "random", "constant"),
            ((2, 4, 8)[size], 1.0, 0.1, 3, few, 0.7, "best", "constant"),
            ((16, 32, 64)[size], 10.0, 0.05, 10, most, 0.7, "best", "constant"),
        ]
        # They take turns in how they read categories, as models that differ make a better average.
        return [
            dict(zip(names, values), smoothing=10.0 * (place in (1, 4)), categories=("sets", "flags")[place % 2])
            for place, values in enumerate(starters)
        ]

    def is_essential(self, shape: Shape) -> bool:
        return not shape.has_many_classes  # it grows a tree for each class in every round

    def promise(self, shape: Shape) -> float:
        return 2 if shape.one_unit else 20

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        as_sets = params["categories"] == "sets"
        columns = (shape.quantities + shape.flags / (16 if as_sets else 8)) * params["column_share"]
        leaves = min(params["leaves"], shape.rows / params["min_leaf"] / 2)
        each_row = 2.5e-8 + 2e-8 * (params["leaf_model"] == "linear")
        histograms = shape.rows * (each_row + columns * np.log2(params["leaves"]) * 4e-10)
        each_cut = 1.2e-8 if params["splits"] == "best" else 5e-9
        splitting = leaves * (3e-6 + columns * min(params["bins"], shape.rows / 3) * each_cut)
        # A path that runs to the default's end will most likely stop early.
        usual = (25 if shape.classes else 45) / params["learning_rate"]
        rounds = (
            min(max(path["rounds"]), usual)
            if path == {"rounds": self.defaults(shape, params)["rounds"]}
            else max(path["rounds"])
        )
        binning = shape.rows * (shape.quantities + shape.flags / 4) * 1.2e-7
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
    return [0.3, 0.6, 1.0] if shape.columns < 100 else [0.05, 0.2, 0.5]


@dataclass(frozen=True)
class Recoding:
    """From the prepared columns to those that the trees split."""

    scale: RankScale | None  # a linear leaf needs columns on one scale, and no value beyond those it saw
    levels: list[Array]  # each of these groups of flags becomes one last column of codes

    def __call__(self, x: Array) -> Array:
        return self.on_scaled(self.scale(x) if self.scale else x)

    def on_scaled(self, x: Array) -> Array:
        if not self.levels:
            return x
        codes = (x[:, flags] @ np.arange(1, len(flags) + 1, dtype=x.dtype) for flags in self.levels)
        return np.column_stack([np.delete(x, np.concatenate(self.levels), axis=1), *codes])


@dataclass(frozen=True)
class Boosted:
    booster: Any
    classes: int
    centre: float
    spread: float
    recoding: Recoding | None = None
    poisson: bool = False  # its scores are logarithms

    def __call__(self, x: Array) -> Array:
        x = self.recoding(x) if self.recoding else x
        # One thread for a few rows: starting more costs more than it saves.
        scores = self.booster.predict(x, raw_score=True, num_threads=1 if len(x) < 20_000 else 0)
        scores = np.exp(scores) if self.poisson else scores
        return np.asarray(probabilities(scores.reshape(len(x), -1), self.classes) * self.spread + self.centre)

    def __getstate__(self) -> dict[str, Any]:
        """With the trees in LightGBM's text format, which its later versions read."""
        return vars(self) | {"booster": self.booster.model_to_string()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        import lightgbm

        vars(self).update(state)
        if isinstance(self.booster, str):  # format 1 pickled the booster itself
            vars(self)["booster"] = lightgbm.Booster(model_str=self.booster)


class _BoostingPath(Path):
    @one_quiet_thread()
    def __init__(self, data: Training, params: Params, path: Grid) -> None:
        import lightgbm

        # LightGBM holds targets in single precision.
        self.centre, self.spread = (0.0, float(data.y.mean())) if data.poisson else data.target_scale
        self.poisson = data.poisson
        # LightGBM fits linear leaves in single precision, and none for a quantile.
        scale = RankScale(np.float32) if params["leaf_model"] == "linear" and data.quantile is None else None
        self.recoding = Recoding(scale, data.levels if params["categories"] == "sets" else [])
        x = self.recoding.on_scaled(scale.fit_transform(data.x, data.quantities, data.weights) if scale else data.x)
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
            "path_smooth": params["smoothing"],
            "linear_tree": scale is not None,
            "linear_lambda": 1,
            # LightGBM's defaults would not let a level of under a hundred rows stand apart.
            "min_data_per_group": 10,
            "cat_l2": 5,
            "seed": data.seed,
            "metric": "None",
            "num_threads": 1,
            "force_row_wise" if x.shape[1] <= 100 else "force_col_wise": True,
            "feature_pre_filter": False,
            "verbosity": -1,
        }
        coded, y = list(range(x.shape[1] - len(self.recoding.levels), x.shape[1])), (data.y - self.centre) / self.spread
        train = lightgbm.Dataset(x, y, weight=data.weights, categorical_feature=coded, params=options)
        self.booster = lightgbm.Booster(options, train)
        if len(data.evaluated):
            evaluated = self.recoding(data.evaluated)
            self.booster.add_valid(train.create_valid(evaluated, np.zeros(len(evaluated)), params=options), "")
        self.rounds, self.classes, self.check_time = path["rounds"], data.classes, data.check_time
        self.seen: list[Array] = []
        self.iterations: list[int] = []  # fewer than the rounds where a round found no split

    @one_quiet_thread()
    def _reach(self, points: int) -> None:
        def keep(predictions: Array, _: Any) -> tuple[str, float, bool]:
            self.seen.append(predictions * self.spread + self.centre)
            return "", 0.0, False

        for point in range(len(self.iterations), points):
            for _ in range(self.rounds[point - 1] if point else 0, self.rounds[point]):
                self.check_time()
                self.booster.update()
            self.iterations.append(self.booster.current_iteration())
            # The booster keeps the evaluated rows' scores current, which is far cheaper than predicting.
            self.booster.eval_valid(keep)

    def predictions(self, points: int) -> Array:
        self._reach(points)
        return np.array(self.seen[:points])

    def predictor(self, point: int) -> Boosted:
        import lightgbm

        self._reach(point + 1)
        cut = lightgbm.Booster(model_str=self.booster.model_to_string(self.iterations[point]))
        return Boosted(cut, self.classes, self.centre, self.spread, self.recoding, self.poisson)


def _objective(data: Training) -> dict[str, Any]:
    if data.classes > 2:
        return {"objective": "multiclass", "num_class": data.classes}
    if data.classes:
        return {"objective": "binary"}
    if data.quantile is None:
        return {"objective": "poisson" if data.poisson else "regression"}
    return {"objective": "quantile", "alpha": data.quantile}
