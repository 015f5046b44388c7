"""What the steps of one selection share: the workers, the schedule of fits, and the clock."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from joblib import cpu_count

from ..families.spaces.requests import imported
from ..families.spaces.space import SCORED_CELLS
from ..fitting.runners import open_runner
from ..fitting.schedule import Part, schedule
from ..fitting.workspace import Job, Workspace
from ..model.member import Member
from ..planning.plan import Plan
from ..splits.schemes import Split, Study
from .evaluator import Evaluator, Store
from .trial import Validator, training_sets

SEARCH_ROWS = 100_000  # more rows seldom change which candidate wins
_TIMED_ROWS, _ROWS_PER_SECOND = 50_000, 500  # under a time limit: at least these, and more for each core-second
# A study scores enough rows to rank its candidates, and fewer where each row has many probabilities.
_SCORED_ROWS = 100_000

Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Sample:
    """On a large table, the studies search on a fixed random share of their rows."""

    rows: int
    trained: float  # the share of the training rows
    scored: float

    def of(self, plan: Plan, splits: list[Split], scored: float) -> list[Split]:
        """Each row draws one lot, so that splits with the same training rows keep the same ones, and share fits."""
        lots = np.random.default_rng([plan.settings.seed, 4]).random(len(plan.data))
        return [
            Split(split.train[lots[split.train] < self.trained], split.scored[lots[split.scored] < scored], split.fold)
            for split in splits
        ]


@dataclass(frozen=True)
class Session:
    plan: Plan
    evaluator: Evaluator
    validators: list[Validator]  # one for each study, the final one last
    search_rows: int
    sample: Sample | None
    ends: float  # when the time limit is reached
    progress: Progress

    @property
    def fits_each(self) -> int:
        """Fits for a candidate that every study tries."""
        return len(training_sets(self.validators))

    def fit_member(self, job: Job, point: int, place: str) -> Callable[[], Member]:
        """Starts a fit whose model is wanted, and returns what waits for it."""
        return self.evaluator.runner.submit(place, Workspace.member, job, point)

    def outer_parts_on_the_sample(self) -> list[Part] | None:
        """Each whole outer fold, for a model trained on the search's share of the rest; None if that is all of it."""
        if self.sample is None or self.sample.trained == 1:
            return None
        splits = self.sample.of(self.plan, [study.outer for study in self.plan.outer if study.outer], scored=1)
        parts = schedule(splits, len(splits), self.plan.data.classes)
        return [parts[split] for split in splits]

    def validators_for(self, studies: list[Study], label: str) -> list[Validator]:
        return _validators(self.plan, studies, label)


def _validators(plan: Plan, studies: list[Study], label: str) -> list[Validator]:
    splits = [split for study in studies for split in [*study.splits, study.outer] if split]
    parts = schedule(splits, max(len(study.splits) for study in studies), plan.data.classes)
    return [
        Validator(
            plan.problem,
            s,
            [parts[split] for split in s.splits],
            f"{label} {s.name}",
            parts[s.outer] if s.outer else None,
        )
        for s in studies
    ]


def _sample_for(plan: Plan, workers: int) -> Sample | None:
    """None where the table is small enough to search in full."""
    rows, limit = len(plan.development), plan.settings.time_limit
    most_scored = min(_SCORED_ROWS, SCORED_CELLS / max(1, plan.data.classes))
    if most_scored >= rows:
        return None
    most_trained = min(rows, SEARCH_ROWS)
    if limit:
        most_trained = min(most_trained, max(_TIMED_ROWS, int(limit * workers * _ROWS_PER_SECOND)))
    return Sample(most_trained, most_trained / rows, min(most_scored, most_trained) / rows)


def _sampled_studies(plan: Plan, sample: Sample) -> list[Study]:
    return [replace(study, splits=sample.of(plan, study.splits, sample.scored)) for study in plan.studies]


def workspace_of(plan: Plan) -> Workspace:
    settings, data = plan.settings, plan.data
    function = imported(settings.augment.function) if settings.augment else None
    return Workspace(
        data.schema, data.inputs, data.y, data.weights, data.target.labels, settings.seed,
        plan.problem.scorer.quantile, function, plan.problem.scorer.name == "poisson",
    )  # fmt: skip


@contextmanager
def open_session(plan: Plan, store: Store | None = None, progress: Progress | None = None) -> Iterator[Session]:
    pa.default_memory_pool().release_unused()  # it would sit on twice the file's size, which the fits now need
    settings, workspace = plan.settings, workspace_of(plan)
    ends = time.time() - plan.seconds + (settings.time_limit or np.inf)
    with open_runner(workspace, settings.jobs or cpu_count(), settings.dask) as runner:
        sample = _sample_for(plan, runner.workers)
        validators = _validators(plan, _sampled_studies(plan, sample) if sample else plan.studies, "study")
        rows = sample.rows if sample else len(plan.development)
        evaluator = Evaluator(runner, store, rows * len(plan.data.schema.columns))
        yield Session(plan, evaluator, validators, rows, sample, ends, progress or (lambda *_: None))
