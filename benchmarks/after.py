"""What follows the choice, against known truth: ranges, comparisons, evaluations and slices.

python -m benchmarks after [TABLES [FAMILY]]. The family "default" runs a shorter study, with only the target named.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

import fitgraph

from .common import header, row

NEW_ROWS = 6000


def inputs(random, rows):
    frame = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))
    return frame.assign(town=random.choice([f"town {n}" for n in range(12)], rows))


def plain(random, rows):
    frame = inputs(random, rows)
    return frame.assign(y=frame["a"] - 0.5 * frame["b"] + random.normal(size=rows))


def heavy_tails(random, rows):
    frame = inputs(random, rows)
    return frame.assign(y=frame["a"] - 0.5 * frame["b"] + random.standard_t(3, rows))


def prices(random, rows):
    frame = inputs(random, rows)
    return frame.assign(y=np.exp(12 + 0.6 * frame["a"] + 0.3 * frame["b"] + 0.3 * random.normal(size=rows)))


def counts(random, rows):
    frame = inputs(random, rows)
    return frame.assign(y=random.poisson(np.exp(1 + 0.7 * frame["a"] + 0.3 * frame["b"])))


def uneven(random, rows):
    """The noise follows a column that the prediction does not."""
    frame = inputs(random, rows)
    return frame.assign(y=frame["a"] + np.exp(0.6 * frame["c"]) * random.normal(size=rows))


def grouped(random, rows):
    frame, subject = inputs(random, rows), np.arange(rows) // 8
    own = random.normal(size=(3, subject[-1] + 1))[:, subject]
    names = random.integers(10**9, size=subject[-1] + 1).astype(str)[subject]
    frame = frame.assign(d=own[0], e=own[1], subject=np.char.add("s", names))
    return frame.assign(y=frame["a"] + frame["d"] + own[2] + 0.7 * random.normal(size=rows))


def weighted(random, rows):
    return plain(random, rows).assign(weight=random.lognormal(0, 0.7, rows))


def in_time(random, rows):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) // 4, "D")
    lasting = pd.Series(random.normal(size=rows // 4 + 1)).ewm(alpha=0.3).mean().to_numpy()
    frame = plain(random, rows).assign(day=days)
    return frame.assign(y=frame["y"] + lasting[np.arange(rows) // 4])


def random_walk(random, rows):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows), "D")
    frame = plain(random, rows).assign(day=days)
    return frame.assign(y=frame["y"] + np.cumsum(random.normal(0, 0.3, rows)))


def two_classes(random, rows):
    frame = inputs(random, rows)
    return frame.assign(y=(1.2 * frame["a"] - 0.6 * frame["b"] + random.logistic(size=rows) > 2.5).astype(int))


def coin_flips(random, rows):
    return inputs(random, rows).assign(y=(random.random(rows) < 0.2).astype(int))


ROLES = {grouped: {"group": "subject"}, weighted: {"weight": "weight"}, in_time: {"time": "day"}}
ROLES[random_walk] = ROLES[in_time]
OF_CLASSES = (two_classes, coin_flips)


def run(kind, frame, family, **settings):
    search = {"families": {"logistic" if kind in OF_CLASSES else "ridge": {"degree": 1}}}
    if family != "linear":
        search = {"families": [family], "trials": 1}
    elif kind in (prices, counts):
        search["families"]["ridge"]["link"] = ["identity", "log"]
    return fitgraph.select(frame, "y", diagnose=False, jobs=1, **search, **ROLES.get(kind, {}), **settings)


def old_and_new(kind, seed, rows, new_rows):
    frame = kind(np.random.default_rng([seed, rows]), rows + new_rows)
    return frame[:rows], frame[rows:]


def ranges_hold(kind, rows, family, seed):
    """The share of new rows in their 90% range, and that share in each third by predicted size."""
    old, new = old_and_new(kind, seed, rows, rows // 4 if kind is in_time else NEW_ROWS)
    return _held(run(kind, old, family).model, new)


def _held(model, new):
    ranges = model.predict_interval(new)
    is_held, third = new["y"].between(ranges["low"], ranges["high"]), pd.qcut(model.predict(new).argsort().argsort(), 3)
    return [is_held.mean(), *is_held.groupby(third).mean()]


def with_twins(kind, seed, rows, blur):
    """Two noisy readings of `a`, so that a model with either is as good as one with the other."""
    random = np.random.default_rng([seed, 1])
    frame = kind(random, rows)
    return frame.assign(
        a=frame["a"] + blur * random.normal(size=rows), twin=frame["a"] + blur * random.normal(size=rows)
    )


def equals_differ(kind, rows, family, blur, seed):
    """With no blur, the two differ only in a column of noise."""
    frame = with_twins(kind, seed, rows, blur)
    first, second = ("a", "twin") if blur else ("c", "twin")
    frame = frame if blur else frame.assign(twin=np.random.default_rng([seed, 2]).normal(size=rows))
    return fitgraph.compare(*(run(kind, frame, family, drop=name) for name in (first, second))).better is not None


def gap_is_found(kind, rows, family, seed):
    """Without the column `c`, the true RMSE is 5% higher."""
    frame = kind(np.random.default_rng([seed, 3]), rows)
    noise = {plain: 1, weighted: 1, grouped: 1.49**0.5, heavy_tails: 3**0.5}[kind]
    frame = frame.assign(y=frame["y"] + noise * (1.05**2 - 1) ** 0.5 * frame["c"])
    return fitgraph.compare(run(kind, frame, family), run(kind, frame, family, drop="c")).better == "a"


def alarms(kind, rows, family, seed):
    """Whether a slice stands out; and for few and for many new rows, whether the promise broke or a column moved."""
    # A forecast is promised only for its horizon. Far past that, the model is truly worse.
    old, new = old_and_new(kind, seed, rows, rows // 5 if "time" in ROLES.get(kind, {}) else 1600)
    result = run(kind, old, family)
    evaluations = [fitgraph.evaluate(result.model, new[:count]).to_dict() for count in (40, 1600)]
    broken, moved = ([bool(test(one)) for one in evaluations] for test in (_is_broken, lambda one: one["moved"]))
    return [len(result.slices) > 0, *broken, *moved]


def by_default(kind, seed, rows=600):
    """Whether equal runs differ, a slice stands out and the promise breaks; then what the ranges hold."""
    frame = with_twins(kind, seed, rows + NEW_ROWS, blur=0.3)
    first, second = (
        fitgraph.select(frame[:rows].drop(columns=name), "y", diagnose=False, jobs=1) for name in ("a", "twin")
    )
    is_broken = not fitgraph.evaluate(first, frame[rows : 2 * rows]).as_promised
    held = [np.nan] * 4 if kind in OF_CLASSES else _held(first.model, frame[rows:])
    return [fitgraph.compare(first, second).better is not None, len(first.slices) > 0, is_broken, *held]


def _is_broken(evaluation):
    return not evaluation["as_promised"]


def main(tables=100, family="linear"):
    with ProcessPoolExecutor() as pool:

        def over_tables(work, *arguments):
            return np.array(list(pool.map(partial(work, *arguments), range(int(tables)), chunksize=5)), dtype=float)

        def shares(values):
            return [f"{share:.1%}" for share in np.ravel(values)]

        if family == "default":
            header("kind", "equal runs differ", "slices", "broken", "ranges held", "lowest third", "middle", "highest")
            for kind in (plain, prices, grouped, two_classes):
                row(kind.__name__, *shares(over_tables(by_default, kind).mean(axis=0)))
            return

        header("90% ranges", "rows", "held", "lowest third", "middle", "highest third", "tables within 88% to 93%")
        for kind in (plain, heavy_tails, prices, counts, uneven, grouped, in_time):
            for rows in (400, 2000):
                held = over_tables(ranges_hold, kind, rows, family)
                within = np.mean((held[:, 0] >= 0.88) & (held[:, 0] <= 0.93))
                row(kind.__name__, rows, *shares(held.mean(axis=0)), *shares(within))

        header("compare", "equal: other noise", "equal: other readings", "a 5% gap is found")
        for kind in (plain, heavy_tails, grouped, weighted, two_classes):
            false = [over_tables(equals_differ, kind, 2000, family, blur).mean() for blur in (0, 0.3)]
            found = [""] if kind in OF_CLASSES else shares(over_tables(gap_is_found, kind, 2000, family).mean())
            row(kind.__name__, *shares(false), *found)

        header("false alarms", "slices", "broken: 40 rows", "1,600 rows", "moved: 40 rows", "1,600 rows")
        for kind in (plain, heavy_tails, grouped, weighted, in_time, coin_flips, prices, two_classes, random_walk):
            slices, *others = shares(over_tables(alarms, kind, 1000, family).mean(axis=0))
            # In the last three, errors truly differ between slices.
            row(kind.__name__, "" if kind in (prices, two_classes, random_walk) else slices, *others)
