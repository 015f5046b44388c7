"""Opens a saved model with the copy of this code that was saved beside it."""

import pickle
from pathlib import Path
from typing import Any

import pandas as pd

from .estimator import Model

_PACKAGE = __name__.split(".")[0]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        top, dot, rest = module.partition(".")
        return super().find_class(_PACKAGE + dot + rest if top == "fitgraph" else module, name)


def load(path: str | Path) -> Model:
    with Path(path).open("rb") as file:
        model: Model = _Unpickler(file).load()
    return model


class _Served:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return self.model.predict_table(rows)

    def get_raw_model(self) -> Model:
        return self.model


def _load_pyfunc(path: str) -> _Served:
    """The entry point that MLflow calls."""
    return _Served(load(path))
