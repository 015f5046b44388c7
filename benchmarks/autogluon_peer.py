"""Measures AutoGluon on the suite, and writes autogluon.csv. It needs an environment of its own:

pip install "autogluon.tabular[lightgbm,catboost,xgboost,fastai]" "plum-dispatch<2.10"
python -m benchmarks.autogluon_peer [TABLE ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from .common import timed
from .suite import TARGET, scored, tables

FIGURES = Path(__file__).with_name("autogluon.csv")
SECONDS = 120


def measure(is_class, train, test):
    from autogluon.tabular import TabularPredictor, __version__

    task = "regression" if not is_class else "binary" if train[TARGET].nunique() == 2 else "multiclass"
    metric = "log_loss" if is_class else "root_mean_squared_error"
    with TemporaryDirectory() as folder:
        peer = TabularPredictor(TARGET, problem_type=task, eval_metric=metric, path=folder, verbosity=0)
        seconds, _ = timed(
            lambda: peer.fit(
                train, time_limit=SECONDS, presets="best_quality", num_stack_levels=0, dynamic_stacking=False
            )
        )
        # AutoGluon skips a model that fails, as fastai does with plum-dispatch 2.11, and is then easier to beat.
        if failed := [kind for kind in peer.model_failures().get("exc_type", []) if "Time" not in kind]:
            raise RuntimeError(f"Some of AutoGluon's models failed: {failed}")
        peer.persist()  # or each call would read the models from the disk
        loss, speed = scored(peer, peer.class_labels if is_class else None, test)
        return {
            "loss": float(f"{loss:.6g}"),
            "seconds": round(seconds),
            "models": len(peer.model_names()),
            "rows_a_second": round(speed),
            "version": __version__,
        }


if __name__ == "__main__":
    figures = pd.read_csv(FIGURES, index_col="table").to_dict("index") if FIGURES.exists() else {}
    for name, *table in tables(sys.argv[1:]):
        figures[name] = measure(*table)
        pd.DataFrame.from_dict(figures, "index").sort_index().to_csv(FIGURES, index_label="table")
