"""The files of Stata, SAS, SPSS and Weka."""

import io
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import pandas as pd

from ..errors import InputError

_ZERO_IN_XPORT = 16.0**-65  # what pandas makes of a 0 in SAS's transport format


def _with_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """A quantity with a label on a few codes, such as 99 for "refused", is no category."""
    labelled = frame.select_dtypes("category")
    partly = [name for name in labelled if not all(isinstance(value, str) for value in labelled[name].cat.categories)]
    return frame.astype(dict.fromkeys(partly, object))


def _stata(file: Any, encoding: str | None) -> pd.DataFrame:
    return _with_labels(pd.read_stata(file))


def _sas(file: Any, encoding: str | None) -> pd.DataFrame:
    return pd.read_sas(file, format="sas7bdat", encoding=encoding or "infer")


def _xport(file: Any, encoding: str | None) -> pd.DataFrame:
    return pd.read_sas(file, format="xport", encoding=encoding).replace(_ZERO_IN_XPORT, 0.0)


def _spss(file: Any, encoding: str | None) -> pd.DataFrame:
    if not find_spec("pyreadstat"):
        raise InputError('SPSS files need the extra spss: in the checkout, pip install ".[spss]".')
    import pyreadstat

    return _with_labels(pyreadstat.read_sav(file, apply_value_formats=True, encoding=encoding)[0])


def _arff(file: Any, encoding: str | None) -> pd.DataFrame:
    from scipy.io import arff

    cells, attributes = arff.loadarff(io.TextIOWrapper(file, encoding or "utf-8-sig"))
    frame = pd.DataFrame(cells)
    for name, kind in zip(attributes.names(), attributes.types()):
        if kind == "nominal":
            frame[name] = frame[name].mask(frame[name] == b"?").astype("category")
    return frame


READERS: dict[str, Callable[[Any, str | None], pd.DataFrame]] = {
    ".dta": _stata,
    ".sas7bdat": _sas,
    ".xpt": _xport,
    ".sav": _spss,
    ".zsav": _spss,
    ".arff": _arff,
}
