"""Ordinary tables on which a run with only the target named could go wrong, at any size and seed."""

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors


def noise(rows, columns=5, seed=0, positives=0.5):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, columns)), columns=[f"m{n}" for n in range(columns)])
    return frame.assign(y=(random.permutation(rows) < positives * rows).astype(int))


def visits(patients, each, seed, key=None, spelled="{}", alike=0.0, vitals=False):
    """No signal: a label drawn for each patient. `alike` is the share of each measurement that is the patient's own."""
    random, own = np.random.default_rng([seed, 1]), noise(patients, seed=seed)
    if vitals:
        own = own.assign(age=random.integers(25, 80, patients), height=random.normal(170, 9, patients).round())
    if key:
        numbers = 1000 + random.choice(9000, patients, replace=False)
        own[key] = numbers if spelled == "{}" else [spelled.format(number) for number in numbers]
    frame = own.loc[own.index.repeat(each)]
    for name in frame.filter(regex=r"^m\d"):
        frame[name] = alike**0.5 * frame[name] + (1 - alike) ** 0.5 * random.normal(size=len(frame))
    frame = frame.sample(frac=1, random_state=seed)
    return frame.reset_index(drop=True), frame.index.to_numpy()


def rounded_twice(rows, columns, seed, places):
    frame = noise(rows, columns, seed)
    return pd.concat([frame, frame.round(places)], ignore_index=True), np.tile(np.arange(rows), 2)


def smote(rows, columns, seed, positives, places=12):
    frame, random = noise(rows, columns, seed, positives), np.random.default_rng([seed, 1])
    rare = frame[frame["y"] == 1].to_numpy()
    nearest = NearestNeighbors(n_neighbors=5).fit(rare).kneighbors(return_distance=False)
    first = random.integers(len(rare), size=rows - 2 * len(rare))
    second = nearest[first, random.integers(5, size=len(first))]
    made = rare[first] + random.random((len(first), 1)) * (rare[second] - rare[first])
    return pd.concat([frame, pd.DataFrame(made, columns=frame.columns)], ignore_index=True).round(places)


def in_runs(rows, run, seed, name, widest_gap):
    gaps = np.random.default_rng([seed, 1]).integers(1, widest_gap, rows)
    return noise(rows, seed=seed).assign(y=np.arange(rows) // run % 2, **{name: 40_000 + gaps.cumsum()})


def houses(rows, places, seed, name, spelled):
    """Prices that depend on a place, which new houses share, and which has facts of its own."""
    random = np.random.default_rng(seed)
    place, area = random.integers(places, size=rows), random.normal(110, 25, rows).round()
    frame = pd.DataFrame({name: [spelled.format(n) for n in place], "size": area, "rooms": random.integers(1, 7, rows)})
    frame = frame.assign(built=random.integers(1900, 2020, rows), garden=random.gamma(2, 40, rows).round(1))
    frame = frame.assign(to_centre=random.uniform(1, 20, places).round(2)[place])
    return frame.assign(y=300 + area + random.normal(0, 50, places)[place] + random.normal(0, 15, rows))


def wandering_sales(days, seed, name="date", step=1.5):
    random, dates = np.random.default_rng(seed), pd.date_range("2021-01-04", periods=days)
    promotion = random.random(days) < 0.2
    sales = 300 + random.normal(0, step, days).cumsum() + 8 * promotion + random.normal(0, 3, days)
    return pd.DataFrame({name: dates, "promotion": promotion, "y": sales})


def with_births(rows, seed, name):
    frame, random = noise(rows, seed=seed), np.random.default_rng([seed, 1])
    age = random.uniform(18, 85, rows)
    born = pd.Timestamp("2024-01-01") - pd.to_timedelta((age * 365.25).round(), unit="D")
    return frame.assign(y=frame["m0"] + (age / 30) ** 2 + random.normal(size=rows), **{name: born})


def churn(rows, seed, name, filled, default=None, reasons=("price", "moved", "service")):
    frame, random = noise(rows, seed=seed), np.random.default_rng([seed, 1])
    left = frame["m0"] + random.logistic(size=rows) > 1.2
    told = left & (random.random(rows) < filled)
    return frame.assign(y=left.astype(int), **{name: pd.Series(random.choice(reasons, rows)).where(told, default)})


def claims(rows, seed, rate=0.0):
    frame, random = noise(rows, seed=seed), np.random.default_rng([seed, 1])
    return frame.assign(y=np.minimum(random.poisson(np.exp(rate + 0.4 * frame["m0"] - 0.3 * frame["m1"])), 7))


def prices(rows, seed, spread=0.35):
    frame, random = noise(rows, seed=seed), np.random.default_rng([seed, 1])
    score = 0.6 * frame["m0"] + 0.4 * frame["m1"] - 0.3 * frame["m2"]
    return frame.assign(y=np.exp(5.5 + score + random.normal(0, spread, rows)))


def skewed_inputs(rows, seed):
    frame, random = np.exp(noise(rows, 4, seed)), np.random.default_rng([seed, 1])
    return frame.assign(y=np.log(frame["m0"]) + np.sqrt(frame["m1"] * frame["m2"]) + random.normal(0, 0.4, rows))


def series(days, seed, shape):
    random, day = np.random.default_rng(seed), np.arange(days)
    level = {
        "growth": 100 * np.exp(day / 600) + random.normal(0, 3, days),
        "line": 50 + 0.2 * day + random.normal(0, 2, days),
        "walk": 500 + random.normal(0, 2, days).cumsum(),
    }[shape]
    return pd.DataFrame({"day": pd.date_range("2020-01-01", periods=days), "x": random.normal(size=days), "y": level})


def hourly_demand(days, seed):
    """A weekly pattern that is too jagged for a date's smooth parts."""
    random, hours = np.random.default_rng(seed), pd.date_range("2023-01-02", periods=24 * days, freq="h")
    pattern = np.resize(random.uniform(20, 300, 168), len(hours))
    return pd.DataFrame({"hour": hours, "y": pattern + random.normal(0, 5, len(hours))})
