"""The files of Stata, SAS, SPSS and Weka."""

import io
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import pandas as pd

from ..core.errors import InputError

_ZERO_IN_XPORT = 16.0**-65  # what pandas makes of a 0 in SAS's transport format
_NO_ANSWER = r"[7-9]|9+\d|6{2,}|7{2,}|8{2,}"


def _with_labels(labelled: pd.DataFrame, codes: pd.DataFrame) -> pd.DataFrame:
    """A scale with labels at its ends is no category. Only a code for no answer, such as 99, keeps its label there."""
    for name in labelled.select_dtypes("category"):
        cells, numbers = labelled[name].astype(object), codes[name]
        plain = numbers[cells.map(lambda cell: not isinstance(cell, str))].dropna()
        if len(plain) and numbers.dtype.kind in "iuf":
            is_above = (numbers > plain.max() + 1) & numbers.map("{:.0f}".format).str.fullmatch(_NO_ANSWER)
            is_below = (numbers < 0) & (plain.min() >= 0)
            labelled[name] = cells.where(is_above | is_below, numbers)
    return labelled


def _stata(file: Any, encoding: str | None) -> pd.DataFrame:
    content = file.read()
    return _with_labels(*(pd.read_stata(io.BytesIO(content), convert_categoricals=labels) for labels in (True, False)))


def _sas(file: Any, encoding: str | None) -> pd.DataFrame:
    return pd.read_sas(file, format="sas7bdat", encoding=encoding or "infer")


def _xport(file: Any, encoding: str | None) -> pd.DataFrame:
    return pd.read_sas(file, format="xport", encoding=encoding).replace(_ZERO_IN_XPORT, 0.0)


def _spss(file: Any, encoding: str | None) -> pd.DataFrame:
    if not find_spec("pyreadstat"):
        raise InputError('SPSS files need the extra spss: in the checkout, pip install ".[spss]".')
    import pyreadstat

    codes, about = pyreadstat.read_sav(file, encoding=encoding)
    return _with_labels(pyreadstat.set_value_labels(codes, about), codes)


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
