"""Tables for the shipped examples, read with `data: example:NAME`."""

from collections.abc import Callable

import numpy as np
import pandas as pd
lazy from sklearn import datasets

from ..core.errors import InputError, suggestion


def _bundled(name: str, target: str) -> pd.DataFrame:
    data = getattr(datasets, f"load_{name}")(as_frame=True)
    named = name in ("iris", "breast_cancer")
    return data.data.assign(**{target: data.target_names[data.target] if named else data.target})


def _curve() -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = np.linspace(0, 1, 50)
    return pd.DataFrame({"x": x, "y": np.sin(2 * np.pi * x) + random.normal(0, 0.3, len(x))})


def _sales(weeks: int = 420, stores: int = 8) -> pd.DataFrame:
    """Weekly sales with a season and promotions. Each lag is older than the four-week gap."""
    random = np.random.default_rng(0)
    dates = pd.date_range("2016-01-04", periods=weeks + 52, freq="7D")
    frame = pd.MultiIndex.from_product([dates, [f"S{n}" for n in range(stores)]]).to_frame(False, ["week", "store"])
    size = np.tile(random.uniform(60, 200, stores), len(dates))
    season = 1 + 0.35 * np.sin(2 * np.pi * frame["week"].dt.day_of_year / 365.25)
    frame["promotion"] = random.random(len(frame)) < 0.2
    frame["units"] = random.poisson(
        size * season * (1 + 0.3 * frame["promotion"]) * random.gamma(60, 1 / 60, len(frame))
    )
    for lag in (5, 52):
        frame[f"units_{lag}_weeks_ago"] = frame.groupby("store")["units"].shift(lag)
    return frame.dropna().reset_index(drop=True)


def _iris_with_outliers() -> pd.DataFrame:
    iris = _bundled("iris", "species").set_axis(["sepal_length", "sepal_width", "length", "width", "species"], axis=1)
    frame = iris.loc[iris["species"] != "setosa", ["length", "width", "species"]]
    outliers = pd.DataFrame({"length": [3.0, 3.2, 3.1, 6.8, 6.9], "width": [1.0, 1.1, 0.9, 2.3, 2.4]})
    return pd.concat([frame, outliers.assign(species=["virginica"] * 3 + ["versicolor"] * 2)], ignore_index=True)


def _smudged_digits() -> pd.DataFrame:
    """One label in ten is drawn at random, which gives a network something to overlearn."""
    frame, random = _bundled("digits", "digit"), np.random.default_rng(0)
    return frame.assign(digit=frame["digit"].mask(random.random(len(frame)) < 0.1, random.integers(0, 10, len(frame))))


def _crossing() -> pd.DataFrame:
    """A mostly straight boundary with one corner that only enough rows reveal."""
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 6))
    score = 1.5 * x[:, 0] + x[:, 1] + 0.5 * x[:, 2] - 4 * ((x[:, 0] > 0.3) & (x[:, 3] > 0.3))
    frame = pd.DataFrame(x, columns=[f"x{n}" for n in range(6)])
    return frame.assign(bought=random.random(len(x)) < 1 / (1 + np.exp(-1.5 * score)))


def _wide() -> pd.DataFrame:
    """Only the first five of 500 columns matter."""
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 500))
    frame = pd.DataFrame(x, columns=[f"gene_{n:03}" for n in range(500)])
    return frame.assign(response=x[:, :5] @ [2.0, -2.0, 1.5, -1.5, 1.0] + random.normal(size=len(x)))


_SAMPLES: dict[str, Callable[[], pd.DataFrame]] = {
    "breast_cancer": lambda: _bundled("breast_cancer", "diagnosis"),
    "diabetes": lambda: _bundled("diabetes", "progression"),
    "digits": lambda: _bundled("digits", "digit"),
    "smudged_digits": _smudged_digits,
    "curve": _curve,
    "sales": lambda: _sales().iloc[:-32],
    "sales_next_month": lambda: _sales().iloc[-32:].drop(columns="units"),
    "iris_with_outliers": _iris_with_outliers,
    "crossing": _crossing,
    "wide": _wide,
}


def load_sample(name: str) -> pd.DataFrame:
    if name not in _SAMPLES:
        raise InputError(f"There is no example table {name!r}. {suggestion(name, _SAMPLES)}")
    return _SAMPLES[name]()
