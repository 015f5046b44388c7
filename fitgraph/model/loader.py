"""Opens a saved model with the copy of this code that was saved beside it."""

import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import pandas as pd

from ..core.errors import InputError
from .estimator import Model

_PACKAGE = __name__.split(".")[0]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], package: str, stand_ins: Mapping[tuple[str, str], type]) -> None:
        super().__init__(file)
        self.package, self.stand_ins = package, stand_ins

    def find_class(self, module: str, name: str) -> Any:
        if stand_in := self.stand_ins.get((module, name)):
            return stand_in
        top, dot, rest = module.partition(".")
        is_ours = top == "fitgraph" or top.startswith("fitgraph_model_")
        return super().find_class(self.package + dot + rest if is_ours else module, name)


def load(path: str | Path, package: str = _PACKAGE, stand_ins: Mapping[tuple[str, str], type] | None = None) -> Model:
    """The pickled model, with fitgraph's classes taken from `package`."""
    with Path(path).open("rb") as file:
        model: Model = _Unpickler(file, package, stand_ins or {}).load()
    return model


def python_version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def require_python(version: str) -> None:
    """For a pickle with the user's compiled code in it, which would crash any other Python."""
    if version != python_version():
        raise InputError(
            f"The model holds your own estimator's code, compiled for Python {version}, and this is Python "
            f"{python_version()}; load it with Python {version}, or select it again."
        )


class PythonCheck:
    """Pickled ahead of such code, so that every way of loading the pickle checks first."""

    def __reduce__(self) -> tuple[Any, ...]:
        return require_python, (python_version(),)


class _Served:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return self.model.predict_table(rows, (params or {}).get("interval") or None)

    def get_raw_model(self) -> Model:
        return self.model


def _load_pyfunc(path: str) -> _Served:
    """The entry point that MLflow calls."""
    return _Served(load(path))
