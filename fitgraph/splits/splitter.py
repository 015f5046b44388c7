"""The user's own scikit-learn splitter."""

import ast
import re
import warnings
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, starmap
from typing import Any

import numpy as np

from ..core import limits
from ..core.arrays import Array
from ..core.errors import InputError, describe_failure
from ..settings.definition import Settings
from ..tables.dataset import Dataset
from .forward import Timeline
lazy from ..families.spaces.requests import imported

_MOST_SPLITS = 100  # as for folds


def read_splitter(settings: Settings) -> Any:
    """From an object, an import path, or a path with plain arguments, such as module.KFold(n_splits=3)."""
    given, arguments, keywords = settings.cv, [], {}
    try:
        if isinstance(given, str) and (written := re.fullmatch(r"([\w.:]+)(\(.*\))", given.strip(), re.DOTALL)):
            call: Any = ast.parse(f"splitter{written[2]}", mode="eval").body
            given, arguments = written[1], list(map(ast.literal_eval, call.args))
            keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        found = imported(given)
        splitter = found(*arguments, **keywords) if callable(found) else deepcopy(found)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"cv cannot be made ({error}); name a splitter, or a function that makes one.") from None
    if isinstance(splitter, str | bytes) or not hasattr(splitter, "split"):
        raise InputError("cv is a scikit-learn splitter or its import path, such as sklearn.model_selection.KFold.")
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = settings.seed
    return splitter


@dataclass(frozen=True)
class Splitter:
    splitter: Any
    data: Dataset
    timeline: Timeline | None

    def split(self, rows: Array, may_lose_some: bool = False) -> list[tuple[Array, Array]]:
        """Rows to train on, and rows to score. With a time, the splitter sees the rows in its order."""
        if self.timeline:
            rows = rows[np.argsort(self.timeline.times[rows], kind="stable")]
        splits = [(np.sort(rows[train]), np.sort(rows[scored])) for train, scored in self._positions(rows)]
        if not splits or not all(len(train) and len(scored) for train, scored in splits):
            raise InputError("cv gives no split, or one with no rows on a side.")
        if any(np.isin(scored, train).any() for train, scored in splits):
            raise InputError("cv scores rows that it also trains on.")
        usable = [(train, scored) for train, scored in starmap(self._in_time, splits) if len(train) > 1]
        if len(usable) < (1 if may_lose_some else len(splits)):
            raise InputError("cv leaves a split with under two rows to train on; use fewer splits, or a smaller gap.")
        return usable

    def _positions(self, rows: Array) -> list[tuple[Array, Array]]:
        data, places = self.data, np.arange(len(rows))
        assert data.inputs.frame is not None
        table, groups = (
            data.inputs.frame.iloc[rows].reset_index(drop=True),
            None if data.groups is None else data.groups[rows],
        )
        try:
            with warnings.catch_warnings(action="ignore"):  # of groups that it does not use
                splits = islice(deepcopy(self.splitter).split(table, data.y[rows], groups), _MOST_SPLITS + 1)
                positions = [(places[train], places[scored]) for train, scored in splits]
        except IndexError:
            raise InputError(
                f"cv names rows beyond the {len(rows):,} that it was given; put fixed folds in a column, "
                "and set fold_column."
            ) from None
        except Exception as error:  # the user's code can raise anything
            hint = "; set group" if groups is None and "groups" in str(error) else ""
            raise InputError(
                f"cv cannot split these rows ({describe_failure(error)[:200].rstrip('.')}){hint}."
            ) from None
        limits.refuse_above(_MOST_SPLITS, len(positions), "or more splits from cv", "use fewer, or validation loo")
        return positions

    def _in_time(self, train: Array, scored: Array) -> tuple[Array, Array]:
        """A splitter counts rows, so it knows neither of the gap nor of rows that share a date."""
        if self.timeline is None:
            return train, scored
        times = self.timeline.times
        if times[train].max() > (start := times[scored].min()):
            raise InputError(
                "cv trains on rows that are later than those it scores; use TimeSeriesSplit, or drop time."
            )
        return train[times[train] < start - self.timeline.gap], scored

    @cached_property
    def runs_forward(self) -> bool:
        """Whether it takes the order of the rows for an order in time."""
        with suppress(InputError):  # which the real split will raise again
            splits = self._positions(np.arange(len(self.data)))
            return bool(splits) and all(len(s) and train.max(initial=-1) < s.min() for train, s in splits)
        return False
