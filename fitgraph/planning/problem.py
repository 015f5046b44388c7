"""A problem: a typed table with its roles, and the units that no split of it may divide."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.findings import Finding
from ..families.spaces.requests import Request
from ..scoring.measured import Truth
from ..scoring.scorer import Scorer
from ..settings.definition import Settings
from ..splits.draw import Draw
from ..splits.forward import Timeline, read_gap
from ..splits.history import History
from ..splits.schemes import Split
from ..splits.splitter import Splitter, read_splitter
from ..splits.stratified import Stratifier
from ..splits.units import find_copies, join_units
from ..tables.dataset import Dataset
from ..tables.roles import TEST


@dataclass(frozen=True)
class Terms:
    """What a problem's scores are about. A ledger holds every run under its name to the same terms."""

    task: str | None
    group: str | None
    subjects: tuple[str, ...]
    time: str | None


@dataclass
class Problem:
    """A typed table, with settings that are known to suit it."""

    settings: Settings
    data: Dataset
    scorer: Scorer
    requests: list[Request]
    findings: list[Finding]  # besides the data's own
    seconds: float = 0.0  # spent reading, which counts towards the time limit
    frame: pd.DataFrame | None = None  # the cells as read, which the ledger and the champion need
    divides_subjects: bool = False  # they were found, but cannot be kept whole

    @property
    def terms(self) -> Terms:
        roles = self.data.roles
        group, time = (name and name.strip().casefold() for name in map(roles.single.get, ("group", "time")))
        return Terms(self.data.target.task, group, roles.subjects, time)

    @cached_property
    def copies(self) -> tuple[Array | None, list[Finding]]:
        return find_copies(self.data, self.settings, not self.divides_subjects)

    @cached_property
    def stratifier(self) -> Stratifier:
        units = join_units(len(self.data), self.data.groups, self.copies[0])
        return Stratifier(self.data.y, self.data.classes, units)

    @cached_property
    def draw(self) -> Draw:
        data, settings = self.data, self.settings
        # Subjects that are told apart by their inputs change with the columns, as copies do.
        by_group = Stratifier(data.y, data.classes, join_units(len(data), None if data.roles.subjects else data.groups))
        own_test = None if data.sides is None else data.sides == TEST
        return Draw(by_group, self.stratifier, settings.test_size, [settings.seed, 0, 0], own_test)

    @cached_property
    def timeline(self) -> Timeline | None:
        data = self.data
        if data.times is None:
            return None
        return Timeline(data.times, read_gap(self.settings.gap, data.time_is_date), data.groups, self.copies[0])

    @cached_property
    def splitter(self) -> Splitter | None:
        return None if self.settings.cv is None else Splitter(read_splitter(self.settings), self.data, self.timeline)

    @cached_property
    def history(self) -> History | None:
        return History(self.data, self.timeline) if self.timeline and not self.data.classes else None

    def units(self, rows: Array) -> Array | None:
        """What counts as independent among these rows; None where each row does."""
        if self.timeline and self.data.groups is None:
            return self.timeline.blocks(rows)
        units, found = pd.factorize(self.stratifier.units[rows])
        return None if len(found) == len(rows) else np.asarray(units)


def hold_out(problem: Problem, after: float | None = None, draw: int = 0) -> Split:
    """The development rows, and the test rows. In time order, those all come `after` a time."""
    data, share, rows = problem.data, problem.settings.test_size, np.arange(len(problem.data))
    random, timeline = np.random.default_rng([problem.settings.seed, 0, draw]), problem.timeline
    if data.sides is not None:
        held = data.sides == TEST
        if timeline and held.any():
            return Split(timeline.before(rows[~held], rows[held]), rows[held])
    elif not share:
        held = np.zeros(len(data), dtype=bool)
    elif timeline:
        start = timeline.starts(rows, np.array([1 - share]))[0]
        if after is not None and start <= after:
            start = timeline.times[timeline.times > after].min(initial=np.inf)
        return Split(*timeline.split(rows, start, np.inf, share, random))
    elif problem.splitter and problem.splitter.runs_forward:
        held = rows >= len(rows) - max(1, round(share * len(rows)))
    else:
        held = problem.stratifier.hold_out(rows, share, random) if draw else problem.draw.held
    return Split(rows[~held], rows[held])


def truth_of(problem: Problem, folds: list[Array], with_units: bool = True) -> Truth:
    rows, data = np.concatenate(folds), problem.data
    units = problem.units(rows) if with_units else None
    if units is not None:
        units = pd.factorize(units)[0]
    weights = None if data.weights is None else data.weights[rows]
    return Truth(data.y[rows], data.classes, weights, np.cumsum([0, *map(len, folds)]), units)
