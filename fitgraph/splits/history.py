"""What a forecaster knows of a numeric target's past when a row is predicted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import Array, spaced
from ..model.dates import SECONDS_A_DAY
from ..tables import names
from ..tables.dataset import Dataset
from .forward import Timeline
from .schemes import Split
from .series import find_series

_COUNTED_SEASONS = (4, 7, 12, 24, 52, 168, 365)  # in steps of a numeric time column
_LONGEST_LAG, _LAG_ROWS, _LAG_COLUMNS = 400, 64, 200


@dataclass(frozen=True)
class History:
    data: Dataset
    timeline: Timeline

    @cached_property
    def _rows(self) -> pd.DataFrame:
        times = self.timeline.times
        series = find_series(self.data, times) if self.data.groups is None else None
        return pd.DataFrame({"time": times, "series": 0 if series is None else series, "y": self.data.y})

    @cached_property
    def _pasts(self) -> list[tuple[pd.DataFrame, list[str] | None]]:
        """The mean target at each time: in each series, and for a series that is new, in all."""
        return [(self._rows.groupby(["time", *by], as_index=False)["y"].mean(), by or None) for by in (["series"], [])]

    @cached_property
    def step(self) -> float:
        """The usual time from one date to the next."""
        return float(np.median(np.diff(np.unique(self.timeline.times))))

    @cached_property
    def seasons(self) -> dict[str, float]:
        """The lengths of the seasons that the table holds at least twice, by how a forecast from each is called."""
        seasons = {f"the value {steps} steps before": steps * self.step for steps in _COUNTED_SEASONS}
        if self.data.time_is_date:
            # Fifty-two weeks keep the day of the week, which matters more than a day of the year.
            year = 364 if self.step <= 7 * SECONDS_A_DAY else 365.25
            days = {"day": 1, "week": 7, "year": year}
            seasons = {f"the same time in the last known {name}": n * SECONDS_A_DAY for name, n in days.items()}
        return {name: n for name, n in seasons.items() if 2 * self.step <= n <= np.ptp(self.timeline.times) / 2}

    @cached_property
    def lead(self) -> float | None:
        """How far ahead each row is forecast: the gap, or the age of the latest target among its inputs.

        None where nothing after the training rows is known.
        """
        if self.timeline.gap:
            return self.timeline.gap
        lag = self._shortest_lag()
        return lag and lag * self.step

    def _shortest_lag(self) -> int | None:
        order = np.lexsort([self._rows["time"], self._rows["series"]])
        longest = min(_LONGEST_LAG, len(order) // self._rows["series"].nunique() // 2)
        places, y = longest + spaced(len(order) - longest, _LAG_ROWS), self.data.y[order]
        numbers = self.data.inputs.numbers[order[places], :_LAG_COLUMNS]
        earlier = y[places[:, None] - np.arange(1, longest + 1)]
        matches = np.isclose(numbers[:, :, None], earlier[:, None, :], rtol=1e-4, atol=0).mean(axis=0)
        # A target that is mostly 0 matches at every lag.
        lags = np.flatnonzero(((matches > 0.5) & (matches > 0.3 + matches.mean(axis=1, keepdims=True))).any(axis=0))
        if len(lags):
            return int(lags[0]) + 1
        return 1 if any(map(names.is_lag, self.data.schema.names)) else None

    def forecast(self, splits: list[Split], season: float | None = None) -> Array:
        """For the scored rows: the latest known value of their series, or the latest at the same point of a season."""
        rows = np.concatenate([split.scored for split in splits])
        times = self.timeline.times[rows]
        if self.timeline.gap:
            known_until = np.nextafter(times - self.timeline.gap, -np.inf)
        elif self.lead:
            known_until = times - self.lead + self.step / 2
        else:
            ends = [self.timeline.times[split.train].max() for split in splits]
            known_until = np.repeat(ends, [len(split.scored) for split in splits])
        latest = self._as_of(rows, known_until)
        if season is None:
            return latest
        slack = self.step / 10  # months differ in length
        seasons_back = np.maximum(np.ceil((times - known_until - slack * (self.step > 7 * SECONDS_A_DAY)) / season), 1)
        seasonal = self._as_of(rows, np.minimum(times - seasons_back * season + slack, known_until))
        return np.where(np.isnan(seasonal), latest, seasonal)

    def _as_of(self, rows: Array, times: Array) -> Array:
        wanted = pd.DataFrame({"time": times, "series": self._rows["series"].to_numpy()[rows]})
        wanted = wanted.sort_values("time", kind="stable")
        own, overall = (pd.merge_asof(wanted, past, on="time", by=by)["y"] for past, by in self._pasts)
        return np.asarray(own.fillna(overall).set_axis(wanted.index).sort_index())
