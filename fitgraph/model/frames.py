"""Takes the user's rows as a DataFrame, and finds columns in it by name."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from .labels import label_key


def as_frame(rows: Any) -> pd.DataFrame:
    """Any table, or one row, as a DataFrame. A named index becomes columns."""
    try:
        if isinstance(rows, pd.Series) or (isinstance(rows, dict) and not any(map(np.ndim, rows.values()))):
            rows = [dict(rows)]
        frame = rows.to_pandas() if hasattr(rows, "to_pandas") else pd.DataFrame(rows)
    except (ValueError, TypeError):
        raise InputError(f"Expected a table of rows and columns, not this {type(rows).__name__}.") from None
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def refuse_repeated_names(names: Iterable[Any]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"More than one column is named {listing(repeated)}; rename one.")


def match_columns(wanted: Iterable[str], present: Iterable[Any]) -> dict[str, Any]:
    """The present name of each wanted column that exists: as typed, else in any case and spacing."""
    present = list(present)
    exact = {str(name): name for name in present}
    matched = {name: exact[name] for name in wanted if name in exact}
    if rest := [name for name in wanted if name not in exact]:
        loose: dict[str, list[Any]] = {}
        for name in set(present) - set(matched.values()):
            loose.setdefault(label_key(name).casefold(), []).append(name)
        alike = {name: loose.get(label_key(name).casefold(), []) for name in rest}
        matched |= {name: names[0] for name, names in alike.items() if len(names) == 1}
    return matched
