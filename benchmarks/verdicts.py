"""Whether the verdict names a known trouble, the first advice helps, and the forecast holds."""

import numpy as np
from joblib import Parallel, delayed

from .common import header, row
from .simulated import KINDS, Kind, bends, labels, numbers, only

NO_PENALTY = {"lambda": 0}


def wave(x):
    return np.sin(2 * x[:, 0])


def saddle(x):
    return x[:, 0] * x[:, 1]


# Each trouble is there by construction: what the model may be, against what made the table.
TROUBLES = {
    "a line for a wave": ("high_bias", Kind(400, numbers(1, wave, 0.3), only("ridge", degree=1))),
    "a line for a saddle": ("high_bias", Kind(500, labels(3, 4, signal=saddle), only("logistic", degree=1))),
    "far too much lambda": (
        "high_bias",
        Kind(500, numbers(6, noise=0.5), only("ridge", degree=1, **{"lambda": [1000, 3000]})),
    ),
    "a stump": ("high_bias", Kind(800, numbers(4, bends, 0.3), only("tree", depth=[1, 2], min_leaf=5, **NO_PENALTY))),
    "five rounds": ("high_bias", Kind(500, numbers(4, bends, 0.3), only("boosting", rounds=5, leaves=8, **NO_PENALTY))),
    "degree 4 on 5 columns": (
        "high_variance",
        Kind(500, numbers(5, noise=0.4), only("ridge", degree=4, **{"lambda": 1})),
    ),
    "an unpruned tree": (
        "high_variance",
        Kind(600, numbers(4, lambda x: 2.0 * (x[:, 0] > 0), 0.5), only("tree", depth=25, min_leaf=1, **NO_PENALTY)),
    ),
    "one neighbour": ("high_variance", Kind(500, numbers(2, wave, 0.4), only("knn", neighbors=1))),
    "too few rows (150 × 60)": ("high_variance", Kind(150, numbers(60, noise=0.5), only("ridge", degree=1))),
    "few of many columns": (
        "high_variance",
        Kind(250, numbers(150, lambda x: 2 * x[:, 0] - 2 * x[:, 1]), only("ridge", degree=1)),
    ),
    "the right line": ("good_fit", Kind(1500, numbers(5), only("ridge", degree=[1, 2]))),
    "the right boundary": ("good_fit", Kind(1500, labels(4, 1.5), only("logistic", degree=[1, 2]))),
    "a forest on steps": (
        "good_fit",
        Kind(1000, numbers(3, lambda x: 3.0 * (x[:, 0] > 0)), only("forest", min_leaf=20, trees=20)),
    ),
    "noise, numbers": ("no_signal", Kind(300, numbers(6, lambda x: 0), only("ridge", degree=[1, 2]))),
    "noise, classes": ("no_signal", Kind(300, labels(6, 0), only("knn"))),
}


def diagnosed(name, seed):
    trouble, kind = TROUBLES[name]
    result = kind.select(seed)
    diagnosis, helped = result.to_dict()["diagnosis"], np.nan
    if (
        diagnosis["advice"]
        and (first := diagnosis["advice"][0])
        and (first["settings"] or first["code"] == "more_rows")
    ):
        rows = 2 * kind.rows if first["code"] == "more_rows" else None
        budget = {"trials": 2} if first["code"] == "other_family" else {}  # only to save time
        followed = kind.select(seed, rows, diagnose=False, nested=False, **budget, **(first["settings"] or {}))
        helped = kind.true_error(followed, seed, 8000) < kind.true_error(result, seed, 8000)
    return diagnosis["verdict"] == trouble, helped


def forecast(name, seed):
    kind = KINDS[name]
    ahead = kind.select(seed).to_dict()["diagnosis"]["forecast"]
    truth = kind.true_error(kind.select(seed, 2 * kind.rows, diagnose=False, nested=False), seed, 8000)
    return ahead["low"] <= truth <= ahead["high"], (ahead["high"] - ahead["low"]) / truth


def main(repeats=20, first=5000):
    seeds = range(int(first), int(first) + int(repeats))
    header("table", "trouble", "verdict right", "advice given", "first advice helped")
    runs = {}
    for name, (trouble, _) in TROUBLES.items():
        right, helped = (
            runs.setdefault(name, np.array(Parallel(-1)(delayed(diagnosed)(name, s) for s in seeds), float))
        ).T
        given = helped[~np.isnan(helped)]
        row(name, trouble, f"{right.mean():.0%}", len(given), f"{given.mean():.0%}" if len(given) else "")
    right, helped = np.concatenate(list(runs.values())).T
    row("**all**", "", f"**{right.mean():.1%}**", int((~np.isnan(helped)).sum()), f"**{np.nanmean(helped):.1%}**")

    header("kind", "forecast holds the truth", "median width, as a share of it")
    held = []
    for name in KINDS:
        holds, widths = np.array(Parallel(-1)(delayed(forecast)(name, seed) for seed in seeds)).T
        held.append(holds.mean())
        row(name, f"{holds.mean():.0%}", f"{np.median(widths):.2f}")
    row("**all**", f"**{np.mean(held):.1%}**", "")
