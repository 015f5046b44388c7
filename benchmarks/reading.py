"""Reading and predicting 1,000,000 rows x 50 columns, beside pandas."""

import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from pyarrow import Table, csv
from sklearn.linear_model import Ridge

import fitgraph
from fitgraph.planning.plan import make_plan, read_problem
from fitgraph.settings.definition import make_settings
from fitgraph.tables.dataset import Source
from fitgraph.tables.read import read_table

from .common import COMMAND, generated, header, row, timed

BARE = """
import pickle, sys, pandas
model = pickle.load(open(sys.argv[1], "rb"))
rows = pandas.read_csv(sys.argv[2])[list(model.feature_names_in_)]
pandas.DataFrame({"prediction": model.predict(rows)}).to_csv(sys.argv[3], index=False)
"""
MODELS = {
    "ridge": ({"degree": 1}, Ridge()),
    "boosting": ({"rounds": 100, "leaves": 31, "lambda": 0}, LGBMRegressor(verbose=-1)),
}


def write(frame, path):
    csv.write_csv(Table.from_pandas(frame, preserve_index=False), path, csv.WriteOptions(quoting_style="none"))


def mixed(frame):
    """With categories, whole numbers, dates and blanks among the 50 columns."""
    random, rows = np.random.default_rng(0), len(frame)
    words = {
        f"x{n}": np.array([f"level {k}" for k in range(5 * n)])[random.integers(0, 5 * n, rows)] for n in range(40, 46)
    }
    counts = {f"x{n}": random.poisson(20, rows) for n in range(30, 40)}
    days = pd.date_range("2020-01-01", periods=900).strftime("%Y-%m-%d").to_numpy()[random.integers(0, 900, rows)]
    return frame.assign(**words, **counts, x46=days, x47=frame["x47"].mask(random.random(rows) < 0.1))


def typed(path):
    settings = make_settings({"data": path, "target": "y"})
    Source(read_table(settings, ["y"]), settings, keeps_frame=False).dataset()


def guarded(path):
    read_problem(make_settings({"data": path, "target": "y"}))


def planned(path):
    make_plan(read_problem(make_settings({"data": path, "target": "y"})))


def main(rows=1_000_000):
    frame = generated(int(rows), 49).round(5)
    header("work", "fitgraph, s", "pandas, s", "ratio")
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "t.csv"), Path(folder, "p.csv")
        for title, table in (("mixed columns", mixed(frame)), ("numbers", frame)):
            write(table, path)
            theirs = timed(lambda: len(pd.read_csv(path)), 3)[0]
            for work, name in ((typed, "read and type"), (guarded, "and find roles"), (planned, "and draw the folds")):
                ours = timed(lambda work=work: work(path), 3)[0]
                row(f"{name}: {title}", ours, theirs, ours / theirs)
        for family, (space, bare) in MODELS.items():
            sample = frame[:5000]
            fitgraph.select(sample, "y", families={family: space}, nested=False, diagnose=False).save(
                Path(folder, family)
            )
            Path(folder, "bare.pkl").write_bytes(pickle.dumps(bare.fit(sample.drop(columns="y"), sample["y"])))
            commands = (
                [COMMAND, "predict", Path(folder, family, "model"), path, "--out", out],
                [sys.executable, "-c", BARE, Path(folder, "bare.pkl"), path, out],
            )
            ours, theirs = (
                timed(lambda c=c: subprocess.run(c, check=True, capture_output=True), 2)[0] for c in commands
            )
            row(f"fitgraph predict: {family}", ours, theirs, ours / theirs)
